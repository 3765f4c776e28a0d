"""From Hydra's configs, overrides and live objects to checked settings, before anything runs."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from rcgdm.errors import InputError
from sims.lab.settings import Part, Setting, unknown_setting
from sims.schema import PARTS, is_option, is_setting
from sims.sweeps.complaints import complaints
from sims.sweeps.derive import Schedule
from sims.sweeps.draft import Draft, flattened
from sims.sweeps.hydra_internals import Hydra, application, as_written
from sims.sweeps.live import adjusted, is_live, live_measure, live_part
from sims.sweeps.modules import importable
from sims.sweeps.overrides import Axes, Plain, key_of, parse_overrides, text_of, value_of

OUR_CONFIGS = Path(str(files("sims.conf")))
DEFAULT_OUT = "outputs/run"
READ_APART = ("derive", "measure", "measures")
CONDITION = "rcgdm.steering.Condition"
NEUTRAL = {"world": "linear", "latent": "gaussian", "reward": "ridge", "score": "dense", "sampler": "euler"}
NEUTRAL |= {"support": "flat", "process": "ou", "steer": "condition"}


class Point(Setting):
    """A setting, with the axes of the grid that it lies on, and the formulas that gave its values."""

    _origin: tuple[tuple[str, ...], tuple[tuple[str, str], ...]] = ((), ())


def user_paths(config_dir: str | Path | None) -> tuple[str, ...]:
    """Where a user's modules are looked for: in their folder of configs, and then in the working folder."""
    if config_dir is None:
        return ()
    if not Path(config_dir).is_dir():
        raise InputError(f"--config-dir {config_dir} is not a folder.")
    return str(Path(config_dir).resolve()), str(Path.cwd())


def read_yaml(path: Path) -> Any:
    """A YAML file as Hydra would read it, so that 1e2 is a number."""
    return OmegaConf.to_container(OmegaConf.load(path))


@contextmanager
def composer(paths: Sequence[str] = (), config_name: str = "config") -> Iterator["Composer"]:
    if paths and Path(paths[0], "config.yaml").exists() and Path(paths[0]) != OUR_CONFIGS.resolve():
        raise InputError(
            f"{Path(paths[0], 'config.yaml')} has the name of rcgdm's own config: rename it, start it with "
            "`defaults: [config, _self_]`, and choose it with --config-name."
        )
    started = datetime.now()
    with complaints(), importable(paths), application(paths[0] if paths else None, started) as app:
        yield Composer(app, paths, config_name, started)


class Composer:
    """Hydra is slow to compose a config. So compose once for each choice of groups, then set values."""

    def __init__(self, app: Hydra, paths: Sequence[str], config_name: str, started: datetime) -> None:
        self.app, self.paths, self.config_name, self.started = app, tuple(paths), config_name, started
        self.options = functools.cache(app.config_loader.get_group_options)
        self._composed = functools.cache(self._compose)
        self._measure_file = functools.cache(self._load_measure)

    def parse(self, overrides: Sequence[str]) -> tuple[Plain, Axes]:
        return parse_overrides(overrides, self.app.config_loader)

    def is_group(self, key: str) -> bool:
        return "." not in key and bool(self.options(key.lstrip("+~").partition("@")[0]))

    def hydra(self, overrides: Sequence[str], values: Mapping[str, Any] | None = None) -> DictConfig:
        """Hydra's own config: the launcher, the sweeper and so on."""
        return self._config(self.for_hydra(values or {}, overrides))[1]

    def folder(
        self, overrides: Sequence[str], multirun: bool = True, values: Mapping[str, Any] | None = None
    ) -> str | None:
        """The folder that overrides or configs name for the rows, as written: `out`, or else Hydra's own."""
        config, hydra = self._config(self.for_hydra(values or {}, overrides))
        out, theirs = as_written(config, "out"), as_written(hydra.sweep if multirun else hydra.run, "dir")
        is_given = out != DEFAULT_OUT or "out" in map(key_of, overrides)
        _check_folder(folder := out if is_given else theirs)
        return str(folder) if is_given or "${out}" not in theirs else None

    def shadowed(self, setting: Setting) -> list[str]:
        """The files of the user's that took the place of ours in a setting."""
        chosen = [(group, getattr(setting, group)) for group in PARTS]
        chosen += [("measure", measure) for measure in setting.measures]
        names = [f"{group}/{part.name}.yaml" for group, part in chosen if not part.is_live]
        names.append(f"labels/{setting.labels}.yaml")
        return [
            name for name in names if self.paths and _differ(Path(self.paths[0], name), OUR_CONFIGS / name)
        ]

    def for_hydra(self, values: Mapping[str, Any], overrides: Sequence[str]) -> list[str]:
        """The overrides that Hydra itself composes: the choices among the values, and the rest as given."""
        live = _live_parts(values)
        groups = sorted(key for key in values if self.is_group(key) and key not in live)
        choices = [
            f"{key}={values[key] if isinstance(values[key], str) else text_of(values[key])}" for key in groups
        ]
        # A live part brings the defaults that its class's config does, such as a sampler.
        choices += [f"{group}={_choice_like(group, part)}" for group, part in live.items()]
        lines = [*choices, *(_may_add(line) for line in overrides if not _is_set_later(line, live))]
        # A score may bring the exact sampler, which has no steps to steer.
        config, hydra = self._config(lines)
        steer = live["steer"].config if "steer" in live else config.steer
        if hydra.runtime.choices["sampler"] == "exact" and steer.get("_target_") != CONDITION:
            return lines if "sampler" in map(key_of, lines) else ["sampler=exponential", *lines]
        return lines

    def setting(self, values: Mapping[str, Any], overrides: Sequence[str] = ()) -> Setting:
        first, *others = self.settings(values, overrides)
        if others:
            raise InputError("A formula in the target needs one target at a time.")
        return first

    def settings(
        self, values: Mapping[str, Any], overrides: Sequence[str] = (), axes: Iterable[str] = ()
    ) -> list[Setting]:
        """One setting, or one for each target if a formula depends on the target.

        Values may be live objects, `measures`, `derive` with its formulas, and additions such as `+key`.
        `axes` names those that the sweep varies, for its record.
        """
        live = _live_parts(values)
        config, hydra = self._config(self.for_hydra({**values, **live}, overrides))
        later = [(line.partition("=")[0], value_of(line)) for line in overrides if _is_set_later(line, live)]
        formulas = _formulas(config, values, overrides)
        given = [*values.items(), *later]
        options = [(key_of(key), value) for key, value in given if key_of(key).startswith("measure.")]

        def finished(draft: Draft) -> Setting:
            resolved = draft.resolved() | {"paths": self.paths}
            _check_folder(resolved["out"])
            chosen = values.get("measures", resolved["measures"])
            resolved["measures"] = self._measures(chosen, options, config)
            resolved.pop("derive", None)
            parts = {group: adjusted(part, group, resolved[group]) for group, part in live.items()}
            point = Point.from_config(resolved, hydra.runtime.choices, parts)
            follows = _followers(draft.written()) | {key_of(key): str(f) for key, f in formulas.items()}
            point._origin = tuple(map(key_of, axes)), tuple(sorted(follows.items()))
            return point

        with Draft(config) as draft:
            for group, part in live.items():
                draft.set(group, part.config)
            for key, value in given:
                if not self.is_group(key) and key_of(key).split(".")[0] not in READ_APART:
                    draft.set(key, value)
            if not formulas:
                return [finished(draft)]
            schedule, settings = Schedule(formulas, draft.written()), []
            for target in draft.targets() if schedule.uses_target else [None]:
                with Draft(config) as point:
                    if target is not None:
                        point.set("a", target)
                    for key in schedule.order:
                        point.set(key, schedule.value(key, point.get))
                    settings.append(finished(point))
            return settings

    def _measures(self, chosen: Any, options: Sequence[tuple[str, Any]], config: DictConfig) -> list[Part]:
        chosen = chosen if isinstance(chosen, list | tuple) else [] if chosen is None else [chosen]
        names = [str(measure) for measure in chosen if not is_live(measure)]
        for key, _ in options:
            if key.split(".")[1] not in names:
                raise InputError(f"{key} is an option of a measure that measures=[...] does not list.")
        return [
            live_measure(measure) if is_live(measure) else self._measure(str(measure), options, config)
            for measure in chosen
        ]

    def _measure(self, name: str, options: Sequence[tuple[str, Any]], config: DictConfig) -> Part:
        node = OmegaConf.create(self._measure_file(name), parent=config, flags={"struct": False})
        for key, value in options:
            if key.startswith(f"measure.{name}."):
                OmegaConf.update(node, key.removeprefix(f"measure.{name}."), value)
        resolved: Any = OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
        recipe = json.dumps(_recipe(OmegaConf.to_container(node), resolved), sort_keys=True)
        return Part(name=name, config=resolved, fingerprint=recipe)

    def _load_measure(self, name: str) -> Any:
        if name not in self.options("measure"):
            raise InputError(
                f"There is no measure called {name}: choose from {', '.join(self.options('measure'))}."
            )
        config = self.app.compose_config(f"measure/{name}", [], RunMode.RUN, from_shell=False)
        return as_written(config, "measure") if "measure" in config else {}

    def _config(self, overrides: Sequence[str]) -> tuple[DictConfig, DictConfig]:
        config, hidden = self._composed(*overrides)
        HydraConfig.instance().cfg = hidden  # what ${hydra:...} reads
        return config, hidden.hydra

    def _compose(self, *overrides: str) -> tuple[DictConfig, Any]:
        for line in overrides:
            if key_of(line) in ("study", "measure"):
                raise InputError(unknown_setting(key_of(line)))
        config = self.app.compose_config(self.config_name, list(overrides), RunMode.RUN, from_shell=False)
        if isinstance(config.get("support"), str):  # a config may name it as a plain setting
            choices = config.hydra.runtime.choices
            choices.support = choices.support if "support" in map(key_of, overrides) else config.support
            chosen = self.app.compose_config(f"support/{choices.support}", [], RunMode.RUN, from_shell=False)
            config.support = as_written(chosen, "support")
        HydraConfig.instance().set_config(config)
        with open_dict(config):
            del config["hydra"]
        return config, HydraConfig.instance().cfg


def _choice_like(group: str, part: Part) -> str:
    """The choice of ours that names a live part's class, or else one that brings no defaults."""
    return _our_choices(group).get(part.config["_target_"], NEUTRAL[group])


@functools.cache
def _our_choices(group: str) -> dict[str, str]:
    configs = {path.stem: read_yaml(path) for path in sorted(OUR_CONFIGS.glob(f"{group}/*.yaml"))}
    return {config.get(group, config).get("_target_"): name for name, config in configs.items()}


def _live_parts(values: Mapping[str, Any]) -> dict[str, Part]:
    return {group: live_part(values[group]) for group in PARTS if is_live(values.get(group))}


def _may_add(line: str) -> str:
    """A part's class decides which options it has, and not its config."""
    return f"++{line.lstrip('+')}" if is_option(key_of(line)) and line[0] != "~" else line


def _is_set_later(line: str, live: Mapping[str, Part]) -> bool:
    """Hydra's config holds neither the measures' options nor a live part's."""
    group, dot, _ = key_of(line).partition(".")
    return "=" in line and bool(dot) and group in ("derive", "measure", *live)


def _check_folder(out: Any) -> None:
    """An unset shell variable, or a stray bracket, would otherwise name one."""
    if out is None or not str(out).strip():
        raise InputError("out is empty: name a folder.")
    if isinstance(out, bool | list | dict):
        raise InputError(f"out={text_of(out)} is not allowed: name one folder.")


def _differ(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.read_bytes() != other.read_bytes()


def _formulas(config: DictConfig, values: Mapping[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """The config's formulas give way to the values, and the values' to the overrides."""
    formulas = flattened(as_written(config, "derive") or {}) if "derive" in config else {}
    typed = {
        key_of(line): value_of(line) if key_of(line).startswith("derive.") else None for line in overrides
    }
    for layer in ({key.lstrip("+"): value for key, value in values.items()}, typed):
        formulas = {key: formula for key, formula in formulas.items() if key.lstrip("+") not in layer}
        formulas |= layer.get("derive") or {}
        formulas |= {key.removeprefix("derive."): v for key, v in layer.items() if key.startswith("derive.")}
    return {key: formula for key, formula in formulas.items() if formula is not None}


def _followers(written: Mapping[str, Any]) -> dict[str, str]:
    """The settings that follow others with no `derive`: by interpolation, or as ν does by default."""
    settings = {key: str(text) for key, text in written.items() if is_setting(key)}
    follows = {key: text for key, text in settings.items() if "${" in text and not key.endswith(".device")}
    return follows | ({"nu": "1/sqrt(D)"} if written.get("nu") is None else {})


def _recipe(written: Any, resolved: Any) -> Any:
    """A measure's options, except that one which follows a setting is the same at every value of it."""
    if isinstance(written, dict):
        return {key: _recipe(value, resolved[key]) for key, value in written.items()}
    follows = re.fullmatch(r"\$\{([\w.]+)\}", str(written))
    if follows and follows[1] != "a" and (is_setting(follows[1]) or follows[1] == "device"):
        return written
    return resolved
