"""The Python API. docs/api.md is its manual."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from rcgdm.arrays import Array
from rcgdm.design import doubts, inputs, store
from rcgdm.design.columns import PREDICTED, UNCERTAINTY, describe
from rcgdm.design.designer import Designer
from rcgdm.design.encoding import Encoding
from rcgdm.design.fitting import fit_designer
from rcgdm.design.region import Bounds
from rcgdm.design.settings import Request, Settings, checked
from rcgdm.errors import InputError
from rcgdm.streams import Streams

MAPPINGS = ("roles", "fix", "bounds")
FURTHEST = 1000  # standard deviations of the reward


class UninformativeRewardWarning(UserWarning):
    """On held-out designs, the reward model is no better than a constant."""


class TableWarning(UserWarning):
    """Something in the table is likely to spoil the designs."""


@contextmanager
def one_thread() -> Iterator[None]:
    """NumPy, SciPy and torch each keep threads that spin. On a busy machine a fit took 20 times longer."""
    threads = torch.get_num_threads()
    with threadpool_limits(1):
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def default_candidates(n: int) -> int:
    return min(max(64 * n, 2048), 65_536)


@dataclass(frozen=True)
class Fitted:
    """All that a saved model holds. Mappings are lists of pairs, since JSON turns the key 0 into "0"."""

    designer: Designer
    parameters: dict[str, Any]
    roles: tuple[Any, ...]
    trust: dict[str, Array]
    target: float
    from_frame: bool


class RCGDM(RegressorMixin, BaseEstimator):
    """Proposes better designs from past ones and their rewards, by reward-conditioned diffusion.

    Columns are named as in the data frame, or by position in an array. `ignore` lists those that are no
    inputs, `roles` overrules what a column is taken for, `fix` holds a column at one value, and `bounds`
    replaces a column's range with (low, high). `d` and the score's training `steps` are chosen unless given.
    """

    def __init__(
        self,
        *,
        minimize: bool = False,
        ignore: Sequence[Any] | None = None,
        roles: Mapping[Any, str] | None = None,
        fix: Mapping[Any, Any] | None = None,
        bounds: Bounds | None = None,
        d: int | None = None,
        steps: int | None = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.minimize = minimize
        self.ignore = ignore
        self.roles = roles
        self.fix = fix
        self.bounds = bounds
        self.d = d
        self.steps = steps
        self.device = device
        self.random_state = random_state

    @one_thread()
    def fit(self, X: Any, y: Any = None, *, unlabeled: Any = None, preferences: Any = None) -> Self:
        """Learn from designs X, and either their rewards y (NaN where unknown) or `preferences`.

        A preference is a pair of positions in X: the winner, then the loser.
        """
        settings, table = checked(Settings, **self.get_params()), inputs.as_frame(X)
        if (y is None) == (preferences is None):
            raise InputError("Give either rewards or preferences.")
        if preferences is not None and settings.minimize:
            raise InputError("Preferences already say which design is better, so they cannot be minimised.")
        rewards = None if y is None else inputs.rewards(y, table)
        pairs = None if preferences is None else inputs.pairs(preferences, len(table))
        names = table.columns.tolist()
        from_frame = isinstance(X, pd.DataFrame)
        # An array of designs has no names to show that a column is gone.
        kept = [*settings.fix, *settings.bounds] if from_frame else names
        columns, ignored = describe(table, settings.ignore, settings.roles, kept)
        if from_frame and rewards is not None:
            inputs.refuse_copies(table, rewards, ignored)
        if not columns:
            reasons = "; ".join(f"{name!r}: {reason}" for name, reason in ignored.items())
            raise InputError(f"Every column is ignored ({reasons}), so there is nothing to design.")
        if unlabeled is not None:
            table = inputs.joined(table, unlabeled, list(ignored))
            if rewards is not None:
                rewards = np.pad(rewards, (0, len(table) - len(rewards)), constant_values=np.nan)
            # The new rows may bring levels and decimals of their own, but no column changes its kind.
            roles = {c.name: c.role for c in columns if c.role != "integer" or c.name in settings.roles}
            columns = describe(table, [], roles, kept=table.columns)[0]
        encoding, values = Encoding.fit(columns, table)
        designer = fit_designer(encoding, values, rewards, pairs, settings)
        trust = designer.assess(
            designer.ladder, Streams(settings.random_state).within("trust"), settings.device
        )
        given = {column.name: column.role for column in columns}
        parameters = self.get_params() | {"ignore": settings.ignore or None}
        parameters |= {name: list(getattr(settings, name).items()) or None for name in MAPPINGS}
        self._adopt(
            Fitted(
                designer,
                parameters,
                tuple((name, given.get(name) or f"ignored ({ignored[name]})") for name in names),
                {name: column.to_numpy() for name, column in trust.items()},
                designer.choose_target(trust),
                from_frame,
            )
        )
        if not self.held_out_.informative:
            message = (
                "On held-out designs the reward model is no better than a constant: do not trust its designs."
            )
            warnings.warn(message, UninformativeRewardWarning, stacklevel=3)
        for doubt in doubts.about(designer, table.index, values, rewards):
            warnings.warn(doubt, TableWarning, stacklevel=3)
        return self

    def _adopt(self, fitted: Fitted) -> None:
        self._fitted, self.designer_ = fitted, fitted.designer
        self.roles_, self.n_features_in_ = dict(fitted.roles), len(fitted.roles)
        self.constraints_ = fitted.designer.region.relations.sentences(fitted.designer.encoding)
        self.d_, self.target_ = fitted.designer.d, fitted.target
        self.held_out_, self.trust_ = fitted.designer.held_out, pd.DataFrame(fitted.trust)

    @one_thread()
    def propose(
        self,
        n: int = 16,
        *,
        target: float | None = None,
        candidates: int | None = None,
        random_state: int | None = None,
    ) -> pd.DataFrame:
        """n distinct new designs, in screening order, with their predicted reward and its uncertainty.

        They are the best of `candidates` draws or, given a `target`, the nearest to it.
        With `candidates=n` nothing is screened, which is plain Algorithm 1.
        """
        check_is_fitted(self)
        seed = self.random_state if random_state is None else random_state
        request = checked(Request, n=n, target=target, candidates=candidates, random_state=seed)
        values = self.designer_.propose(
            request.n,
            self._standardised(self.target_ if request.target is None else request.target),
            request.candidates or default_candidates(request.n),
            aim=request.target is not None,
            streams=Streams(request.random_state).within("designs"),
            device=checked(Settings, device=self.device).device,
        )
        designs = self.designer_.encoding.write(values)
        designs[PREDICTED], designs[UNCERTAINTY] = self.designer_.predict(values)
        return designs

    def sample(self, n: int = 16, **options: Any) -> pd.DataFrame | Array:
        """The designs of `propose` alone: a data frame if X was one, and otherwise an array."""
        designs = self.propose(n, **options).drop(columns=[PREDICTED, UNCERTAINTY])
        return designs if self._fitted.from_frame else designs.to_numpy()

    @one_thread()
    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The predicted rewards and, if asked, the standard deviation of a measurement about each."""
        check_is_fitted(self)
        table, encoding = inputs.as_frame(X), self.designer_.encoding
        if not isinstance(X, pd.DataFrame):  # as `fit` took it, or as `sample` gives it
            layouts = {len(names): names for names in ([c.name for c in encoding.columns], list(self.roles_))}
            if table.shape[1] not in layouts:
                raise InputError(f"X has {table.shape[1]} columns, but the model has {self.n_features_in_}.")
            table = table.set_axis(layouts[table.shape[1]], axis=1)
        mean, deviation = self.designer_.predict(encoding.read(table))
        return (mean, deviation) if return_std else mean

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows that have a reward, since `fit` takes rows without one."""
        known = ~pd.isna(y := np.ravel(y))
        weights = None if sample_weight is None else np.ravel(sample_weight)[known]
        return float(r2_score(y[known], self.predict(X)[known], sample_weight=weights))

    @one_thread()
    def assess(self, targets: Sequence[float]) -> pd.DataFrame:
        """The rows of `trust_` for other targets."""
        check_is_fitted(self)
        settings = checked(Settings, device=self.device, random_state=self.random_state)
        rungs = np.array([self._standardised(target) for target in targets])
        return self.designer_.assess(rungs, Streams(settings.random_state).within("trust"), settings.device)

    def _standardised(self, target: float) -> float:
        rung = (target - self.designer_.origin) / self.designer_.unit
        if not abs(rung) <= FURTHEST:
            raise InputError(
                f"The target {target:g} is over {FURTHEST} standard deviations from the mean reward."
            )
        return rung

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        store.save(Path(path), self._fitted)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        fitted = store.load(Path(path), Fitted)
        mappings = {name: dict(fitted.parameters[name] or ()) or None for name in MAPPINGS}
        model = cls().set_params(**fitted.parameters | mappings | {"device": device})
        model._adopt(fitted)
        return model
