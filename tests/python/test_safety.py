"""Closed handles, threads, processes and exit: nothing may crash, hang or corrupt."""

import contextlib
import gc
import multiprocessing
import os
import pickle
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import wakedb
from support import PATIENCE, assign, run_program
from wakedb import Database


def increment(db: Database) -> None:
    with db.write() as txn:
        total = txn.get("totals", ("all", 0)) or {"group": "all", "name": 0, "count": 0}
        txn.put("totals", {**total, "count": total["count"] + 1})


def count_in(db: Database) -> object:
    return (db.get("totals", ("all", 0)) or {})["count"]


def uses_of(db: Database) -> list[Callable[[], object]]:
    """A use of each kind of object, all of which are made now."""
    snapshot, scan, history = db.snapshot(), db.scan("tasks"), db.history("tasks", 1)
    feed, consumer, reconciler = (
        db.subscribe(),
        db.consumer("c"),
        db.reconciler("r", lambda _: None),
    )
    return [
        lambda: db.get("tasks", 1),
        lambda: db.sql("SELECT 1"),
        lambda: assign(db, 2),
        lambda: db.revision,
        lambda: snapshot.get("tasks", 1),
        lambda: next(scan),
        lambda: next(history),
        lambda: next(feed),
        lambda: next(consumer),
        lambda: reconciler.enqueue("1"),
    ]


def test_all_that_came_from_a_closed_database_says_so(db: Database) -> None:
    assign(db, 1)
    uses = uses_of(db)
    db.close()
    db.close()
    for use in uses:
        with pytest.raises(wakedb.ClosedError):
            use()


def test_a_scan_outlives_its_snapshot_and_ends_with_its_transaction(db: Database) -> None:
    assign(db, 1)
    with db.snapshot() as snapshot:
        scan = snapshot.scan("tasks")
    with db.write() as txn:
        txn.delete("tasks", 1)
        ended = txn.scan("tasks")
    for use in (
        lambda: snapshot.revision,
        lambda: next(ended),
        lambda: txn.put("tasks", {"id": 1}),
    ):
        with pytest.raises(wakedb.ClosedError):
            use()  # type: ignore[no-untyped-call]
    assert list(scan) == [{"id": 1, "owner": "ana"}]


def test_closing_inside_a_transaction_aborts_it(db: Database) -> None:
    def write_and_close() -> None:
        with db.write() as txn:
            txn.put("tasks", {"id": 1})
            db.close()

    with pytest.raises(wakedb.ClosedError):
        write_and_close()
    with wakedb.open(db.path) as again:
        assert (again.revision, assign(again, 2)) == (0, 1)


def test_a_forgotten_transaction_is_aborted_on_any_thread(db: Database) -> None:
    def writer() -> Iterator[None]:
        with db.write() as txn:
            txn.put("tasks", {"id": 1})
            yield

    held = [writer()]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: next(held[0])).result()
        with pytest.raises(wakedb.TimedOutError), db.write(timeout=0.001):
            pass
        with wakedb.open(db.path, lock_timeout=0.001) as hasty, pytest.raises(TimeoutError):
            assign(hasty, 2)
        held.clear()
        assert (db.get("tasks", 1), pool.submit(assign, db, 2).result()) == (None, 1)


def test_opening_twice_is_safe_and_a_nested_write_is_refused(db: Database) -> None:
    assign(db, 1)
    with db.snapshot() as before:
        with wakedb.open(db.path) as second:
            for nested in (db, second):
                with db.write(), pytest.raises(wakedb.MisuseError):
                    assign(nested, 2)
            assign(second, 1, "bo")
        assert before.get("tasks", 1) == {"id": 1, "owner": "ana"}
    assert db.get("tasks", 1) == {"id": 1, "owner": "bo"}


def test_the_extension_for_sqlite_shares_the_open_database(db: Database) -> None:
    """A second copy of LMDB in the process would drop the locks of the first as it closed."""

    def locks() -> int:
        return Path("/proc/locks").read_text().count(f" {os.getpid()} ")

    held = locks()
    with contextlib.closing(sqlite3.connect(":memory:")) as own:
        if not hasattr(own, "load_extension"):
            pytest.skip("this Python's sqlite3 cannot load extensions")
        own.enable_load_extension(True)
        own.load_extension(str(Path(wakedb.__file__).parents[2] / "lib/wakedb_sqlite"))
        assert own.execute("SELECT wakedb_open(?)", [db.path]).fetchall() == [(0,)]
    assert locks() == held > 0


def test_threads_lose_no_update(db: Database) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, [db] * 40))
    assert count_in(db) == 40


def test_threads_share_objects_while_they_are_closed(db: Database) -> None:
    assign(db, 1)

    def use_until_closed(
        shared: Database, snapshot: wakedb.Snapshot, used: threading.Barrier
    ) -> None:
        used.wait(PATIENCE)
        with contextlib.suppress(wakedb.ClosedError):
            while True:
                assert list(snapshot.scan("tasks")) == [shared.get("tasks", 1)]
                assert shared.sql("SELECT id FROM tasks") == [{"id": 1}]
                increment(shared)

    with ThreadPoolExecutor(3) as pool:
        for _ in range(10):
            with wakedb.open(db.path) as shared:
                arguments = (shared, shared.snapshot(), threading.Barrier(4))
                users = [pool.submit(use_until_closed, *arguments) for _ in range(3)]
                seen = db.revision
                arguments[2].wait(PATIENCE)
                assert db.wait_past(seen, PATIENCE)
            assert [user.result(PATIENCE) for user in users] == [None] * 3
    assert count_in(db) == db.revision - 1


def test_a_forked_child_must_open_its_own_and_harms_nothing(db: Database) -> None:
    def child() -> None:
        for use in uses:
            with pytest.raises(wakedb.MisuseError, match="fork"):
                use()
        with pytest.raises(wakedb.MisuseError, match="fork"):
            txn.put("tasks", {"id": 3})
        uses.clear()
        db.close()
        gc.collect()
        with wakedb.open(db.path) as own:
            increment(own)

    assign(db, 1)
    uses = uses_of(db)
    process = multiprocessing.get_context("fork").Process(target=child)
    with db.write() as txn:
        txn.put("totals", {"group": "all", "name": 0, "count": 10})
        process.start()
    process.join(PATIENCE)
    assert (process.exitcode, count_in(db), uses[4]()) == (0, 11, {"id": 1, "owner": "ana"})
    with pytest.raises(TypeError, match="path"):
        pickle.dumps(db)


def test_a_child_can_query_though_a_thread_was_querying_at_the_fork(
    db: Database, tmp_path: Path
) -> None:
    program = """
        import signal, warnings
        warnings.simplefilter("ignore")
        def query():
            db.sql("WITH c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT max(n || n) FROM c")
        db.sql("SELECT 1")
        threading.Thread(target=query, daemon=True).start()
        for _ in range(15):
            if os.fork() == 0:
                signal.alarm(20)
                os._exit(len(wakedb.open("state").sql("SELECT id FROM tasks")))
            assert os.wait()[1] == 0
    """
    assert run_program(program, tmp_path, leaves_threads=True) == (0, "", "")


def test_a_wait_that_its_own_transaction_rules_out_is_refused(db: Database) -> None:
    feed = db.subscribe()
    waits: list[Callable[[], object]] = [feed.next, lambda: db.wait_past(0)]
    waits.append(lambda: db.wait_for_consumer("c", 1))
    with db.write():
        assert feed.next(0.06) is None
        for wait in waits:
            with pytest.raises(wakedb.MisuseError, match="for ever"):
                wait()


def test_lock_timeout_limits_a_consumers_waits_for_a_writer(db: Database) -> None:
    with wakedb.open(db.path, lock_timeout=0.08) as hasty, ThreadPoolExecutor(1) as pool:
        consumer = hasty.consumer("flushing")
        with db.write():
            flushing, opening = pool.submit(consumer.flush), pool.submit(hasty.consumer, "opening")
            assert isinstance(flushing.exception(PATIENCE), wakedb.TimedOutError)
            assert isinstance(opening.exception(PATIENCE), wakedb.TimedOutError)


def test_on_error_may_run_while_an_exception_drops_a_handle(db: Database, tmp_path: Path) -> None:
    program = """
        db = wakedb.open("state", on_error=lambda task, _: print(task))
        held = [db.consumer("c")]
        with db.write():
            next(held[0])
            held[0].acknowledge()
            try:
                print(held.pop(), 1 / 0)
            except ZeroDivisionError:
                print("caught")
    """
    assign(db, 1)
    code, out, err = run_program(program, tmp_path)
    assert (code, out.split()[-2:], err) == (0, ["consumer", "caught"], "")


def test_exit_waits_for_a_running_call_whose_key_then_comes_again(
    db: Database, tmp_path: Path
) -> None:
    program = """
        began = threading.Event()
        def slow(attempt):
            began.set()
            while not attempt.stop_requested:
                time.sleep(0.001)
            print("finished")
            with attempt.write() as txn:
                txn.put("tasks", {"id": 2})
        db.reconciler("r", slow)
        began.wait()
        del db
        sys.exit(3)
    """
    assign(db, 1)
    assert run_program(program, tmp_path) == (3, "finished\n", "")
    keys: list[str] = []
    assert db.reconciler("r", lambda attempt: keys.append(attempt.key)).wait_settled(PATIENCE)
    assert (keys, db.get("tasks", 2)) == (["1"], None)


def test_exit_waits_for_a_close_that_a_call_began(db: Database, tmp_path: Path) -> None:
    program = """
        closed = threading.Event()
        def close(attempt):
            attempt.db.close()
            closed.set()
            time.sleep(0.2)
            print("finished")
        db.reconciler("r", close, start_keys=["k"])
        closed.wait()
    """
    assert run_program(program, tmp_path) == (0, "finished\n", "")


def test_exit_is_not_held_up_by_a_transaction_of_another_opening(
    db: Database, tmp_path: Path
) -> None:
    program = """
        openings, writing = [wakedb.open("state") for _ in range(8)], threading.Event()
        def write():
            with openings[4].write():
                writing.set()
                time.sleep(1000)
        consumers = [opened.consumer(name) for opened, name in zip(openings, "abcdefgh")]
        threading.Thread(target=write, daemon=True).start()
        writing.wait()
        for consumer in consumers:
            next(consumer)
            consumer.acknowledge()
    """
    assign(db, 1)
    assert run_program(program, tmp_path, leaves_threads=True) == (0, "", "")
    assert all(db.wait_for_consumer(name, 1, timeout=0) for name in "abcdefgh")


def test_exit_while_a_daemon_thread_converts_an_argument(db: Database, tmp_path: Path) -> None:
    program = """
        class Lingers:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)
        sys.lingers, began = Lingers(), threading.Event()
        def topics():
            began.set()
            while True:
                time.sleep(0.001)
                yield "Task"
        threading.Thread(target=lambda: db.subscribe(topics=topics()), daemon=True).start()
        began.wait()
    """
    assert run_program(program, tmp_path, leaves_threads=True) == (0, "", "")


def test_ctrl_c_ends_an_exit_that_a_call_holds_up(db: Database, tmp_path: Path) -> None:
    program = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        began = threading.Event()
        def stuck(attempt):
            began.set()
            while not attempt.stop_requested:
                time.sleep(0.001)
            signal.raise_signal(signal.SIGINT)
            while True:
                db.path.upper()
        reconciler = db.reconciler("r", stuck, start_keys=["k"])
        began.wait()
    """
    code, _, err = run_program(program, tmp_path, leaves_threads=True)
    assert (code, "KeyboardInterrupt" in err) == (0, True)
    assert assign(db, 1) == 1


def test_exit_with_daemon_threads_in_every_state(db: Database, tmp_path: Path) -> None:
    program = """
        ready = threading.Barrier(4)
        def write():
            with db.write() as txn:
                txn.put("tasks", {"id": 2})
                ready.wait()
                time.sleep(1000)
        def keep_calling(call):
            ready.wait()
            while True:
                try:
                    call()
                except wakedb.ClosedError:
                    pass
        consumer = db.consumer("c")
        next(consumer)
        consumer.acknowledge()
        threading.Thread(target=write, daemon=True).start()
        for call in (lambda: db.get("tasks", 1), db.subscribe().next):
            threading.Thread(target=keep_calling, args=[call], daemon=True).start()
        ready.wait()
    """
    assign(db, 1)
    assert run_program(program, tmp_path, leaves_threads=True) == (0, "", "")
    assert (db.get("tasks", 2), db.wait_for_consumer("c", 1, timeout=0)) == (None, True)


def test_calls_leak_no_objects(db: Database) -> None:
    def work() -> int:
        for _ in range(200):
            list(db.history("tasks", 1))
            list(db.subscribe(start="floor", to=1))
            db.sql("SELECT ? FROM tasks", [next(db.scan("tasks", eq=1))["owner"]])
            with contextlib.suppress(wakedb.Error), db.write() as txn:
                txn.put("tasks", {"id": 1, "owner": "ana", "slug": b"bad"})
        gc.collect()
        return sys.getallocatedblocks()

    assign(db, 1)
    before = work()
    assert work() - before < 100
