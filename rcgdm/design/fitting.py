"""From a table's values to a designer: Algorithm 1, with the data it needs and the checks that it gets."""

from dataclasses import replace

import numpy as np

from rcgdm.arrays import Array
from rcgdm.data import Labels, Preferences, Rows
from rcgdm.design import ceilings, search
from rcgdm.design.denoiser import state_of
from rcgdm.design.designer import NU, Designer, algorithm
from rcgdm.design.encoding import Encoding
from rcgdm.design.heldout import check_labels, check_preferences
from rcgdm.design.inputs import Study
from rcgdm.design.outcome import Outcome, choose_input_scales, choose_scale, fit_outcome, labelled_rows
from rcgdm.design.requirements import NamedOutcome, Requirements
from rcgdm.design.reward import MOST_ROWS, GaussianProcess, Posterior, Posteriors
from rcgdm.design.rules import Rules, find_rules
from rcgdm.design.scales import Scale
from rcgdm.design.settings import Settings
from rcgdm.design.support import Support, variations
from rcgdm.errors import InputError
from rcgdm.rewards.interface import Centred
from rcgdm.scores.neural import NeuralScore
from rcgdm.streams import Streams

FEWEST_DESIGNS = 8
FEWEST_FAILURES = 4
FEWEST_UNLABELLED = 512
BEST_ROWS = 32
REFERENCE_ROWS = 8192  # for nearest neighbours
DIFFUSION_CELLS = 2**22  # the diffusion model sees a sample of a larger table


def fit_designer(study: Study, settings: Settings) -> Designer:
    streams, values, y = Streams(settings.random_state), study.values, study.rewards
    rng, labelled = streams.generators("table")[0], study.labelled
    size = int(np.clip(DIFFUSION_CELLS // study.encoding.widths.sum(), 4096, 32768))
    sample = rng.permutation(study.encoding.first_rows(values))[:size]
    rules = find_rules(study, values[sample], settings, rng)
    encoding, region, keys = rules.encoding, rules.region, rules.encoding.keys(values)
    measured = np.unique(keys[labelled])
    if len(measured) < FEWEST_DESIGNS:
        raise InputError(
            f"Too few different designs were measured: {len(measured)}, and {FEWEST_DESIGNS} are needed."
        )
    varied = variations(encoding, rules.rows[:REFERENCE_ROWS], max(size // 2, 3 * len(rules.rows) // 2), rng)
    allowed, unlabeled = _unlabelled(rules, varied, rng)

    scale = Scale()
    if y is not None:
        scale = choose_scale(encoding, values[labelled], y[labelled], -1 if settings.minimize else 1, streams)
        encoding = choose_input_scales(encoding, values, y, scale, region.relations.parts, streams)
    spanning = region.project(np.concatenate([allowed, varied])[:size])
    d = _dimension(encoding.encode(spanning), settings.d)
    steps = settings.steps or (1200 if d > 12 or len(rules.rows) > 2048 else 600)
    method = algorithm(encoding, d, settings.device, steps, scale.lowest_score)
    learner = GaussianProcess(encoding, settings.device, scale.lowest_score)

    labels: Labels | Preferences
    if y is not None:
        rows = labelled_rows(encoding, values[labelled], y[labelled], scale)
        held_out = check_labels(learner, rows, y[labelled], scale, keys[labelled], streams)
        labels, differences = Labels(Rows(rows[None])), None
    else:
        winners, losers = (encoding.encode(values[side], np.float32) for side in labelled.T)
        held_out = check_preferences(learner, winners, losers, keys[labelled], streams)
        labels, differences = Preferences(winners[None], losers[None]), winners - losers
    x = encoding.encode(unlabeled)
    model = method.fit(labels, Rows(x[None]), streams)
    posterior = _posterior(model.reward, x)
    assert isinstance(model.score, NeuralScore)

    references = [encoding.encode(rows[:REFERENCE_ROWS]) for rows in (rules.rows, allowed)]
    some = rng.permutation(labelled.ravel())[:MOST_ROWS]
    seen = encoding.encode(values[some], np.float32)
    if y is not None:
        best = labelled[np.argsort(-scale.score(y[labelled]))]
        unfinished = np.flatnonzero(~np.isin(keys[: study.own_rows], measured))
    else:  # a row that was never compared is not waiting for anything
        best, unfinished = some[np.argsort(-posterior.mean(seen))], some[:0]
    return Designer(
        encoding=encoding,
        region=region,
        support=Support.fit(references[0], references[1], seen, differences, not encoding.numeric.all()),
        reward=Outcome.of(posterior, scale, held_out),
        network=state_of(model.score),
        ladder=_ladder(posterior.mean(x), scale),
        measured=measured,
        unmeasured=np.setdiff1d(keys, measured),
        best_rows=encoding.distinct(values[best[:REFERENCE_ROWS]])[:BEST_ROWS],
        unfinished=values[unfinished[-REFERENCE_ROWS:]],
        failures=_failures(encoding, study, streams, settings.device),
        requirements=_with_outcomes(rules.requirements, encoding, study, streams, settings.device),
        ceilings=rules.ceilings,
        library=rules.library,
    )


def _unlabelled(rules: Rules, varied: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The table's rows, moved into the region, and the designs that the diffusion model learns from.

    The user's wishes go in before the pseudo-labels, which then tell the reward of designs that can be run.
    """
    encoding, region = rules.encoding, rules.region
    requirements = Requirements(rules.requirements.on_inputs)
    allowed = region.repair(rules.rows)
    tried = np.concatenate(
        [allowed, region.repair(varied), rules.rows[:0] if rules.library is None else rules.library]
    )
    found = requirements.met(encoding, tried)
    if len(found) < FEWEST_UNLABELLED:
        tried = np.concatenate([tried, search.random_designs(encoding, region, 2**15, rng)])
        found = requirements.met(encoding, tried)
    if not len(tried):
        raise rules.contradiction()
    if not len(found):
        raise requirements.refusal(encoding, tried)
    for _ in range(3):
        if len(found) < FEWEST_UNLABELLED:
            near = search.neighbours(encoding, region, found, 4 * FEWEST_UNLABELLED, rng)
            found = np.concatenate([found, requirements.met(encoding, near)])
    for ceiling in rules.ceilings:  # each one holds unless the user's wishes leave too little beneath it
        if np.sum(beneath := ~ceilings.exceeded([ceiling], found)) >= FEWEST_UNLABELLED // 8:
            found = found[beneath]
    # A small space repeats its designs, so that each gets several noisy pseudo-labels.
    found = np.resize(found, (max(len(found), FEWEST_UNLABELLED), found.shape[1]))
    return allowed if len(allowed) else found, found


def _dimension(x: Array, asked: int | None) -> int:
    """The number of directions in which allowed designs vary, unless fewer are asked for."""
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(x.T)))
    rank = max(1, int(np.sum(variances > 1e-7 * variances[-1])))
    if asked is not None and asked > rank:
        raise InputError(f"d is {asked}, but the allowed designs vary in only {rank} directions.")
    return asked or rank


def _posterior(reward: object, unlabeled: Array) -> Posterior:
    """The one replicate's posterior. With preferences, it is of the difference from the average design."""
    stack = reward.reward if isinstance(reward, Centred) else reward
    assert isinstance(stack, Posteriors)
    (posterior,) = stack.replicates
    if not isinstance(reward, Centred):
        return posterior
    average = posterior.basis(unlabeled[:: 1 + len(unlabeled) // 2048]).mean(axis=0)
    weights, contrast = posterior.weights.copy(), np.eye(len(average))
    weights[-1] -= reward.mean.item()  # the last feature is the constant
    contrast[-1] -= average
    return replace(posterior, weights=weights, covariance=contrast @ posterior.covariance @ contrast.T)


def _ladder(scores: Array, scale: Scale) -> Array:
    """Targets from the mean pseudo-label, or from the floor, up to the greatest, and then beyond it."""
    start = scores.mean() if scale.lowest_score is None else max(scores.mean(), scale.lowest_score)
    rise = max(scores.max() - start, 2 * NU)
    return start + rise * np.array([0, 0.3, 0.55, 0.7, 0.8, 0.9, 1, 1.15, 1.3, 1.6])


def _failures(encoding: Encoding, study: Study, streams: Streams, device: str) -> Posterior | None:
    """A model of the chance that a run gives no result, if it predicts that for held-out rows."""
    failed = study.failed
    if failed.sum() < FEWEST_FAILURES:
        return None
    y, values = failed.astype(float), study.values[: len(failed)]
    model = fit_outcome(encoding, values, y, Scale(), streams.within("failures"), device)
    return model.posterior if model.held_out.informative else None


def _with_outcomes(
    requirements: Requirements, encoding: Encoding, study: Study, streams: Streams, device: str
) -> Requirements:
    outcomes = []
    for name, y in study.outcomes.items():
        known, own = np.flatnonzero(~np.isnan(y)), streams.within(f"outcome {name}")
        direction = requirements.wanted_direction(
            name, encoding, study.values[known], y[known], study.outcomes
        )
        scale = choose_scale(encoding, study.values[known], y[known], direction, own)
        outcomes.append(
            NamedOutcome(name, fit_outcome(encoding, study.values[known], y[known], scale, own, device))
        )
    return replace(requirements, outcomes=tuple(outcomes))
