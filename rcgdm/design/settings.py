"""The estimator's parameters, checked before any work starts."""

from typing import Annotated, Any, TypeVar

from pydantic import Field, PositiveInt, ValidationError, field_validator, model_validator

from rcgdm.errors import InputError
from rcgdm.networks import Device, has_usable_gpu
from rcgdm.options import Options

MAX_DESIGNS = 10_000
MAX_CANDIDATES = 200_000
Checked = TypeVar("Checked", bound=Options)


class Settings(Options):
    minimize: bool = False
    ignore: list[Any] = Field(default_factory=list)
    roles: dict[Any, str] = Field(default_factory=dict)
    fix: dict[Any, Any] = Field(default_factory=dict)
    bounds: dict[Any, Any] = Field(default_factory=dict)
    levels: dict[Any, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    require: list[str] = Field(default_factory=list)
    choose_from: Any = None
    free: list[Any] = Field(default_factory=list)
    d: PositiveInt | None = None
    steps: int | None = Field(None, ge=1, le=1_000_000)
    device: Device = "cpu"
    random_state: int = Field(0, ge=0)

    @field_validator("require", mode="before")
    @classmethod
    def _one_or_several(cls, formulas: Any) -> Any:
        return [formulas] if isinstance(formulas, str) else formulas

    @field_validator("device")
    @classmethod
    def _present(cls, device: str) -> str:
        if device.startswith("cuda") and not has_usable_gpu(device):
            raise ValueError("PyTorch finds no GPU, so use cpu or auto")
        return device


class Request(Options):
    """The arguments of `propose`."""

    n: int = Field(ge=1, le=MAX_DESIGNS)
    target: float | None = None
    candidates: int | None = Field(None, ge=1, le=MAX_CANDIDATES)
    random_state: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _enough(self) -> "Request":
        if self.candidates is not None and self.candidates < self.n:
            raise ValueError(f"{self.n} designs cannot be chosen from {self.candidates} candidates")
        return self


def checked(kind: type[Checked], **given: Any) -> Checked:
    """The options, where None stands for the default."""
    try:
        return kind(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        subject = f"{first['loc'][0]} cannot be {first['input']!r}: " if first["loc"] else ""
        raise InputError(f"{subject}{reason}.") from None
