"""The settings of one experiment, checked, and the identity that they give its rows."""

import difflib
import hashlib
import json
import math
import os
import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from rcgdm.errors import InputError
from rcgdm.options import Options
from sims.schema import ADDED_LATER, PARTS, SETTINGS, option_columns

NOT_IDENTITY = ("a", "seeds", "measures", "save_models", "device", "out", "threads", "paths")
HINTS = {
    "shift": "the shift is measured, and it grows with the target a, and as coverage falls.",
    "study": "studies are run by `rcgdm verify`.",
    "measure": "choose measures with measures=[NAME,...].",
    "conditioned": "a=null trains a model with no condition.",
    "lambda": "λ is called lam.",
    "replicates": "their number is called seeds.",
}
# Settings and options that the first release lacked, at the values under which they change nothing.
UNUSED = [
    *ADDED_LATER.items(),
    *((option, 1) for option in ("score.longer", "reward.longer", "score.draws", "latent.smallest")),
    *(("sampler.steps", None), ("score.optimiser", None), ("score.average", 0)),
]
# Choices that were no parts in earlier releases, so that their classes are in no id.
BUILT_IN = {
    ("flat", "sims.worlds.supports.Flat"),
    ("sphere", "sims.truths.sphere.Sphere"),
    ("ou", "rcgdm.process.OrnsteinUhlenbeck"),
    ("condition", "rcgdm.steering.Condition"),
}


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise ValueError(f"device={name} is not allowed: choose auto, cpu, cuda, or one GPU such as cuda:1")
    return name


Count = Annotated[int, Field(ge=1)]
Target = Annotated[float, Field(ge=-1e6, le=1e6)]


class Part(BaseModel):
    """A choice from a config group, or a live object: its name, and its `_target_` with its options."""

    name: str
    config: dict[str, Any]
    device: str = "auto"  # the setting's, for a part whose own options leave it open
    instance: Any = None  # a live object, of which each job gets a copy
    fingerprint: str = ""  # what else decides its results, such as a live object's code
    files: tuple[str, ...] = ()  # the modules that a live object uses as they are on disk
    in_memory: tuple[str, ...] = ()  # the modules that it uses as they are in this process

    @property
    def is_live(self) -> bool:
        return self.instance is not None


class Setting(Options):
    world: Part
    labels: Literal["real", "preference"]
    latent: Part
    reward: Part
    score: Part
    sampler: Part
    support: Part
    process: Part
    steer: Part
    n1: Count = Field(le=10**16)
    n2: Count = Field(le=10**16)
    d: Count
    D: Count = Field(le=4096)
    sigma: float = Field(ge=0, le=1e6)
    nu: float = Field(ge=1e-6, le=1e6)
    t0: float = Field(ge=1e-9)
    T: float = Field(gt=0)
    penalty: float = Field(ge=0, le=1e6)
    alpha: float = Field(gt=0, le=3)
    coverage: float = Field(ge=1e-9, le=1e6)
    lam: float = Field(ge=1e-9)
    ambient: float = Field(ge=0, le=1e6)
    samples: Count = Field(ge=2)
    pool: Count = Field(ge=1024)
    guidance: float = Field(ge=0, le=100)
    denoise: bool
    correct: bool
    details: bool
    conditioned: bool = True  # with a=null it is false, and a is the label 0 that the learner gets
    starve_n1: Count = 1
    starve_n2: Count = 1
    seed: int = Field(ge=0, lt=2**53)

    a: Annotated[tuple[Target, ...], BeforeValidator(_as_list), Field(min_length=1, max_length=1000)]
    seeds: Count = Field(le=10**6)
    measures: tuple[Part, ...] = ()
    save_models: bool = False
    device: Annotated[str, AfterValidator(_device)]
    out: Annotated[str, BeforeValidator(lambda value: None if value is None else str(value))]
    threads: Count | None
    paths: tuple[str, ...] = ()  # where the user's modules are

    @classmethod
    def from_config(cls, config: dict[str, Any], choices: dict[str, str], live: dict[str, Part]) -> Self:
        """From a resolved Hydra config, the names chosen in its groups, and the parts that are objects."""
        named = {part: {"name": choices.get(part), "config": config.get(part)} for part in PARTS}
        values = config | named | live
        if "conditioned" in values:
            raise InputError(unknown_setting("conditioned"))
        if None in (targets := _as_list(values.get("a", ()))):
            if len(targets) > 1:
                raise InputError("a=null trains a model of its own, so it joins no list: sweep -m a=null,1.")
            values |= {"a": 0.0, "conditioned": False}
        if values.get("save_models") is True:
            saver = {
                "_target_": "sims.measures.models.SavedModels",
                "out": os.path.abspath(str(values["out"])),
            }
            values["measures"] = [*values["measures"], Part(name="save_models", config=saver)]
        if values.get("nu") is None and isinstance(D := values.get("D"), int | float) and D > 0:
            values["nu"] = 1 / math.sqrt(D)
        try:
            return cls(**values)
        except ValidationError as error:
            # A default ν is missing only because D is bad, which is then the first error.
            raise InputError(complaint(error)) from None

    @model_validator(mode="after")
    def _parts_know_the_device(self) -> Self:
        for part in (*(getattr(self, group) for group in PARTS), *self.measures):
            part.device = self.device
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.d > self.D:
            raise ValueError(f"d={self.d} must not exceed D={self.D}")
        if self.t0 >= self.T:
            raise ValueError(f"t0={self.t0:g} must be less than T={self.T:g}")
        return self

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The settings as a table shows them, with a column for each option at any depth."""
        return {k: v for name, value in self._whole.items() for k, v in option_columns(name, value).items()}

    @cached_property
    def _whole(self) -> dict[str, Any]:
        whole = {name: getattr(self, name) for name in type(self).model_fields if name not in NOT_IDENTITY}
        for group in PARTS:
            whole[group], options = whole[group].name, whole[group].config
            whole |= {f"{group}.{k}": v for k, v in options.items() if k not in ("_target_", "device")}
        return whole

    @cached_property
    def id(self) -> str:
        whole = {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in self._whole.items()}
        # 1000 and 1e3 are one setting. The letter keeps tables from reading the id as a number.
        whole = {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in whole.items()}
        # A setting that was added later counts only once it is used, so that old rows keep their ids.
        whole = {k: v for k, v in whole.items() if (k, v) not in UNUSED}
        chosen = ((part.name, str(part.config.get("_target_"))) for part in (getattr(self, g) for g in PARTS))
        classes = [target for name, target in chosen if (name, target) not in BUILT_IN]
        return "s" + hashlib.sha256(json.dumps([whole, classes], sort_keys=True).encode()).hexdigest()[:15]


def unknown_setting(name: str) -> str:
    """A sentence that says what to set instead."""
    close = difflib.get_close_matches(name, [*SETTINGS, *NOT_IDENTITY[:-1]], n=1, cutoff=0.75)
    hint = HINTS.get(name) or (f"did you mean {close[0]}?" if close and close[0] != name else "")
    return f"There is no setting called {name}: {hint}" if hint else f"There is no setting called {name}."


def complaint(error: ValidationError, prefix: str = "") -> str:
    """Pydantic's first error, as one sentence."""
    first = error.errors()[0]
    name = prefix + ".".join(str(step) for step in first["loc"] if not isinstance(step, int))
    if first["type"] == "value_error":
        return f"{first['ctx']['error']}".rstrip(".") + "."
    if first["type"] == "extra_forbidden":
        return unknown_setting(name)
    if first["type"] == "missing":
        return f"{name} is missing."
    return f"{name}={first['input']} is not allowed: {first['msg'][0].lower()}{first['msg'][1:]}."
