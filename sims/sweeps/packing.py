"""Jobs as bytes for a worker. A live object travels with its code, whatever the worker would import."""

import functools
import io
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import cloudpickle

from rcgdm.errors import InputError
from sims.sweeps.execute import CannotRun
from sims.sweeps.fingerprint import CACHED
from sims.sweeps.plan import Job


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """A function under `functools.cache` would be sent by name, which a worker may not know."""
        if type(obj) is CACHED:
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        return super().reducer_override(obj)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def packed(tasks: Sequence[Sequence[Job]]) -> list[bytes]:
    names = {name for task in tasks for job in task for part in job.live_parts for name in part.in_memory}
    with ExitStack() as stack:
        for name in (names & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return [_packed(task) for task in tasks]


def _packed(task: Sequence[Job]) -> bytes:
    try:
        _Pickler(content := io.BytesIO()).dump(task)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"A live object cannot be sent to the launcher's workers: {error}.") from None
    return content.getvalue()


def unpacked(content: bytes) -> list[Job]:
    try:
        return pickle.loads(content)
    except (AttributeError, ImportError) as error:
        raise CannotRun(f"a worker lacks something that a live object needs: {error}") from None
