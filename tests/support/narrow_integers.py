"""Imitates NumPy 1.26 on Windows, whose default integer has 32 bits, inside detbench and its plugins."""

import importlib
import pkgutil
import sys

import numpy as np

PACKAGES = ("detbench", "detbench_formats", "detbench_metrics", "detbench_reports")
USE_DEFAULT_INTEGER = {"arange", "array", "asarray", "full", "cumsum", "sum", "select", "repeat", "tile", "concatenate"}
INT32 = np.iinfo(np.int32)


def holds_int64(value):
    if isinstance(value, list | tuple):
        return any(map(holds_int64, value))
    return isinstance(value, np.ndarray | np.generic) and value.dtype == np.int64


class NarrowNumPy:
    def __getattr__(self, name):
        function = getattr(np, name)
        if name not in USE_DEFAULT_INTEGER:
            return function

        def narrowed(*args, **kwargs):
            result = function(*args, **kwargs)
            is_stated = {"dtype", "out"} & set(kwargs) or any(arg is np.int64 for arg in args)
            data = args[:1] if name in ("repeat", "tile") else args
            if result.dtype != np.int64 or is_stated or holds_int64(data):
                return result
            fits = INT32.min <= result.min(initial=0) <= result.max(initial=0) <= INT32.max
            return result.astype(np.int32) if fits or name in ("cumsum", "sum") else result  # Sums wrap around.

        return narrowed


def use_narrow_integers(monkeypatch):
    for package in map(importlib.import_module, PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not any(optional in module.name for optional in ("cluster", "parquet", "html", "__main__", "helper")):
                importlib.import_module(module.name)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in PACKAGES and vars(module).get("np") is np:
            monkeypatch.setattr(module, "np", NarrowNumPy())
