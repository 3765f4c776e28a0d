"""Every use of the private names of Hydra and OmegaConf, so that an upgrade has one file to check.

Hydra's public entry points read `sys.argv`, end the process on an error, and cannot be given a folder of
configs beside the package's own. The object behind them has none of these limits.
"""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.grammar.grammar_functions import sort
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, RangeSweep
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.version import VersionBase, setbase
from omegaconf import DictConfig, OmegaConf
from omegaconf.basecontainer import BaseContainer

from sims.lab.settings import Setting
from sims.schema import PARTS

__all__ = ["Hydra", "application", "as_written", "own_state", "parser"]

CONFIGS = "pkg://sims.conf"
STATE = (GlobalHydra, HydraConfig, JobRuntime, VersionBase)


class UserFolder(FileConfigSource):
    """A folder of configs in which a subfolder that is named like a setting, such as out/, is no group."""

    @staticmethod
    def scheme() -> str:
        return "folder"

    def is_group(self, config_path: str) -> bool:
        is_setting = config_path in Setting.model_fields and config_path not in (*PARTS, "labels")
        return not is_setting and super().is_group(config_path)


@contextmanager
def own_state() -> Iterator[None]:
    """Sets aside the global state of a caller who uses Hydra too, and puts it back."""
    theirs = {kind: Singleton._instances.pop(kind) for kind in STATE if kind in Singleton._instances}
    registries, resolvers = dict(Singleton._instances), dict(BaseContainer._resolvers)
    setbase("1.3")
    try:
        yield
    finally:
        added = {kind: value for kind, value in Singleton._instances.items() if kind not in STATE}
        Singleton._instances = added | registries | theirs
        BaseContainer._resolvers = BaseContainer._resolvers | resolvers


@contextmanager
def application(config_dir: str | None, started: datetime) -> Iterator[Hydra]:
    """Hydra, with a user's configs ahead of ours. `${now:...}` is one moment throughout a command."""
    with own_state():
        search = create_config_search_path(CONFIGS)
        if config_dir:
            SourcesRegistry.instance().register(UserFolder)
            search.prepend("command-line", f"folder://{config_dir}", SearchPathQuery(provider="main"))
        app = Hydra.create_main_hydra2("rcgdm", search)
        OmegaConf.register_new_resolver("now", lambda pattern: started.strftime(pattern), replace=True)
        yield app


def parser(loader: Any, most: int) -> OverridesParser:
    """Hydra turns a range round by swapping its ends, which can change its values. So this lists them."""

    def listed(value: Any) -> Any:
        is_range = isinstance(value, RangeSweep)
        return ChoiceSweep(list=list(itertools.islice(value.range(), most))) if is_range else value

    made = OverridesParser.create(loader)
    made.functions.functions["sort"] = lambda *values, **named: sort(
        *map(listed, values), **{name: listed(value) for name, value in named.items()}
    )
    return made


def as_written(node: DictConfig, key: str) -> Any:
    """One value, with its interpolations left as they are."""
    child: Any = node._get_node(key)
    return OmegaConf.to_container(child) if OmegaConf.is_config(child) else child._value()
