"""The Python API. docs/api.md is its manual."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_random_state
from threadpoolctl import ThreadpoolController

from rcgdm.arrays import Array
from rcgdm.design import inputs, screening, store
from rcgdm.design.designer import TRUST, Designer
from rcgdm.design.fitting import fit_designer
from rcgdm.design.inputs import PREDICTED, UNCERTAINTY, Request, Settings, checked
from rcgdm.design.migrations import MIGRATIONS
from rcgdm.errors import InputError
from rcgdm.streams import Streams

MAPPINGS = ("roles", "fix", "bounds", "levels")
LISTS = ("ignore", "require", "free")
FURTHEST = 1000  # standard deviations of the reward
# NumPy and SciPy each keep threads that spin. On a busy machine a fit took 20 times longer.
one_thread = partial(ThreadpoolController().wrap, limits=1)


class UninformativeRewardWarning(UserWarning):
    """On held-out designs, the reward model is no better than a constant."""


class TableWarning(UserWarning):
    """Something in the table is likely to spoil the designs."""


def seed_from(random_state: Any) -> Any:
    """As in scikit-learn, an integer is the seed, and None or a RandomState gives a new one at each call."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    return random_state


@dataclass(frozen=True)
class Fitted:
    """All that a saved model holds. Mappings are lists of pairs, since JSON turns the key 0 into "0"."""

    designer: Designer
    parameters: dict[str, Any]
    from_frame: bool
    trust: dict[str, Array]  # the columns of `trust_` and the chosen target, once they have been asked for


class RCGDM(RegressorMixin, BaseEstimator):
    """Proposes better designs from past ones and their rewards, by reward-conditioned diffusion.

    Columns are named as in the data frame, or by position in an array. `ignore` lists those that are no
    inputs, and `roles` overrules what a column is taken for. To say what can be run, `fix` holds a column at
    one value, `bounds` replaces its range with (low, high), `levels` lists its values, `require` takes
    formulas such as "a + b <= 30", and `choose_from` a table of the only designs that may be proposed. The
    columns in `free` are not held to the levels and rules that the rows show.
    `d` and the score's training `steps` are chosen unless given.
    """

    def __init__(
        self,
        *,
        minimize: bool = False,
        ignore: Sequence[Any] | None = None,
        roles: Mapping[Any, str] | None = None,
        fix: Mapping[Any, Any] | None = None,
        bounds: Mapping[Any, tuple[float | None, float | None]] | None = None,
        levels: Mapping[Any, Sequence[Any]] | None = None,
        require: Sequence[str] | str | None = None,
        choose_from: Any = None,
        free: Sequence[Any] | None = None,
        d: int | None = None,
        steps: int | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.minimize = minimize
        self.ignore = ignore
        self.roles = roles
        self.fix = fix
        self.bounds = bounds
        self.levels = levels
        self.require = require
        self.choose_from = choose_from
        self.free = free
        self.d = d
        self.steps = steps
        self.device = device
        self.random_state = random_state

    @one_thread()
    def fit(self, X: Any, y: Any = None, *, unlabeled: Any = None, preferences: Any = None) -> Self:
        """Learn from designs X, and either their rewards y (NaN where unknown) or `preferences`.

        A preference is a pair of positions in X: the winner, then the loser.
        """
        seed = seed_from(self.random_state)
        settings = checked(Settings, **self.get_params(deep=False) | {"random_state": seed})
        data = inputs.Data.checked(X, y, unlabeled, preferences, settings)
        designer, notes = fit_designer(data, settings)
        # The designer holds the list to choose from, and the seed is the one that was drawn.
        parameters = self.get_params(deep=False) | {"choose_from": None, "random_state": seed}
        parameters |= {name: getattr(settings, name) or None for name in LISTS}
        parameters |= {name: list(getattr(settings, name).items()) or None for name in MAPPINGS}
        self._adopt(Fitted(designer, parameters, data.named, {}))
        if not self.held_out_.informative:
            message = "Held out, the reward model is no better than a constant: treat its designs as guesses."
            warnings.warn(message, UninformativeRewardWarning, stacklevel=3)
        for note in notes:
            warnings.warn(note, TableWarning, stacklevel=3)
        return self

    def _adopt(self, fitted: Fitted) -> None:
        self._fitted, self.designer_, self.space_ = fitted, fitted.designer, fitted.designer.space
        self.roles_, self.n_features_in_ = dict(self.space_.roles), len(self.space_.roles)
        self.__dict__.pop("feature_names_in_", None)  # of an earlier fit
        if fitted.from_frame and all(isinstance(name, str) for name in self.roles_):
            self.feature_names_in_ = np.array(list(self.roles_), dtype=object)
        self.constraints_ = [equation.text for equation in self.space_.equations]
        self.rules_ = [rule.text for rule in self.space_.constraints if not (rule.is_equation or rule.stated)]
        reward = fitted.designer.reward
        self.d_, self.scale_, self.held_out_ = fitted.designer.d, reward.describe(), reward.held_out

    @property
    def trust_(self) -> pd.DataFrame:
        return pd.DataFrame({name: self._trust()[name] for name in TRUST})

    @property
    def target_(self) -> float:
        return float(self._trust()["chosen"][0])

    @one_thread()
    def _trust(self) -> dict[str, Array]:
        """This draws from the diffusion model, and so waits until it is needed."""
        check_is_fitted(self)
        if not (trust := self._fitted.trust):
            table = self.designer_.assess(self.designer_.ladder, self._device())
            chosen = np.array([self.designer_.choose_target(table)])
            trust.update({name: table[name].to_numpy() for name in TRUST}, chosen=chosen)
        return trust

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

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

        They are the best that were found or, given a `target`, the nearest to it. A small space is ranked
        whole, and in a large one a local search starts from `candidates` draws of the diffusion model.
        With `candidates=n` nothing is screened, which is plain Algorithm 1.
        """
        check_is_fitted(self)
        seed = self.designer_.seed if random_state is None else seed_from(random_state)
        request = checked(Request, n=n, target=target, candidates=candidates, random_state=seed)
        designer, given = self.designer_, None if target is None else self._score_of(target)

        def draw(streams: Streams) -> Array:
            score = self._score_of(self.target_) if given is None else given
            return screening.drawn(designer, request.n, score, request.screened, streams, self._device())

        values = screening.propose(designer, request, draw)
        designs = designer.encoding.write(values)
        for name, predicted in designer.predict_outcomes(values).items():
            designs[f"predicted_{name}"] = predicted
        designs[PREDICTED], designs[UNCERTAINTY] = designer.predict(values)
        return designs

    def sample(self, n: int = 16, **options: Any) -> pd.DataFrame | Array:
        """The designs of `propose` alone: a data frame if X was one, and otherwise an array."""
        designs = self.propose(n, **options)[self._inputs()]
        return designs if self._fitted.from_frame else designs.to_numpy()

    @one_thread()
    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The predicted rewards and, if asked, the standard deviation of a measurement about each."""
        check_is_fitted(self)
        table, encoding = inputs.as_frame(X), self.designer_.encoding
        if not isinstance(X, pd.DataFrame):  # as `fit` took it, or as `sample` gives it
            layouts = {len(names): names for names in (self._inputs(), list(self.roles_))}
            if table.shape[1] not in layouts:
                raise InputError(
                    f"X has {table.shape[1]} features, but RCGDM is expecting {self.n_features_in_} "
                    "features as input."
                )
            table = table.set_axis(layouts[table.shape[1]], axis=1)
        mean, deviation = self.designer_.predict(encoding.read(table))
        return (mean, deviation) if return_std else mean

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows that have a reward, since `fit` takes rows without one."""
        known = ~pd.isna(y := np.asarray(y).ravel())
        weights = None if sample_weight is None else np.ravel(sample_weight)[known]
        return float(r2_score(y[known], self.predict(X)[known], sample_weight=weights))

    @one_thread()
    def assess(self, targets: Sequence[float]) -> pd.DataFrame:
        """The rows of `trust_` for other targets."""
        check_is_fitted(self)
        trust = self.designer_.assess(np.array(list(map(self._score_of, targets))), self._device())
        return trust[TRUST].assign(target=np.asarray(targets, dtype=float))

    def _device(self) -> str:
        return checked(Settings, device=self.device).device

    def _inputs(self) -> list[Any]:
        encoding = self.designer_.encoding
        written = {column.name for column in (*encoding.columns, *encoding.aliases)}
        return [name for name in self.roles_ if name in written]

    def _score_of(self, target: float) -> float:
        score = float(self.designer_.reward.scale.score(target))
        if not abs(score) <= FURTHEST:
            raise InputError(f"The target {target:g} is over {FURTHEST} standard deviations from the mean.")
        return score

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        store.save(Path(path), self._fitted)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        fitted = store.load(Path(path), Fitted, MIGRATIONS)
        mappings = {name: dict(fitted.parameters[name] or ()) or None for name in MAPPINGS}
        model = cls().set_params(**fitted.parameters | mappings | {"device": device})
        if fitted.designer.space.listed is not None:
            model.choose_from = fitted.designer.encoding.write(fitted.designer.space.listed)
        model._adopt(fitted)
        return model
