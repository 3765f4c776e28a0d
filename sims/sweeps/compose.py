"""From Hydra overrides to checked settings, for a whole grid, before anything runs."""

import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import ConfigAttributeError, OmegaConfBaseException

from rcgdm.errors import InputError
from sims.lab.settings import PARTS, Setting

GROUPS = (*PARTS, "labels")
MAX_SETTINGS = 100_000


def user_paths(config_dir: str | None) -> tuple[str, ...]:
    """Makes the modules in a user's config folder, or in the working folder, importable."""
    if config_dir is None:
        return ()
    if not Path(config_dir).is_dir():
        raise InputError(f"--config-dir {config_dir} is not a folder.")
    paths = (str(Path(config_dir).resolve()), str(Path.cwd()))
    sys.path += [path for path in paths if path not in sys.path]
    return paths


def grid(axes: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    if math.prod(map(len, axes.values())) > MAX_SETTINGS:
        raise InputError(f"A sweep is limited to {MAX_SETTINGS:,} settings.")
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


class Composer:
    """Hydra is slow to compose a config. So compose once for each choice of groups, then set values."""

    def __init__(self, paths: Sequence[str], config_name: str) -> None:
        self.search = [
            f"hydra.searchpath=[{QuotedString(f'file://{p}', Quote.single).with_quotes()}]" for p in paths[:1]
        ]
        self.config_name = config_name
        self._composed: dict[tuple[str, ...], tuple[DictConfig, DictConfig]] = {}

    def parse(self, overrides: Sequence[str]) -> tuple[dict[str, str], dict[str, list[Any]]]:
        """The plain overrides, as typed, and the values of the sweeps. Both are by key."""
        plain, axes = {}, {}
        for override in OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides(
            list(overrides)
        ):
            if override.is_interval_sweep():
                raise InputError(f"{override.input_line} is not a grid: list the values, or use range().")
            if override.is_sweep_override():
                values = itertools.islice(override.sweep_iterator(), MAX_SETTINGS + 1)
                axes[override.get_key_element()] = [
                    v.text if isinstance(v, QuotedString) else v for v in values
                ]
                if not axes[override.get_key_element()]:
                    raise InputError(f"{override.input_line} has no values.")
            else:
                plain[override.key_or_group] = cast(str, override.input_line)
        return plain, axes

    def hydra(self, overrides: Sequence[str]) -> DictConfig:
        """Hydra's own config: the launcher, the sweeper and so on."""
        return self._compose(tuple(overrides))[1]

    def setting(self, values: Mapping[str, Any], overrides: Sequence[str] = ()) -> Setting:
        by_hydra = {key: value for key, value in values.items() if key in GROUPS or key.startswith("+")}
        config, hydra = self._compose((*(f"{k}={v}" for k, v in sorted(by_hydra.items())), *overrides))
        before = {}
        try:
            for key in (key for key in values if key not in by_hydra):
                *parents, leaf = key.split(".")
                node = OmegaConf.select(config, ".".join(parents))
                if not isinstance(node, DictConfig) or leaf not in node.keys():  # noqa: SIM118
                    raise InputError(f"There is no setting called {key}.")
                before[key] = node._get_node(leaf)._value()  # type: ignore[union-attr]
                node[leaf] = values[key]
            return Setting.from_config(resolved(config), hydra.runtime.choices)
        finally:
            for key, value in before.items():
                OmegaConf.update(config, key, value, merge=False)

    def _compose(self, overrides: tuple[str, ...]) -> tuple[DictConfig, DictConfig]:
        if overrides not in self._composed:
            config = compose(self.config_name, [*self.search, *overrides], return_hydra_config=True)
            with open_dict(config):
                self._composed[overrides] = config, config.pop("hydra")
        return self._composed[overrides]


def resolved(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


@contextmanager
def composer(paths: Sequence[str] = (), config_name: str = "config") -> Iterator[Composer]:
    """A `Composer`, with Hydra's complaints turned into one sentence each."""
    try:
        with initialize_config_module("sims.conf", version_base="1.3"):
            yield Composer(paths, config_name)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_sentence(error)) from None


def _sentence(error: Exception) -> str:
    first = str(error).strip().splitlines()[0].rstrip(".")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"There is no {group} called {name}: choose from {', '.join(error.options)}."
    if isinstance(error, ConfigCompositionException) and isinstance(error.__cause__, ConfigAttributeError):
        return f"There is no setting called {error.__cause__.full_key}."
    if override := getattr(error, "override", None):
        return f"Cannot read the override {override!r}: write key=value."
    return " ".join(str(error).split()) + "." if isinstance(error, yaml.YAMLError) else f"{first}."
