"""What the columns mean, so that the report can define each where a claim uses it."""

import re
from collections.abc import Iterable

from sims.analysis.verdict import Record

MEANINGS = {
    "n1": "the number of unlabelled designs, from which the score is learned",
    "n2": "the number of labels or preferences, from which the reward is learned",
    "d": "the latent dimension: that of the subspace on which the designs lie",
    "D": "the ambient dimension: the length of a design",
    "a": "the target reward, on which the generated designs are conditioned",
    "t0": "the time at which the reverse diffusion stops early",
    "T": "the time at which the reverse diffusion starts",
    "alpha": "the smoothness of the Hölder reward",
    "sigma": "the standard deviation of the noise in the labels",
    "nu": "the standard deviation of the noise in the pseudo-labels",
    "lam": "the penalty of the linear reward learners",
    "coverage": "the variance of the labelled latents along their worst covered direction",
    "penalty": "the weight c of the loss c‖x⊥‖² for leaving the support",
    "sampler.steps": "the number of the sampler's steps",
    "subopt": "the sub-optimality: the target less the mean true reward of the generated designs",
    "excess": "the sub-optimality less the selection bias E0, with no sampling error",
    "e0": "the selection bias: the target less the mean predicted reward under the target law",
    "e1": "the reward error: the mean of |learned reward − true reward| under the target law",
    "E1": "the mean of the learned reward less the true one, with its sign, under the target law",
    "e2": "the on-support error: the gap in mean on-support reward between the generated and the target law",
    "E2": "the on-support error with its sign",
    "e2_stop": "the part of the on-support error that is due to stopping early",
    "e2_solver": "the part of the on-support error that is due to the sampler",
    "e2_learn": "the part of the on-support error that is due to learning the score",
    "e3": "the off-support error: the mean reward that the generated designs lose by leaving the support",
    "off_support": "the mean distance of the generated designs from the support",
    "angle": "the subspace angle ‖VVᵀ − AAᵀ‖², between the learned subspace V and the true one A",
    "shift": "the distribution shift: the target law's second moments, in units of the labelled designs'",
    "chi2": "the χ² divergence of the target law from the law of the labelled designs",
    "tv": "the total variation between the generated law and the target law, on the support",
    "tv_stop": "the total variation that is due to stopping early",
    "tv_solver": "the total variation that is due to the sampler",
    "tv_learn": "the total variation that is due to learning the score",
    "kl": "the Kullback–Leibler divergence of the true law at t0 from the generated law",
    "w2": "the Wasserstein-2 distance between the target law and the generated law",
    "score_error": "the squared error of the learned score at the target, integrated over time",
}


def definitions(verdicts: Iterable[Record]) -> dict[str, str]:
    """The meaning of each column in these verdicts' formulas, where we or their pack know it."""
    found: dict[str, str] = {}
    for verdict in verdicts:
        known = MEANINGS | verdict["about_pack"]["measures"]
        formulas = [verdict[field] for field in ("metric", "variable", "exponent", "bound")]
        names = re.findall(r"\b[^\W\d][\w.]*", " ".join(map(str, [*formulas, *verdict["group"]])))
        found |= {name: known[name] for name in names if name in known}
    return found
