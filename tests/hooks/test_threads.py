import threading

import pytest

from detbench.base.threads import map_in_threads


def thread_of(item):
    return threading.get_ident()


def test_one_cpu_means_no_other_thread(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "1")
    assert set(map_in_threads(thread_of, range(5))) == {threading.get_ident()}


def test_work_inside_a_worker_stays_there(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "4")
    assert all(map_in_threads(lambda item: set(map_in_threads(thread_of, range(5))) == {thread_of(item)}, range(4)))


def test_the_first_failing_item_gives_the_error_even_if_it_fails_last(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    second_has_failed = threading.Event()
    thread_count = threading.active_count()

    def fail(item):
        if item == 0:
            second_has_failed.wait(30)
        second_has_failed.set()
        raise ValueError(item)

    with pytest.raises(ValueError, match="0"):
        map_in_threads(fail, range(2))
    assert threading.active_count() == thread_count
