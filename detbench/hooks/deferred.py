"""Imports that wait until something is used, so that a run pays only for what it needs."""

from collections.abc import Callable, Collection, Mapping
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


def names_on_use(holder: str, names_by_module: Mapping[str, Collection[str]]) -> Callable[[str], Any]:
    """The `__getattr__` of the module `holder`, which offers these names of detbench's modules."""

    def attribute(name: str) -> Any:
        for module, names in names_by_module.items():
            if name in names:
                return getattr(import_module(f"detbench.{module}"), name)
        raise AttributeError(f"module {holder!r} has no attribute {name!r}")

    return attribute
