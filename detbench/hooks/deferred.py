"""Functions whose module is imported on the first call, so that a plugin costs little until it is used."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any


def deferred(target: str) -> Callable[..., Any]:
    """A stand-in for the function that `target` names as "package.module:function". It can be pickled."""
    module, _, function = target.partition(":")
    if not module or not function:
        raise ValueError(f'deferred() takes "package.module:function", but got {target!r}.')
    return partial(_import_and_call, module, function)


def _import_and_call(module: str, function: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(import_module(module), function)(*args, **kwargs)
