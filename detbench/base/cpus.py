"""How many CPUs detbench may keep busy."""

import os
from contextlib import suppress
from math import ceil

from detbench.base.errors import InputError
from detbench.base.wording import quoted

SETTING = "DETBENCH_CPUS"
CONTAINER_QUOTA = "/sys/fs/cgroup/cpu.max"


def usable_cpus() -> int:
    """`DETBENCH_CPUS` where it is set; else those that the process may run on, within its container's quota."""
    if value := os.environ.get(SETTING, "").strip():
        if not (value.isascii() and value.isdecimal() and 0 < int(value[:9]) <= 1024):
            remedy = "Set it to a number from 1 to 1024; 1 turns parallel work off."
            raise InputError(f"{SETTING} is {quoted(value)}.", "bad-setting", remedy=remedy)
        return int(value)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError), open(CONTAINER_QUOTA, "rb") as file:  # "max 100000" means no quota.
        quota, period = map(int, file.read().split())
        return min(allowed, ceil(quota / period))
    return allowed
