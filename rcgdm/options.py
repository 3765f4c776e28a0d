"""The base of every configurable part."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticCustomError


class Options(BaseModel):
    """Immutable keyword options, checked when the part is built and so before any work starts."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _flags_stay_flags(cls, given: Any, validated: ValidatorFunctionWrapHandler) -> Any:
        """Pydantic would take true, and so YAML's yes and on, for the number 1."""
        value = validated(given)
        if _has_flag(given) and not _has_flag(value):
            raise PydanticCustomError("flag", "It is no flag")
        return value


def _has_flag(value: Any) -> bool:
    return any(map(_has_flag, value)) if isinstance(value, list | tuple) else isinstance(value, bool)
