"""Starts or reaches a Dask cluster."""

import asyncio
import logging
import os
import signal
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from multiprocessing import resource_tracker
from tempfile import TemporaryDirectory
from typing import Any

import dask.config
import distributed
from dask.utils import parse_bytes
from distributed.comm.core import CommClosedError, connect

from detbench.api.config import ClusterOptions
from detbench.base.cpus import SETTING, usable_cpus
from detbench.base.errors import InputError
from detbench.base.signals import HeldSignals
from detbench.base.wording import quoted
from detbench.cluster.workers import Held, Workers
from detbench.hooks.source import Progress

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60
LEAST_MEMORY = "500MB"
LOST = ("the connection to the scheduler was lost.", "Check its log, and run again.")
LOCAL_SETTINGS = {
    # A step's own arrays cannot be spilled, so held values go to disk earlier than by default.
    "distributed.worker.memory.target": 0.3,
    "distributed.worker.memory.spill": 0.55,
    # With Dask's value, glibc maps every array afresh from the system, and each page of it then costs a fault.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,  # It serves only the dashboard.
}


class DaskWorkers(Workers):
    def __init__(self, client: Any, progress: Progress | None) -> None:
        self.client = client
        self.progress = progress

    def submit(self, step: Callable[..., object], *arguments: object) -> Held:
        with warnings.catch_warnings(), self._reported():
            # Dask's advice is to scatter catalogs, but what is scattered dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(step, *arguments, pure=False)

    def fetch(self, held: Held) -> Any:
        with self._reported():
            while not held.done():
                try:
                    return held.result(timeout=WORKERLESS_SECONDS)
                except distributed.TimeoutError:
                    self.require_a_worker()
            return held.result()

    def count(self) -> int:
        with self._reported():
            return sum(self.client.nthreads().values())

    def require_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
        except distributed.TimeoutError as error:
            raise _failed(
                f"the scheduler has had no worker for {WORKERLESS_SECONDS} seconds.", "Start some."
            ) from error

    def require_this_release(self) -> None:
        """The scheduler needs detbench too, since it unpacks the steps."""
        release = version("detbench")
        with self._reported():
            by_worker = self.client.run(version, "detbench", on_error="return")
            installed = {f"the worker {name}": answer for name, answer in by_worker.items()}
            try:
                installed["the scheduler"] = self.client.run_on_scheduler(version, "detbench")
            except ImportError as error:
                installed["the scheduler"] = error
        for process, answer in installed.items():
            if answer != release:
                cause = f"{process} has detbench {answer}." if isinstance(answer, str) else f"{process} lacks detbench."
                raise _failed(cause, f"Install 'detbench[cluster]=={release}' on the scheduler and every worker.")

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker as error:
            raise _failed(
                "one step ended every worker that tried it, most likely for want of memory.", "Give each more."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise _failed(*LOST) from error
        except Exception as error:
            if self.client.status != "running":  # What a closed client raises differs between releases.
                raise _failed(*LOST) from error
            raise


@contextmanager
def connected(options: ClusterOptions, progress: Progress | None = None) -> Iterator[DaskWorkers]:
    # Dask, stopped while it starts or closes, prints tracebacks and leaves processes and folders behind.
    with HeldSignals() as signals, ExitStack() as stack:
        address = options.address or stack.enter_context(local_cluster(options)).scheduler_address
        try:
            with signals.interruptible():
                asyncio.run(_knock(address))  # A client that fails to start hangs when it is collected.
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError) as error:
            raise _failed(
                f"no Dask scheduler can be reached at {quoted(address)} ({str(error).rstrip('.')}).",
                "Check `cluster.address`, and that `dask scheduler` runs there.",
                setting="cluster.address",
            ) from error
        workers = DaskWorkers(stack.enter_context(client), progress)
        with signals.interruptible():
            workers.require_a_worker()
            workers.require_this_release()
            yield workers


async def _knock(address: str) -> None:
    security = distributed.Security()  # type: ignore[no-untyped-call]
    comm = await connect(address, CONNECT_SECONDS, **security.get_connection_args("client"))  # type: ignore[no-untyped-call]
    await comm.close()


class _NannyWithoutDashboard(distributed.Nanny):
    """`LocalCluster` has each worker that is given an address import bokeh, and serve a dashboard there."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"dashboard": False})


@contextmanager
def local_cluster(options: ClusterOptions) -> Iterator[Any]:
    """Worker processes on this machine. Every port is on the loopback interface."""
    worker_count = options.workers or usable_cpus()
    scratch_parent = dask.config.get("temporary-directory", None)
    if scratch_parent:
        os.makedirs(scratch_parent, exist_ok=True)
    with (
        TemporaryDirectory(prefix="detbench-", dir=scratch_parent, ignore_cleanup_errors=True) as scratch,
        dask.config.set({**LOCAL_SETTINGS, "temporary-directory": scratch}),
        _ctrl_c_blocked() as unblock,
        distributed.LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=worker_count,
            worker_class=_NannyWithoutDashboard,
            threads_per_worker=1,
            env={SETTING: max(usable_cpus() // worker_count, 1)},  # Else each would start threads for all the CPUs.
            memory_limit=_memory_limit(options.memory),
            host=LOOPBACK,
            # Even without a dashboard each process serves its health over HTTP, in some releases on every interface.
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,  # An error in a step reaches the user through its result.
        ) as cluster,
    ):
        unblock()
        yield cluster


@contextmanager
def _ctrl_c_blocked() -> Iterator[Callable[[], None]]:
    """A terminal sends Ctrl-C to the workers too, but only this process should act on it.

    Threads and processes that start before the yielded function is called inherit the block, and keep it.
    """
    with ExitStack() as stack:
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # Starting it later would lift the block.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield stack.close


def _memory_limit(size: str | None) -> int | str:
    if size is None:
        return "auto"
    try:
        limit = parse_bytes(size)
    except (ValueError, OverflowError):
        limit = 0
    if limit < parse_bytes(LEAST_MEMORY):
        cause = f"expected a size of at least {LEAST_MEMORY}, such as 2GB, got {quoted(size)}."
        raise InputError(cause, code="bad-setting", place="cluster.memory", setting="cluster.memory")
    return limit


def _failed(cause: str, remedy: str, setting: str = "") -> InputError:
    return InputError(cause, code="cluster-failed", place="cluster", remedy=remedy, setting=setting)
