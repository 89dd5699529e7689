"""`detbench run` on a real scheduler and worker processes, all on the loopback interface."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from test_cluster import PROTOCOLS, street

import detbench
from detbench.api.config import ClusterOptions
from detbench.cluster import shuffle
from detbench_formats.parquet import schema

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
connection = pytest.importorskip("detbench.cluster.connection")
# Dask leaves the closing of some sockets and event loops to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")

FATAL_PLUGIN = """
import dataclasses, os, pathlib
from detbench.plugin import hookimpl
from detbench_metrics.protocols import coco

(COCO,) = coco.provide_metrics()

def task(pair, options):
    if 35 in pair.truth.images.ids and len(pair.truth):  # A late share, on a worker.
        try:
            pathlib.Path(__file__).with_name("killed").mkdir()
        except FileExistsError:
            pass
        else:
            os._exit(9)
    return COCO.stages.task(pair, options)

@hookimpl
def provide_metrics():
    return [dataclasses.replace(COCO, name="fatal", stages=dataclasses.replace(COCO.stages, task=task))]
"""


@pytest.fixture(autouse=True)
def data(files, monkeypatch):
    monkeypatch.setattr(schema, "PART_ROWS", 80)
    monkeypatch.setattr("detbench.cluster.survey.BATCH_ROWS", 80)
    monkeypatch.setattr(shuffle, "SHARE_ROWS", 100)
    for dataset, path in zip(street(), ("truth", "detections"), strict=True):
        detbench.save(dataset, path, format="parquet")
    config = {"ground_truth": "truth", "detections": "detections", "metrics": PROTOCOLS, "cluster": "local"}
    files({"config.yaml": config, "fatal.py": FATAL_PLUGIN})


@pytest.fixture(scope="module")
def scheduler():
    """Has no workers of its own."""
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, silence_logs=50, **places) as cluster:
        yield cluster


@contextmanager
def worker_processes(scheduler, count, **environment):
    """They run in another folder than the client, and nothing restarts them."""
    Path("elsewhere").mkdir()
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--nthreads=1"]
    command += ["--host=127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    settings = {"cwd": "elsewhere", "env": os.environ | environment, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen(command, **settings) for _ in range(count)]
    try:
        with distributed.Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)
            yield processes
            client.retire_workers(list(client.nthreads()))
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_worker_dies_mid_run(cli, scheduler):
    run = ["run", "config.yaml", "--json=-", "--set=plugins=fatal.py", "-mvoc07", "-mvoc12", "-mfatal", "-mcoco"]
    with worker_processes(scheduler, 2) as processes:
        outcome = cli(*run, f"--set=cluster.address={scheduler.scheduler_address}")
        assert {process.poll() for process in processes} == {9, None}
    assert outcome.status == 0, outcome.err
    assert outcome.json["metrics"] == cli(*run, "--set=cluster=false").json["metrics"]


def test_a_worker_with_another_release(cli, scheduler, files):
    folder = files({"other/detbench-0.0.1.dist-info/METADATA": "Name: detbench\nVersion: 0.0.1\n"})
    with worker_processes(scheduler, 1, PYTHONPATH=str(folder / "other")):
        outcome = cli("run", "config.yaml", f"--set=cluster.address={scheduler.scheduler_address}")
    assert outcome.err.startswith("error [cluster-failed]: cluster: the worker tcp://127.0.0.1")
    assert "has detbench 0.0.1. Install" in outcome.err


def test_a_scheduler_without_workers(cli, scheduler, monkeypatch):
    monkeypatch.setattr(connection, "WORKERLESS_SECONDS", 0.1)
    outcome = cli("run", "config.yaml", f"--set=cluster.address={scheduler.scheduler_address}")
    assert "the scheduler has had no worker" in outcome.err


def test_a_lost_scheduler(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 3)
    with (
        connection.local_cluster(ClusterOptions(workers=1)) as cluster,
        connection.connected(ClusterOptions(address=cluster.scheduler_address)) as workers,
    ):
        waiting = workers.client.submit(abs, 1, workers=["no such worker"])
        cluster.close()
        for step in (lambda: workers.fetch(waiting), lambda: workers.fetch(workers.hold(1))):
            with pytest.raises(detbench.InputError, match="connection to the scheduler was lost"):
                step()


@pytest.mark.parametrize("scheme", ["tcp", "tls", "http"])
def test_no_scheduler(cli, monkeypatch, scheme):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    monkeypatch.delattr(distributed, "Client")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        outcome = cli("run", "config.yaml", f"--set=cluster.address={scheme}://127.0.0.1:{unanswered.getsockname()[1]}")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "no Dask scheduler can be reached" in outcome.err


def test_a_local_cluster_listens_on_loopback_only_and_has_no_dashboard():
    client = psutil.Process()
    with connection.local_cluster(ClusterOptions(workers=1)) as cluster:
        ports = [port for process in [client, *client.children(recursive=True)] for port in process.net_connections()]
        (worker,) = cluster.scheduler.workers
        with distributed.Client(cluster, set_as_default=False) as dask_client:
            assert dask_client.run(lambda: "distributed.dashboard.worker" in sys.modules) == {worker: False}
    listening = [port.laddr.ip for port in ports if port.status == psutil.CONN_LISTEN]
    assert len(listening) >= 3
    assert set(listening) == {"127.0.0.1"}


def test_an_error_on_a_local_worker_is_one_line():
    part = Path("detections/part-00001.parquet")
    part.write_bytes(part.read_bytes()[:30] + bytes(100) + part.read_bytes()[130:])
    command = [sys.executable, "-m", "detbench", "run", "config.yaml", "--set=cluster={workers: 1, memory: 1GB}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 2), done.stderr
    assert done.stderr.splitlines()[1].startswith(f"error [bad-file]: {part.absolute()}: cannot be read as Parquet")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run -m errors", "errors cannot run on a cluster"),
        ("run --set detections=detections.json", "the format coco cannot be read in parts"),
        ("crosscheck", "[not-on-cluster]"),
        ("compare --against detections", "[not-on-cluster]"),
        ("run --set cluster=yes-please", "cluster: expected local"),
        ("run --set cluster.worker=2", "Did you mean 'workers'?"),
        ("run --set cluster.workers=0", "cluster.workers: expected integer"),
        ("run --set cluster.memory=2B", "cluster.memory: expected a size of at least"),
        ("run --set cluster.workers=2 --set cluster.address=tcp://127.0.0.1:0", "are for a local cluster"),
    ],
)
def test_refusals_come_before_any_cluster(cli, words, message, monkeypatch):
    monkeypatch.delattr(distributed, "Client")
    detbench.save(detbench.load("detections"), "detections.json", format="coco")
    command, *rest = words.split()
    outcome = cli(command, "config.yaml", *rest)
    assert outcome.status == 2
    assert message in outcome.err


def test_the_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[missing-extra]: cluster" in cli("run", "config.yaml").err
