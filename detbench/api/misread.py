"""The `checks` setting of `Evaluator` and `COCOeval`, which can warn where other calls raise."""

from typing import Literal

from detbench.base.errors import InputError
from detbench.base.wording import unknown

Checks = bool | Literal["warn"]


class MisreadWarning(UserWarning):
    """An evaluator's input looks misread, so its figures are probably wrong."""


def valid_checks(checks: Checks) -> Checks:
    if checks not in (True, False, "warn"):
        raise InputError(unknown("value of `checks`", checks, ["True", "False", "warn"]), code="bad-setting")
    return checks
