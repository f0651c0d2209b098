"""Reconcilers whose functions are Python, and the example that expires leases."""

import asyncio
import gc
import queue
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

import pytest

import wakedb
from support import PATIENCE, ROOT, SCHEMA, assign, finish, start_python
from wakedb import Attempt, Database, Outcome

SOON = wakedb.Backoff(first=0.001, longest=0.001)


def test_it_sees_old_rows_and_new_changes_but_not_its_own(db: Database) -> None:
    calls = []

    def name_it(attempt: Attempt) -> None:
        calls.append(attempt.key)
        with attempt.write() as txn:
            txn.put("tasks", {"id": int(attempt.key), "slug": f"{attempt.key}-{len(calls)}"})

    assign(db, 1)
    with db.reconciler("namer", name_it, topics=["Task"]) as namer:
        assert namer.wait_settled(PATIENCE)
        assert namer.wait_reconciled(assign(db, 2), PATIENCE)
        namer.enqueue("3")
        assert namer.wait_attempted(PATIENCE)
        assert namer.active
    assert (calls, namer.active, namer.wait_stopped()) == (["1", "2", "3"], False, True)
    assert [change.actor for change in db.history("tasks", 1)] == ["planner", "namer"]


def test_it_filters_by_type_and_finishes_despite_a_terminal_key(db: Database) -> None:
    with db.reconciler("r", lambda _: Outcome.terminal("no"), types="Closed", on_failure=id) as r:
        assert r.wait_settled(PATIENCE)
        assign(db, 1)
        with db.write("Closed") as txn:
            txn.put("tasks", {"id": 2, "slug": "two"})
        assert r.wait_finished(PATIENCE)
        assert not r.wait_settled(0)
        assert [failure.key for failure in r.failures()] == ["2"]


def test_each_outcome_has_its_effect(db: Database) -> None:
    steps: list[Any] = [None, Outcome.retry("later\0"), 5, Outcome.requeue_after(0.001)]
    steps += [Outcome.terminal("never")]
    failures: queue.Queue[wakedb.KeyFailure] = queue.Queue()

    def follow_steps(attempt: Attempt) -> Any:
        return steps.pop(0) or vars(attempt)["lost"]

    with db.reconciler(
        "r", follow_steps, start_keys="k", backoff=SOON, on_failure=failures.put
    ) as r:
        raised, retried, wrong, terminal = (failures.get(timeout=PATIENCE) for _ in range(4))
        assert raised.reason.startswith(f"KeyError: 'lost' ({__file__}:")
        assert (retried.reason, retried.attempts, retried.key) == ("later\\0", 2, "k")
        assert wrong.reason == "TypeError: expected an Outcome or None, not int"
        assert (wrong.retry_at is not None, terminal.retry_at, terminal.attempts) == (True, None, 1)
        assert (wrong.terminal, terminal.terminal) == (False, True)
        assert r.wait_attempted(PATIENCE)
        assert (r.failures(), r.wait_settled(0)) == ([terminal], False)


def test_a_wait_is_not_put_off_by_requeues_that_come_due_later(db: Database) -> None:
    def slow(attempt: Attempt) -> Outcome:
        threading.Event().wait(0.07)
        return Outcome.requeue_after(0)

    with db.reconciler("r", slow, start_keys=["a", "b"]) as reconciler:
        assert reconciler.wait_attempted_through(0, PATIENCE)


def test_keys_come_from_its_functions(db: Database) -> None:
    seen: set[str] = set()
    assign(db, 1, "ana")
    with db.reconciler(
        "r",
        lambda attempt: seen.add(attempt.key),
        keys=lambda event: [event.row["owner"]],
        existing=lambda: (name for name in ["orphan"]),
        workers=2,
        rate_limit=wakedb.RateLimit(1000, burst=10),
    ) as reconciler:
        assert reconciler.wait_settled(PATIENCE)
    assert seen == {"ana", "orphan"}


@pytest.mark.parametrize("function", [None, asyncio.sleep])
def test_a_function_that_could_never_run_is_refused(db: Database, function: Any) -> None:
    with pytest.raises(TypeError, match="reconcile"):
        db.reconciler("r", function)


def give_up() -> object:
    sys.exit("the end")


@pytest.mark.parametrize(
    "functions",
    [
        {"reconcile": lambda attempt: Outcome.fatal("the end")},
        {"reconcile": lambda attempt: give_up()},
        {"reconcile": print, "keys": lambda event: int("the end")},
    ],
)
def test_what_ends_it_reaches_its_owner(tmp_path: Path, functions: Any) -> None:
    reports: queue.Queue[wakedb.Error] = queue.Queue()
    with wakedb.open(
        tmp_path / "db", schema_text=SCHEMA, on_error=lambda task, error: reports.put(error)
    ) as db:
        assign(db, 1)
        reconciler = db.reconciler("r", **functions)
        for call in (reconciler.wait_stopped, reconciler.stop):
            with pytest.raises(wakedb.Error, match="the end"):
                call()  # type: ignore[operator]
        assert "the end" in str(reports.get(timeout=PATIENCE))


def test_it_runs_unkept_until_the_database_closes_and_then_lets_go(db: Database) -> None:
    class Slow:
        def __call__(self, attempt: Attempt) -> Outcome:
            attempts.put(attempt)
            while not attempt.stop_requested:
                threading.Event().wait(0.001)
            return Outcome.retry("stopping")

    attempts: queue.Queue[Attempt] = queue.Queue()
    slow = Slow()
    function = weakref.ref(slow)
    db.reconciler("r", slow)
    del slow
    gc.collect()
    assign(db, 1)
    attempt = attempts.get(timeout=PATIENCE)
    assert not attempt.stop_requested
    db.close()
    assert (attempt.stop_requested, function()) == (True, None)


def test_closing_the_database_tells_every_running_call_at_once(db: Database) -> None:
    running, told = threading.Barrier(3), threading.Barrier(2)

    def wait_for_the_other(attempt: Attempt) -> None:
        running.wait(PATIENCE)
        while not attempt.stop_requested:
            threading.Event().wait(0.001)
        told.wait(PATIENCE)

    for name in ("first", "second"):
        db.reconciler(name, wait_for_the_other, start_keys="k")
    running.wait(PATIENCE)
    db.close()
    assert not told.broken


def test_a_workers_local_data_lasts_until_it_ends(db: Database) -> None:
    local = threading.local()
    kept: weakref.WeakSet[threading.Event] = weakref.WeakSet()

    def connect_once(attempt: Attempt) -> None:
        if not hasattr(local, "connection"):
            local.connection = threading.Event()
            kept.add(local.connection)
            connected.append(attempt.key)

    connected: list[str] = []
    with db.reconciler("r", connect_once, start_keys=["a", "b"]) as reconciler:
        assert reconciler.wait_settled(PATIENCE)
        assert (len(connected), len(kept)) == (1, 1)
    assert len(kept) == 0


def test_it_cannot_be_made_to_wait_for_itself(db: Database) -> None:
    closed = threading.Event()

    def close_all(attempt: Attempt) -> None:
        attempt.db.close()
        closed.set()

    reconciler = db.reconciler("r", close_all)
    assert reconciler.wait_settled(PATIENCE)
    with db.write(), pytest.raises(wakedb.MisuseError):
        reconciler.wait_settled()
    other = db.reconciler("other", print)
    with db.write():
        other.stop()
    reconciler.enqueue("now")
    assert closed.wait(PATIENCE)


def test_the_example_expires_only_leases_whose_time_is_up(tmp_path: Path) -> None:
    example = ROOT / "examples/leases/leases.py"
    assert len(example.read_text().splitlines()) < 100

    def leases(*words: str) -> int:
        return finish(start_python(example, "db", *words, directory=tmp_path))[0]

    assert [leases("acquire", "kept", holder, "3600") for holder in ("ana", "bo")] == [0, 1]
    with wakedb.open(tmp_path / "db") as db:
        expiries = db.subscribe(types=["LeaseExpired"])
        controller = start_python(example, "db", "run", directory=tmp_path)
        try:
            assert leases("acquire", "brief", "bo", "0.2") == 0
            batch = expiries.next(PATIENCE)
        finally:
            controller.terminate()
            assert finish(controller) == (0, "brief expired\n", "")
        assert batch
        assert (batch[0].key, batch.reason) == ("brief", "bo did not renew it")
        assert batch.time.timestamp() * 1000 >= batch[0].row["expires"]
        assert [lease["name"] for lease in db.scan("leases")] == ["kept"]
    assert [leases("release", "kept", holder) for holder in ("bo", "ana")] == [1, 0]
