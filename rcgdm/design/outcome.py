"""A fitted model of one measured column, and the choice of scales for it by held-out evidence."""

from dataclasses import dataclass

import numpy as np
import scipy.special
import scipy.stats

from rcgdm.arrays import Array
from rcgdm.design.columns import Number, crowding
from rcgdm.design.encoding import Encoding
from rcgdm.design.heldout import HeldOut, check_labels
from rcgdm.design.reward import GaussianProcess, Posterior
from rcgdm.design.scales import Z95, Scale, plausible_scales
from rcgdm.streams import Streams

TRIAL_ROWS = 320  # on which scales are compared
MOST_INPUTS_TRIED = 8
GOOD_RANKS = (0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.96)  # quantiles, above each of which a row counts as good
TRUSTED_ERROR = 1 / 3  # of a constant's: a model that errs less may be believed beyond where it was tested


@dataclass(frozen=True)
class Outcome:
    posterior: Posterior  # of the score
    scale: Scale
    held_out: HeldOut
    optimism: float = 0.0  # the share by which the posterior's standard deviation grows for high predictions

    @classmethod
    def of(cls, posterior: Posterior, scale: Scale, held_out: HeldOut) -> "Outcome":
        """A logarithm goes on as a straight line beyond the best row, which cuts its upper tail short.

        So that tail is widened again, and the more so the less of the held-out rows the model explains.
        """
        optimism = min(1.0, held_out.relative_error) if scale.stretches_the_best else 0.0
        return cls(posterior, scale, held_out, optimism)

    def moments(self, x: Array) -> tuple[Array, Array]:
        """The mean score, and the standard deviation of a measured score about it."""
        mean, variance = self.posterior.moments(x)
        growth = 1 + self.optimism * np.clip(mean / 1.5, 0, 1)
        return mean, self.held_out.widening * np.sqrt(growth**2 * variance + self.posterior.noise)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The outcome in the user's units, and its uncertainty."""
        return self.summary(*self.moments(x))

    def summary(self, mean: Array, std: Array) -> tuple[Array, Array]:
        """The mean outcome of these scores, and an uncertainty of which ±1.96 is a 95% interval.

        Designs are chosen for predictions above any that the held-out rows could test, and so partly for the
        model's own errors. Their intervals reach back to the level that was tested, or part of the way if
        the model is very accurate.
        """
        predicted, uncertainty = self.scale.summary(mean, std)
        untested_gain = np.sign(self.scale.unit) * (predicted - self.held_out.tested_up_to)
        share = min(1, self.held_out.relative_error / TRUSTED_ERROR)
        return predicted, np.maximum(uncertainty, share * untested_gain / Z95)


def labelled_rows(encoding: Encoding, values: Array, y: Array, scale: Scale) -> Array:
    """(n, D + 1): each design, then its score."""
    return np.column_stack([encoding.encode(values, np.float32), scale.labels(y).astype(np.float32)])


def fit_outcome(
    encoding: Encoding, values: Array, y: Array, scale: Scale, streams: Streams, device: str
) -> Outcome:
    """The model of an outcome other than the reward, which Algorithm 1 fits for itself."""
    learner = GaussianProcess(encoding, device, scale.lowest_score)
    rows = labelled_rows(encoding, values, y, scale)
    held_out = check_labels(learner, rows, y, scale, encoding.keys(values), streams)
    return Outcome.of(learner.regress(rows, streams), scale, held_out)


def choose_scale(encoding: Encoding, values: Array, y: Array, direction: float, streams: Streams) -> Scale:
    """The scale on which the model best tells, for each row left out, whether it is among the good ones.

    The measure is the Brier score at several high thresholds. A likelihood would be won by whichever scale
    fits the dead rows most tightly, and a squared error depends on the scale that is in question.
    """
    scales = plausible_scales(y, direction)
    if len(scales) == 1:
        return scales[0]
    some = _trial_rows(encoding, values, streams)
    thresholds = direction * np.quantile(direction * y[some], GOOD_RANKS, method="lower")
    good = direction * y[some, None] > direction * thresholds

    def brier(scale: Scale) -> Array:
        rows = labelled_rows(encoding, values[some], y[some], scale)
        mean, variance = GaussianProcess(encoding, floor=scale.lowest_score).prior(rows).left_out
        chances = scipy.special.ndtr((mean[:, None] - scale.labels(thresholds)) / np.sqrt(variance[:, None]))
        return np.mean((chances - good) ** 2, axis=1)

    losses = {scale: brier(scale) for scale in scales}
    best = min(scales, key=lambda scale: losses[scale].mean())
    modest = min((s for s in scales if not s.stretches_the_best), key=lambda scale: losses[scale].mean())
    # A logarithm that is wrong promises far too much beyond the best rows, so it has to win clearly.
    gain = losses[modest] - losses[best]
    return best if gain.mean() > 2 * scipy.stats.sem(gain) else modest


def choose_input_scales(
    encoding: Encoding, values: Array, y: Array, scale: Scale, skipped: Array, streams: Streams
) -> Encoding:
    """Puts each skewed number on a linear or a log scale, whichever predicts the rows left out better.

    `values` holds every design, y is NaN where it is unknown, and the slots in `skipped` stay as they are.
    """
    known = np.flatnonzero(~np.isnan(y))
    some = known[_trial_rows(encoding, values[known], streams)]

    def log_loss(encoding: Encoding) -> float:
        rows = labelled_rows(encoding, values[some], y[some], scale)
        prior = GaussianProcess(encoding, floor=scale.lowest_score).prior(rows)
        measurement = scipy.stats.norm(prior.left_out[0], np.sqrt(prior.left_out[1]))
        censored, labels = prior.observations.censored, rows[:, -1]
        return -float(np.where(censored, measurement.logcdf(labels), measurement.logpdf(labels)).sum())

    skewed = [
        (median_share, slot, column.log)
        for slot, column in enumerate(encoding.slots)
        if isinstance(column, Number) and slot not in skipped
        if (median_share := crowding(values[:, slot])) < 0.35
    ]
    least = log_loss(encoding) if skewed else 0
    for _, slot, log in sorted(skewed)[:MOST_INPUTS_TRIED]:
        other = encoding.with_numbers([slot], log=not log).standardised(values)
        if (loss := log_loss(other)) < least - 2:  # a smaller gain may well be chance
            encoding, least = other, loss
    return encoding


def _trial_rows(encoding: Encoding, values: Array, streams: Streams) -> Array:
    """A sample of different designs. A row that is left out must not leave its repeat behind."""
    return streams.generators("trial rows")[0].permutation(encoding.first_rows(values))[:TRIAL_ROWS]
