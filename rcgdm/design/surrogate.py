"""The model of a measured column: Gaussian processes on several scales, whose predictions are averaged.

A small table cannot tell whether faint signals foretell strong ones, as a logarithm assumes, or are an
artefact. Betting on one scale loses much when the bet is wrong, and the average loses little.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.special
import scipy.stats

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding
from rcgdm.design.heldout import HeldOut, check_labels, check_preferences
from rcgdm.design.regression import CENTRES, GaussianProcess, Posterior
from rcgdm.design.scales import Z95, Scale, plausible_scales
from rcgdm.streams import Streams

TRIAL_ROWS = 320  # on which scales are compared
SHARPNESS = 3  # a scale's weight falls as this power of its loss
TRUSTED_ERROR = 1 / 3  # of a constant's: a model that errs less may be believed beyond where it was tested


@dataclass(frozen=True)
class Member:
    posterior: Posterior  # of the score
    scale: Scale
    weight: float = 1.0
    optimism: float = 0.0  # the share by which the posterior's standard deviation grows for high predictions

    def summary(self, x: Array, widening: float, caution: float = 0.0) -> tuple[Array, Array]:
        """The mean outcome and its uncertainty, if the score were `caution` standard deviations worse."""
        mean, variance = self.posterior.moments(x)
        growth = 1 + self.optimism * np.clip(mean / 1.5, 0, 1)
        std = widening * np.sqrt(growth**2 * variance + self.posterior.noise)
        score = mean - caution * widening * np.sqrt(variance)
        predicted, uncertainty = self.scale.summary(score, std)
        # Designs that are all predicted at what is possible still have an order.
        return predicted + (1e-6 * self.scale.unit * score if caution else 0), uncertainty


@dataclass(frozen=True)
class Surrogate:
    members: tuple[Member, ...]  # the weightiest first
    held_out: HeldOut

    @property
    def scale(self) -> Scale:
        """On which the diffusion model's labels and targets lie."""
        return self.members[0].scale

    def describe(self) -> str:
        others = len(self.members) - 1
        return self.scale.describe() + (f", averaged with {others} more" if others else "")

    def score(self, x: Array) -> Array:
        return self.members[0].posterior.mean(x)

    def rough(self, x: Array) -> Array:
        """The outcome without regard to uncertainty or limits, which is far cheaper than a prediction."""
        return np.sum([m.weight * m.scale.unbounded(m.posterior.mean(x)) for m in self.members], axis=0)

    def merit(self, x: Array, caution: float) -> Array:
        """A cautious prediction, with the sign that makes more better."""
        parts = [m.weight * m.summary(x, self.held_out.widening, caution)[0] for m in self.members]
        return np.sign(self.scale.unit) * np.sum(parts, axis=0)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The mean outcome in the user's units, and an uncertainty of which ±1.96 is a 95% interval.

        Designs are chosen for predictions above any that the held-out rows could test, and so partly for the
        model's own errors. Their intervals reach back to the level that was tested, or part of the way if
        the model is very accurate.
        """
        check, weights = self.held_out, np.array([member.weight for member in self.members])
        means, widths = np.array([m.summary(x, check.widening) for m in self.members]).swapaxes(0, 1)
        predicted = np.clip(weights @ means, *self.scale.limits)
        uncertainty = np.sqrt(weights @ (widths**2 + (means - predicted) ** 2))
        untested_gain = np.sign(self.scale.unit) * (predicted - check.tested_up_to)
        share = min(1, check.relative_error / TRUSTED_ERROR)
        return predicted, np.maximum(uncertainty, share * untested_gain / Z95)


def _rows(x: Array, y: Array, scale: Scale) -> Array:
    """(n, D + 1): each design, then its score."""
    return np.column_stack([x, scale.labels(y).astype(np.float32)])


def _weights(
    encoding: Encoding, values: Array, y: Array, sign: float, streams: Streams
) -> dict[Scale, float]:
    """Weights by how well each scale predicts the good rows when they are left out, the weightiest first.

    The loss is the ranked probability score over the better part of the range. A likelihood would be won by
    whichever scale fits the dead rows most tightly.
    """
    scales = plausible_scales(y, sign)
    if len(scales) == 1:
        return {scales[0]: 1.0}
    # A row that is left out must not leave its repeat behind.
    some = streams.generators("trial rows")[0].permutation(encoding.first_rows(values))[:TRIAL_ROWS]
    x, signed = encoding.encode(values[some]), sign * y[some]
    thresholds = np.linspace(np.quantile(signed, 0.6), signed.max(), 16, endpoint=False)

    def loss(scale: Scale) -> float:
        process = GaussianProcess(encoding, floor=scale.lowest_score)
        mean, variance = process.prior(_rows(x, y[some], scale)).left_out
        z = (mean[:, None] - scale.labels(sign * thresholds)) / np.sqrt(variance[:, None])
        return float(np.mean((scipy.special.ndtr(z) - (signed[:, None] > thresholds)) ** 2)) + 1e-12

    weights = np.array([loss(scale) for scale in scales]) ** -SHARPNESS
    # A large table is slow to fit, and has the rows to choose one scale.
    kept = np.argsort(-weights)[: 1 if len(y) > CENTRES else np.sum(weights > weights.max() / 10)]
    return {scales[k]: float(weights[k] / weights[kept].sum()) for k in kept}


def fit_surrogate(
    encoding: Encoding, values: Array, y: Array, direction: float, streams: Streams, device: str
) -> Surrogate:
    x, weights = encoding.encode(values, np.float32), _weights(encoding, values, y, direction, streams)

    def fitted(train: Array | slice, streams: Streams) -> list[Member]:
        members = []
        for scale, weight in weights.items():
            process = GaussianProcess(encoding, device, scale.lowest_score)
            members.append(Member(process.regress(_rows(x[train], y[train], scale), streams), scale, weight))
        return members

    def predict(train: Array, test: Array) -> tuple[Array, Array, Array]:
        members = fitted(train, streams.within("held out"))
        mean, variance = members[0].posterior.moments(x[test])
        predicted = np.sum([m.weight * m.summary(x[test], 1)[0] for m in members], axis=0)
        return predicted, mean, np.sqrt(variance + members[0].posterior.noise)

    check = check_labels(predict, y, next(iter(weights)), encoding.keys(values), streams)
    # A logarithm goes on as a straight line beyond the best row, which cuts its upper tail short. So that
    # tail is widened again, and the more so the less of the held-out rows the model explains.
    optimism = min(1.0, check.relative_error)
    members = fitted(slice(None), streams.within("reward"))
    members = [replace(member, optimism=optimism * member.scale.stretches_the_best) for member in members]
    return Surrogate(tuple(members), check)


def fit_preferences(
    encoding: Encoding, values: Array, pairs: Array, usual: Array, streams: Streams
) -> Surrogate:
    """Preferences fix a reward only up to a constant, so the average of the `usual` designs gets 0."""
    learner = GaussianProcess(encoding)
    winners, losers = (encoding.encode(values[side], np.float32) for side in pairs.T)
    check = check_preferences(learner, winners, losers, encoding.keys(values)[pairs], streams)
    posterior = learner.rank(winners, losers, streams.within("reward"))
    average = posterior.basis(encoding.encode(usual[:: 1 + len(usual) // 2048])).mean(axis=0)
    contrast = np.eye(len(average))
    contrast[-1] -= average  # the last feature is the constant
    weights, covariance = contrast @ posterior.weights, contrast @ posterior.covariance @ contrast.T
    return Surrogate((Member(replace(posterior, weights=weights, covariance=covariance), Scale()),), check)
