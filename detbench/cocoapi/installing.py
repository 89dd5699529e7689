"""Serves code that imports pycocotools or faster-coco-eval by name."""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

from detbench.api.misread import Checks, valid_checks
from detbench.cocoapi.coco import COCO
from detbench.cocoapi.cocoeval import COCOeval
from detbench.cocoapi.faster import COCOeval_faster


def install(*, checks: Checks = True, faster_coco_eval: bool = True) -> None:
    """From now on, importing `COCO` or `COCOeval` from pycocotools gives detbench's, in this process.

    So does importing `COCO` or `COCOeval_faster` from `faster_coco_eval`, unless that is turned off.
    `checks` becomes the default of every `COCOeval`.
    """
    COCOeval.checks = valid_checks(checks)
    _stand_in("pycocotools.coco", COCO=COCO)
    _stand_in("pycocotools.cocoeval", COCOeval=COCOeval)
    if faster_coco_eval:
        _stand_in("faster_coco_eval", COCO=COCO, COCOeval_faster=COCOeval_faster)


def _stand_in(name: str, **classes: type) -> None:
    """The real module is copied rather than changed, so that its own classes go on using each other."""
    module = module_from_spec(ModuleSpec(name, None))
    with suppress(ImportError):
        vars(module).update(vars(import_module(name)))
    vars(module).update(classes)
    sys.modules[name] = module
    package, _, attribute = name.rpartition(".")
    if package:
        setattr(sys.modules[package], attribute, module)
