"""pycocotools' own classes. They are loaded from its files, since `cocoapi.install` changes what an import gives."""

from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from types import ModuleType

import pycocotools


def _load(name: str) -> ModuleType:
    spec = PathFinder.find_spec(name, pycocotools.__path__)
    if spec is None or spec.loader is None:
        raise ImportError(f"No module named {name!r}")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


COCO = _load("pycocotools.coco").COCO
COCOeval = _load("pycocotools.cocoeval").COCOeval
