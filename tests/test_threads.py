"""Which threads run a task."""

import threading

from fastmvc._backend.threads import parallel_map, running


def threads_of_a_pair():
    """The threads of two tasks, the first of which gives the second a moment to start beside it."""
    second_started = threading.Event()

    def task(number):
        second_started.set() if number else second_started.wait(0.2)
        return threading.get_ident()

    return set(parallel_map(task, range(2)))


def test_the_threads_of_a_call_are_its_own():
    elsewhere, both = [], threading.Barrier(2)
    with running(2):
        assert sorted(parallel_map(lambda _: both.wait(60), range(2))) == [0, 1]
        other = threading.Thread(target=lambda: elsewhere.append(threads_of_a_pair()))
        other.start()
        other.join()
    assert elsewhere == [{other.ident}]
    assert threads_of_a_pair() == {threading.get_ident()}


def test_a_task_runs_its_own_steps_inline_unless_it_is_nested():
    both = threading.Barrier(2)

    def meet(number):
        return parallel_map(lambda _: both.wait(60), range(2)) if number else []

    with running(4):
        assert parallel_map(lambda _: len(threads_of_a_pair()), range(2)) == [1, 1]
        assert sorted(parallel_map(meet, range(2), nested=True)[1]) == [0, 1]
