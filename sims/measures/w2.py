"""The Wasserstein-2 distance between P_a and P̂_a, in R^D.

P_a lies on the support, so the square is that between the laws of Aᵀx, plus E‖x⊥‖² under P̂_a.
"""

import functools
from typing import TYPE_CHECKING

import numpy as np

from rcgdm.arrays import Array, trace
from rcgdm.laws import Gaussian
from sims.lab.trial import Trial
from sims.measures.blanks import blank_if_lost, or_blank
from sims.truths.truth import NO_GRID, NoExactLaw

if TYPE_CHECKING:
    from sims.truths.grid import Grid

SIDES = {2: 128, 3: 48}  # of the grid on which mass is transported


class Wasserstein:
    """`w2_se` is the change when the transport's grid is halved. It is 0 for Gaussians, and for d = 1."""

    columns = ("w2", "w2_se", "w2_note")

    def __call__(self, trial: Trial) -> dict[str, Array]:
        w2, note = or_blank(lambda: _distance(trial, 1), trial)
        by_sinkhorn = np.isfinite(w2).any() and trial.world.rank > 1 and not _both_gaussian(trial)
        coarser = or_blank(lambda: _distance(trial, 2), trial)[0] if by_sinkhorn else w2
        return {"w2": w2, "w2_se": np.abs(w2 - coarser), "w2_note": note}


def _both_gaussian(trial: Trial) -> bool:
    return isinstance(trial.target.exact, Gaussian) and isinstance(trial.generated.exact, Gaussian)


def _distance(trial: Trial, coarseness: int) -> Array:
    p, q, world = trial.target.exact, trial.generated.exact, trial.world
    if isinstance(p, Gaussian) and isinstance(q, Gaussian) and trial.setting.ambient:
        return np.sqrt(between_gaussians(*p.along(world.frame), *q.along(world.frame)))
    off_support = trial.generated.off_support_square()
    if _both_gaussian(trial):
        on_support = between_gaussians(*trial.target.marginal(), *trial.generated.marginal())
    else:
        on_support = _on_grid(trial, coarseness)
    return np.sqrt(on_support + off_support)


def between_gaussians(mean_p: Array, cov_p: Array, mean_q: Array, cov_q: Array) -> Array:
    """The square, as ‖√P − √Q U‖² with the best rotation U, which does not cancel when the laws are close."""
    root_p, root_q = _square_root(cov_p), _square_root(cov_q)
    left, _, right = np.linalg.svd(root_q @ root_p)
    gap = root_p - root_q @ left @ right
    return np.sum((mean_p - mean_q) ** 2, axis=1) + trace(gap @ gap.mT)


def _square_root(cov: Array) -> Array:
    variances, axes = np.linalg.eigh(cov)
    return (axes * np.sqrt(variances.clip(0))[:, None]) @ axes.mT


def _on_grid(trial: Trial, coarseness: int) -> Array:
    if trial.resolution is None:
        raise NoExactLaw(NO_GRID)
    grid = trial.resolution.roomy
    p, q = (law.masses_on(grid) for law in (trial.target, trial.generated))
    lost = blank_if_lost(p) + blank_if_lost(q)
    solve = (
        _by_quantiles if grid.d == 1 else functools.partial(_by_sinkhorn, side=SIDES[grid.d] // coarseness)
    )
    pairs = zip(p, q, lost, strict=True)
    return np.array([np.nan if np.isnan(blank) else solve(one, other, grid) for one, other, blank in pairs])


def _by_quantiles(p: Array, q: Array, grid: "Grid") -> float:
    """On a line, the best transport keeps the order."""
    edges = np.append(grid.axis, grid.axis[-1] + grid.spacing)
    p, q = (np.where(masses > 1e-15, masses, 0) for masses in (p, q))  # a tinier step overflows np.interp
    levels = [np.append(0, masses.cumsum() / masses.sum()) for masses in (p, q)]
    cuts = np.union1d(*levels)
    middles = (cuts[1:] + cuts[:-1]) / 2
    gaps = np.interp(middles, levels[0], edges) - np.interp(middles, levels[1], edges)
    return float(np.diff(cuts) @ gaps**2)


def _by_sinkhorn(p: Array, q: Array, grid: "Grid", side: int) -> float:
    """The gap between the means, plus the Sinkhorn divergence of the centred laws on a coarser grid."""
    from sims.truths.grid import Grid

    laws = []
    for masses in (p.ravel(), q.ravel()):
        kept = np.abs(masses) > 1e-9 * masses.max()
        weights = masses[kept] / masses[kept].sum()
        mean = weights @ grid.nodes[kept]
        laws.append((grid.nodes[kept] - mean, weights, mean))
    extent = max(np.abs(points[weights > 1e-5 * weights.max()]).max() for points, weights, _ in laws)
    coarse = Grid(grid.d, 2.2 * extent / side, side)
    blur = coarse.spacing**2 * np.eye(grid.d)[None]
    a, b = (coarse.blurred(coarse.deposit(x[None], w[None]), blur)[0].clip(1e-14) for x, w, _ in laws)
    a, b = a / a.sum(), b / b.sum()
    # The entropy's weight follows the distance, which keeps the scalings within floating point.
    spreads = [np.sqrt(w @ x**2) for x, w, _ in laws]
    epsilon = max(2 * coarse.spacing**2, float(np.sum((spreads[0] - spreads[1]) ** 2)) / 4)
    kernel = np.exp(-(np.subtract.outer(coarse.axis, coarse.axis) ** 2) / epsilon)
    divergence = _entropic(a, b, kernel) - (_entropic(a, a, kernel) + _entropic(b, b, kernel)) / 2
    return float(np.sum((laws[0][2] - laws[1][2]) ** 2) + epsilon * max(divergence, 0))


def _entropic(a: Array, b: Array, kernel: Array) -> float:
    """The entropic transport cost over ε, by Sinkhorn's iterations. The kernel acts on one axis at a time."""
    from sims.truths.grid import along_axes

    def potential(masses: Array, other: Array) -> Array:
        top = other.max()
        return -top - np.log(along_axes([kernel] * a.ndim, (masses * np.exp(other - top))[None])[0] + 1e-300)

    f = np.zeros_like(a)
    for _ in range(30):  # the transport of a to itself, which is also a good start for the transport to b
        f = (f + potential(a, f)) / 2
    if b is a:
        return 2 * float(np.vdot(a, f))
    g, values = potential(a, f), []
    for step in range(2000):
        relaxation = 1.0 if step < 20 else 1.8  # overshooting is much faster, once it is near
        f += relaxation * (potential(b, g) - f)
        best = potential(a, f)
        g += relaxation * (best - g)
        values.append(float(np.vdot(a, f) + np.vdot(b, best)))
        if step > 50 and abs(values[-1] - values[-20]) < 1e-3 * abs(values[-1] - values[0]) + 1e-13:
            break
    return values[-1]
