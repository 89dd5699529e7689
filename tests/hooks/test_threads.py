import threading

import pytest

from detbench.base.threads import map_in_threads


def thread_of(item):
    return threading.get_ident()


def test_one_cpu_means_no_other_thread(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "1")
    assert set(map_in_threads(thread_of, range(5))) == {threading.get_ident()}


def test_nested_work_starts_no_further_threads_and_keeps_its_order(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "3")
    answers = map_in_threads(lambda outer: map_in_threads(lambda inner: (inner, thread_of(inner)), range(50)), range(4))
    assert [[inner for inner, _ in answer] for answer in answers] == [list(range(50))] * 4
    assert len({thread for answer in answers for _, thread in answer}) <= 3


def test_an_idle_worker_helps_with_nested_work(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    both = threading.Barrier(2, timeout=30)
    answers = map_in_threads(lambda count: map_in_threads(lambda item: both.wait(), range(count)), [2, 0])
    assert sorted(answers[0]) == [0, 1]


def test_nested_work_gives_the_error_of_its_first_failing_item(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    with pytest.raises(ValueError, match="first"):
        map_in_threads(lambda words: map_in_threads(int, words), [["1", "first", "2", "second"], []])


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


def test_nested_work_stops_at_an_error(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    has_failed = threading.Event()
    begun = []

    def outer(number):
        if number:
            return has_failed.wait(30)  # It keeps the other worker busy.
        try:
            return map_in_threads(lambda item: begun.append(item) or 1 / item, range(100))
        finally:
            has_failed.set()

    with pytest.raises(ZeroDivisionError):
        map_in_threads(outer, range(2))
    assert begun == [0]
