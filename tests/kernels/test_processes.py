import logging
import operator
import threading
import warnings
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

import rulcore
from rulcore.core.notes import each_note_once
from rulcore.core.selection import Selection
from rulcore.kernels import processes
from rulcore.kernels.processes import is_portable, on_all_cores
from tests.lives import worn_bearing


def test_results_notes_warnings_and_errors_come_in_turn(with_helper, caplog):
    caplog.set_level(logging.INFO, "rulcore")
    short, long = worn_bearing("Short", 40).part(slice(39, None)), worn_bearing("Long", 50)
    noting = partial(Selection([short, long]).failed_runs, [short, long])
    calls = [int, partial(operator.neg, 1), noting, partial(np.log, 0), partial(operator.truediv, 1, 0), int]
    results = on_all_cores(calls)
    assert [next(results), next(results), caplog.messages] == [0, -1, []]
    assert (len(next(results)), caplog.messages) == (1, ["Left out rig/Short: it has only one snapshot."])
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        assert next(results) == -np.inf
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert with_helper[:4] == [1, 2, 3, 4]


def test_a_note_that_is_held_back_is_not_taken_for_said(caplog):
    log = logging.getLogger("rulcore")
    with each_note_once():
        _, (note,), _ = processes._attempt(partial(log.warning, "once"))
        assert not caplog.messages
        log.handle(note)
    assert caplog.messages == ["once"]


def test_the_calls_of_a_helper_that_died_are_made_here(with_helper, monkeypatch):
    ask, start, started = processes.ask, processes.start_helper, []

    def kill_first(pipe, function, argument):
        if function is processes._attempt_each:
            started[0][0].kill()
            started[0][0].wait()
        return ask(pipe, function, argument)

    monkeypatch.setattr(processes, "start_helper", lambda lanes: started.append(start(lanes)) or started[0])
    monkeypatch.setattr(processes, "ask", kill_first)
    results = on_all_cores([partial(operator.neg, number) for number in range(3)])
    assert [next(results), next(results), with_helper] == [0, -1, [1]]


def test_a_caller_that_stops_leaves_no_process(with_helper, monkeypatch):
    start, started = processes.start_helper, []
    monkeypatch.setattr(processes, "start_helper", lambda lanes: started.append(start(lanes)) or started[0])
    for result in on_all_cores([partial(operator.neg, number) for number in range(9)]):
        if result:
            break
    assert started[0][0].poll() is not None


def test_a_users_code_stays_in_the_calling_thread(with_helper):
    assert set(on_all_cores([lambda: threading.current_thread()] * 4)) == {threading.current_thread()}
    assert is_portable(rulcore.Regressor(Ridge()))
    assert not any(
        map(is_portable, [FunctionTransformer(worn_bearing), FunctionTransformer(lambda x: x), threading.Lock()])
    )


def test_a_regressor_with_workers_of_its_own_gets_no_helpers():
    searches = [make_pipeline(GridSearchCV(Ridge(), {}, n_jobs=jobs)) for jobs in (None, 1, 2, -1)]
    assert [is_portable(rulcore.Regressor(search)) for search in searches] == [True, True, False, False]


def test_a_filter_on_a_module_holds_for_a_helpers_warnings(with_helper):
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", module="numpy")
        assert np.isnan(list(on_all_cores([int, partial(np.var, [1.0], ddof=1)] * 2))[1])
    assert (with_helper, shown) == ([1, 2, 3], [])


def test_runs_that_overlap_leave_the_thread_pools_as_they_were():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = on_all_cores([threads]), on_all_cores([threads, threads])
        assert [next(first), next(second), *first, *second] == [{1}] * 3
        assert threads() == {2}


def test_a_call_out_of_turn_holds_back_nothing_of_other_threads(caplog):
    def speak():
        logging.getLogger("rulcore").warning("note")
        warnings.warn("warning", stacklevel=1)

    def beside():
        (thread := threading.Thread(target=speak)).start()
        thread.join()

    with pytest.warns(UserWarning, match="warning"):
        assert processes._attempt(beside) == (None, [], [])
    assert caplog.messages == ["note"]
