"""Keeps Ctrl-C, SIGTERM and SIGHUP from cutting a clean-up short."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class HeldSignals:
    """Within the block, signals wait. They have their usual effect when it ends."""

    def __init__(self) -> None:
        self._handlers: dict[int, Any] = {}
        self._waiting: list[int] = []
        self._interruptible = False

    def __enter__(self) -> "HeldSignals":
        if threading.current_thread() is threading.main_thread():  # No other may set a handler.
            for number in STOPPING:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # As under nohup, or set outside Python.
                    self._handlers[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in reversed(self._handlers.items()):
            signal.signal(number, handler)
        self._raise_waiting()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """The first signal ends this block with an exception. Later ones wait, so the clean-up runs whole."""
        self._interruptible = True
        try:
            self._raise_waiting()
            yield
        finally:
            self._interruptible = False

    def _raise_waiting(self) -> None:
        waiting = sorted(set(self._waiting), reverse=True)  # SIGTERM first: an exception from SIGINT would lose it.
        self._waiting.clear()
        for number in waiting:
            signal.raise_signal(number)

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if not self._interruptible:
            self._waiting.append(number)
            return
        self._interruptible = False
        handler = self._handlers[number]
        if not callable(handler):  # By default the process ends at once. Now it does so after the clean-up.
            self._waiting.append(number)
            raise SystemExit(128 + number)
        handler(number, frame)
        self._interruptible = True  # The program's own handler chose to go on.
