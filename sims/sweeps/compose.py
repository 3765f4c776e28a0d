"""From Hydra overrides to checked settings, for a whole grid, before anything runs."""

import functools
import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import yaml
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import ConfigAttributeError, OmegaConfBaseException

from rcgdm.errors import InputError
from sims.lab.settings import Setting

CONFIGS = "pkg://sims.conf"
PLACEMENT = ("out", "device", "threads")  # where work runs, and not what it is
EXTRAS = ("joblib", "submitit", "ray")
MAX_SETTINGS = 100_000

Plain = dict[str, str]  # overrides with one value, as typed, by key
Axes = dict[str, list[Any]]  # the values of the overrides that sweep, by key


def user_paths(config_dir: str | None) -> tuple[str, ...]:
    """Makes the modules in a user's config folder, and then in the working folder, importable."""
    if config_dir is None:
        return ()
    if not Path(config_dir).is_dir():
        raise InputError(f"--config-dir {config_dir} is not a folder.")
    paths = (str(Path(config_dir).resolve()), str(Path.cwd()))
    make_importable(paths)
    return paths


def make_importable(paths: Sequence[str]) -> None:
    sys.path += [path for path in paths if path not in sys.path]


def grid(axes: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    if math.prod(map(len, axes.values())) > MAX_SETTINGS:
        raise InputError(f"A sweep is limited to {MAX_SETTINGS:,} settings.")
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def is_for_hydra(key: str) -> bool:
    return key.lstrip("+~").startswith(("hydra.", "hydra/"))


class Composer:
    """Hydra is slow to compose a config. So compose once for each choice of groups, then set values."""

    def __init__(self, paths: Sequence[str], config_name: str) -> None:
        self.paths, self.config_name = tuple(paths), config_name
        # Hydra's compose API has no --config-dir, so build the search path as its command line does.
        search = create_config_search_path(CONFIGS)
        for path in paths[:1]:
            search.prepend("command-line", f"file://{path}", SearchPathQuery(provider="schema"))
        setbase("1.3")
        self._app = Hydra.create_main_hydra2("rcgdm", search)
        self._composed = functools.cache(self._compose)
        self._is_group = functools.cache(lambda key: bool(self._app.config_loader.get_group_options(key)))

    def parse(self, overrides: Sequence[str]) -> tuple[Plain, Axes]:
        """As in Hydra, the last override of a key wins."""
        parsed = OverridesParser.create(self._app.config_loader).parse_overrides(list(overrides))
        plain, axes = {}, {}
        for key, override in {override.key_or_group: override for override in parsed}.items():
            line = cast(str, override.input_line)
            if key == "out" and override.value() == "":  # as from an unset shell variable
                raise InputError("out is empty: name a folder.")
            if not override.is_sweep_override():
                plain[key] = line
                continue
            if key in PLACEMENT or is_for_hydra(key):
                raise InputError(f"{key} cannot be swept: give it one value.")
            if override.is_interval_sweep():
                raise InputError(f"{line} is not a grid: list the values, or use range().")
            values = list(itertools.islice(override.sweep_iterator(), MAX_SETTINGS + 1))
            if not values:
                raise InputError(f"{line} has no values.")
            axes[override.get_key_element()] = [v.text if isinstance(v, QuotedString) else v for v in values]
        return plain, axes

    def choices(self, values: Mapping[str, Any]) -> dict[str, str]:
        """The values that change a config's shape, such as a group's choice, as overrides."""
        shaping = sorted(key for key in values if key.startswith("+") or self._is_group(key))
        return {key: f"{key}={values[key]}" for key in shaping}

    def hydra(self, overrides: Sequence[str]) -> DictConfig:
        """Hydra's own config: the launcher, the sweeper and so on."""
        return self._composed(*overrides)[1]

    def setting(self, values: Mapping[str, Any], overrides: Sequence[str] = ()) -> Setting:
        choices = self.choices(values)
        config, hydra = self._composed(*choices.values(), *overrides)
        before = {}
        try:
            for key in (key for key in values if key not in choices):
                parents, _, leaf = key.rpartition(".")
                node = OmegaConf.select(config, parents)
                if not isinstance(node, DictConfig) or leaf not in node.keys():  # noqa: SIM118
                    raise InputError(f"There is no setting called {key}.")
                before[key] = node._get_node(leaf)._value()  # type: ignore[union-attr]
                node[leaf] = values[key]
            resolved = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
            return Setting.from_config(cast(dict[str, Any], resolved), hydra.runtime.choices)
        finally:
            for key, value in before.items():
                OmegaConf.update(config, key, value, merge=False)

    def _compose(self, *overrides: str) -> tuple[DictConfig, DictConfig]:
        config = self._app.compose_config(self.config_name, list(overrides), RunMode.RUN, from_shell=False)
        with open_dict(config):
            return config, config.pop("hydra")


@contextmanager
def composer(paths: Sequence[str] = (), config_name: str = "config") -> Iterator[Composer]:
    with complaints():
        yield Composer(paths, config_name)


@contextmanager
def complaints() -> Iterator[None]:
    """Turns what Hydra says of a bad config into one sentence."""
    try:
        yield
    except InputError:
        raise
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(_sentence(error)) from None
    finally:
        GlobalHydra.instance().clear()


def _sentence(error: Exception) -> str:
    if isinstance(error, MissingConfigException):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group == "hydra/launcher" and (extra := name.partition("_")[0]) in EXTRAS:
            return f"There is no launcher called {name}: is rcgdm installed with its [{extra}] extra?"
        options = f": choose from {', '.join(error.options)}" if error.options else ""
        return f"There is no {group or 'config'} called {name}{options}."
    if isinstance(error, ConfigCompositionException) and isinstance(error.__cause__, ConfigAttributeError):
        return f"There is no setting called {error.__cause__.full_key}."
    if override := getattr(error, "override", None):
        return f"Cannot read the override {override!r}: write key=value, and quote a value with symbols."
    text = str(error).strip() or type(error).__name__
    if isinstance(error, yaml.YAMLError):
        return " ".join(text.split()) + "."
    cause = (
        f": {str(error.__cause__).splitlines()[0]}"
        if isinstance(error.__cause__, OmegaConfBaseException)
        else ""
    )
    return f"{text.splitlines()[0].rstrip('.')}{cause}."
