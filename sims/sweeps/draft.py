"""Setting values in a composed config, for a while."""

from contextlib import ExitStack
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from rcgdm.errors import InputError
from sims.lab.settings import unknown_setting
from sims.schema import is_option
from sims.sweeps.hydra_internals import as_written
from sims.sweeps.live import describe, is_live


class Draft(ExitStack):
    """Changes to a config, which are undone at the end so that the config can be used again."""

    def __init__(self, config: DictConfig) -> None:
        super().__init__()
        self.config = config

    def get(self, key: str) -> Any:
        return OmegaConf.select(self.config, key)

    def set(self, key: str, value: Any) -> None:
        """A part's option may be new, since its class decides which it has. So may a key with a +."""
        name = key.lstrip("+")
        if is_live(value):
            raise InputError(
                f"{name} cannot be {describe(value)}: only a part or a measure may be an object."
            )
        parents, _, leaf = name.rpartition(".")
        node = self.get(parents) if parents else self.config
        if is_option(parents) and not isinstance(node, DictConfig):  # the label of an object, or nothing
            self.set(parents, {} if node is None else {"_target_": node})
            node = self.get(parents)
        if not isinstance(node, DictConfig):
            raise InputError(unknown_setting(name))
        if leaf in node.keys():  # noqa: SIM118, as `in node` would resolve the value
            self.callback(_put, node, leaf, old := as_written(node, leaf))
            if parents and isinstance(old, dict) and isinstance(value, dict):
                value = OmegaConf.merge(old, value)
        elif key.startswith("+") or is_option(name):
            self.callback(_remove, node, leaf)
        else:
            raise InputError(unknown_setting(name))
        _put(node, leaf, value)

    def targets(self) -> list[Any]:
        targets = self.resolved()["a"]
        return targets if isinstance(targets, list) else [targets]

    def resolved(self) -> Any:
        return OmegaConf.to_container(self.config, resolve=True, throw_on_missing=True)

    def written(self) -> dict[str, Any]:
        """Every value by its dotted name, with interpolations left as they are."""
        return flattened(OmegaConf.to_container(self.config))


def _put(node: DictConfig, key: str, value: Any) -> None:
    with open_dict(node):
        node[key] = value


def _remove(node: DictConfig, key: str) -> None:
    with open_dict(node):
        node.pop(key, None)


def flattened(config: Any, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
