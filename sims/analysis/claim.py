"""A claim is data: which metric should grow no faster than which power, or which bound, of its variables."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rcgdm.options import Options

LIMITS = {"0": "0", "0.0": "0", "inf": "inf", "infinity": "inf"}
Limit = Annotated[Literal["0", "inf"], BeforeValidator(lambda value: LIMITS.get(str(value).lower(), value))]
Power = Annotated[float, Field(ge=-100, le=100)]


class Claim(Options):
    """Formulas in a table's columns. With no exponent and no bound, the slope is only measured."""

    metric: str
    variable: str | tuple[str, ...] = ()  # several are fitted jointly
    exponent: float | str | tuple[float | str, ...] = ()
    bound: str | None = None
    constant: float | None = Field(None, gt=0)  # the bound's, if it is known
    equals: str | None = None  # the metric's value, which is held as a bound with a constant of 1 too
    within: float = Field(0.05, gt=0, lt=1)  # the relative tolerance of `equals`
    floor: bool = False  # the exponents are those of the metric less a constant, which is fitted
    limit: Limit | tuple[Limit, ...] | None = None  # where the variables go
    rounding: float = Field(0.0, ge=0)  # at or below this, the metric is rounding error
    log_power: Power | tuple[Power, ...] = 0.0

    @model_validator(mode="before")
    @classmethod
    def _equality_as_bound(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("equals") is None:
            return fields
        level = {"equals": str(fields["equals"]), "bound": str(fields["equals"]), "constant": 1}
        if any(fields.get(name) not in (None, level[name]) for name in ("bound", "constant")):
            raise ValueError("a claim has `equals`, which takes the place of a bound")
        return fields | level

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        faults = {
            "has `constant`, which needs a `bound`": self.constant and self.bound is None,
            "has `within`, which needs `equals`": self.equals is None and self.within != 0.05,
            "has a constant, so its logarithms belong in the bound": self.constant and self.log_power,
            "has a bound, which takes the place of an exponent": self.bound and self.exponent != (),
            "has a floor, which goes with plain exponents": self.floor and (self.bound or self.log_power),
            "names a variable twice": len(set(as_tuple(self.variable))) < len(as_tuple(self.variable)),
        }
        for field in ("exponent", "log_power", "limit"):
            is_listed = isinstance(values := getattr(self, field), tuple) and len(values) > 0
            faults[f"needs one {field} for each variable"] = is_listed and len(values) != len(self.variables)
        if found := [fault for fault, is_there in faults.items() if is_there]:
            raise ValueError(f"{self.name} {found[0]}")
        return self

    @property
    def name(self) -> str:
        return "the claim"

    @property
    def variables(self) -> tuple[str, ...]:
        return as_tuple(self.variable)

    def own(self, field: str, variable: str) -> Any:
        """A variable's entry in a field that has either one for each variable, or one for all."""
        values = getattr(self, field)
        return values[self.variables.index(variable)] if isinstance(values, tuple) else values


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
