"""Ctrl-C ends every wait, and loses nothing wherever it comes."""

import contextlib
import fcntl
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

import wakedb
from support import PATIENCE, SCHEMA, assign, run_program
from wakedb import Database


@contextlib.contextmanager
def interrupted(then: Callable[[], object] = lambda: None) -> Iterator[None]:
    """The signal comes from another thread, which can only send it if the GIL was released."""

    def interrupt() -> None:
        signal.raise_signal(signal.SIGINT)
        then()

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.03, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, handler)


@contextlib.contextmanager
def syncs_held_up(db: Database) -> Iterator[None]:
    """Takes the lock that a process has while it syncs the log."""
    with open(Path(db.path) / "identity", "r+b") as identity:
        fcntl.fcntl(identity, fcntl.F_OFD_SETLKW, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 3, 1, 0))
        yield


@pytest.mark.parametrize(
    "wait",
    [
        lambda db: next(db.subscribe()),
        lambda db: next(db.log(after=0, to=5)),
        lambda db: db.wait_past(0),
        lambda db: db.wait_for_consumer("absent", 1),
        lambda db: [db.consumer("twice"), db.consumer("twice")],
        lambda db: db.reconciler("r", print).wait_stopped(),
        lambda db: db.sql("WITH c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT max(n) FROM c"),
    ],
)
def test_ctrl_c_ends_a_wait(db: Database, wait: Callable[[Database], object]) -> None:
    with interrupted():
        wait(db)
    assert assign(db, 1) == 1


def test_ctrl_c_ends_a_wait_for_a_writer_or_a_running_call(db: Database) -> None:
    writing, done = threading.Event(), threading.Event()

    def hold_the_lock(attempt: wakedb.Attempt) -> None:
        with attempt.write():
            writing.set()
            done.wait(PATIENCE)

    reconciler = db.reconciler("r", hold_the_lock, start_keys=["k"], durable=False)
    assert writing.wait(PATIENCE)
    with interrupted():
        assign(db, 1)
    with interrupted():
        db.consumer("c")
    with interrupted():
        db.reconciler("other", print)
    with interrupted():
        reconciler.stop()
    done.set()
    assert assign(db, 2) == 1


def test_ctrl_c_ends_the_wait_for_a_commit_which_goes_on(db: Database) -> None:
    assign(db, 1)
    with syncs_held_up(db):
        with interrupted(), db.write() as txn:
            txn.put("tasks", {"id": 2})
        # An abort waits for the commits that its transaction has seen.
        with interrupted(), db.write():
            raise ValueError
        # One Ctrl-C inside the block is enough.
        with interrupted(), db.write():
            while True:
                time.sleep(0.01)
        with interrupted():
            db.sync()
        with interrupted():
            print(txn.changes)
        with interrupted():
            db.close()
    db.close()
    assert (txn.revision, txn.changes) == (2, 1)


def test_ctrl_c_ends_the_other_calls_that_wait_for_a_sync(db: Database) -> None:
    assign(db, 1)
    consumer = db.consumer("c")
    next(consumer)
    with syncs_held_up(db):
        consumer.acknowledge()
        with interrupted():
            consumer.flush()
        with interrupted():
            db.drop_consumer("absent")
        with interrupted():
            db.consumer("new")
    consumer.flush()
    assert db.wait_for_consumer("c", 1, timeout=0)


def test_a_stop_that_ctrl_c_ended_can_be_repeated_inside_a_transaction(db: Database) -> None:
    running, done = threading.Event(), threading.Event()

    def be_slow(_: wakedb.Attempt) -> None:
        running.set()
        done.wait(PATIENCE)

    reconciler = db.reconciler("r", be_slow)
    assign(db, 1)
    assert running.wait(PATIENCE)
    with interrupted():
        reconciler.stop()
    with db.write():
        done.set()
        reconciler.stop()
    reconciler.stop()
    assert db.wait_for_consumer("r", 1, timeout=0)


def test_ctrl_c_ends_a_stop_inside_a_transaction(db: Database) -> None:
    running, done = threading.Event(), threading.Event()

    def be_slow(_: wakedb.Attempt) -> None:
        running.set()
        done.wait(PATIENCE)

    reconciler = db.reconciler("r", be_slow, start_keys=["k"])
    assert running.wait(PATIENCE)
    with db.write() as txn:
        with interrupted():
            reconciler.stop()
        txn.put("tasks", {"id": 1})
    done.set()
    assert txn.changes == 1


def test_ctrl_c_ends_the_closing_of_what_was_dropped(
    db: Database, monkeypatch: pytest.MonkeyPatch
) -> None:
    assign(db, 1)
    consumer = db.consumer("c")
    next(consumer)
    ignored = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: ignored.append(report.exc_value))
    with syncs_held_up(db), interrupted():
        consumer.acknowledge()
        del consumer
        raise ignored[0]
    assert db.wait_for_consumer("c", 1, PATIENCE)


def test_a_batch_that_comes_with_ctrl_c_is_not_lost(db: Database) -> None:
    for key, feed in enumerate([db.subscribe(topics="Task:0"), db.consumer("c", topics="Task:1")]):
        with interrupted(then=lambda: assign(db, db.revision)):
            next(feed)
        batch = feed.next(0)
        assert batch
        assert batch[0].key == str(key)


def test_ctrl_c_at_any_moment_frees_the_lock_and_hides_no_commit(tmp_path: Path) -> None:
    wakedb.open(tmp_path / "state", schema_text=SCHEMA).close()
    program = """
        import contextlib, gc, signal
        # Python ignores an exception that comes while the collector is running a callback.
        gc.disable()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        db.close()
        db, begun, noted = wakedb.open("state", durability="buffered"), [], 0
        for moment in range(1000):
            try:
                signal.setitimer(signal.ITIMER_REAL, (20 + moment % 200) / 1e6)
                while True:
                    with db.write() as txn:
                        begun.append(txn)
                        txn.put("tasks", {"id": len(begun)})
            except KeyboardInterrupt:
                with db.write():
                    pass
        for txn in begun:
            with contextlib.suppress(wakedb.MisuseError):
                noted += txn.changes
        print(noted == db.revision > 0)
    """
    assert run_program(program, tmp_path) == (0, "True\n", "")
