"""The base of every configurable part."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Immutable keyword options, checked when the part is built and so before any work starts."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
