"""Subscriptions and consumers, in loops and under asyncio."""

import asyncio
import select
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import wakedb
from support import PATIENCE, assign, run_program
from wakedb import Database, Event


def test_an_event_has_both_images_and_its_batch_the_transaction(db: Database) -> None:
    assign(db, 7)
    feed = db.subscribe(topics=["Task"])
    assert feed.next(timeout=0) is None
    assign(db, 7, "bo")
    batch = next(feed)
    before, after = {"id": 7, "owner": "ana"}, {"id": 7, "owner": "bo"}
    assert list(batch) == [
        Event(
            "update", "tasks", "Task", "Assigned", "7", "7", "", ("bo",), 2, 2, before, after, False
        )
    ]
    assert (batch.actor, batch.time, batch.position) == ("planner", db.time, db.position)
    assert (feed.position, feed.next(0.001), feed.finished) == (db.position, None, False)


def test_a_subscription_starts_and_ends_where_it_is_told(db: Database) -> None:
    assign(db, 1)
    first = db.position
    assign(db, 2, "bo")
    assign(db, 3)
    assert [batch.revision for batch in db.subscribe(start="floor", to=2)] == [1, 2]
    assert [batch.revision for batch in db.subscribe(after=first, to=3)] == [2, 3]
    assert [batch.revision for batch in db.subscribe(topics="Task:ana", after=0, to=3)] == [1, 3]
    (rows,) = db.subscribe(start="snapshot", to=3)
    assert (rows.is_snapshot, rows.ends_snapshot, len(rows), rows[0].op) == (
        True,
        True,
        3,
        "snapshot",
    )
    with pytest.raises(wakedb.HistoryError):
        db.subscribe(after=wakedb.Position(1, first.chain ^ 1)).next(0)
    with pytest.raises(wakedb.InvalidArgumentError, match="either start or after"):
        db.subscribe(start="now", after=1)


def test_a_batch_with_no_events_is_true(db: Database) -> None:
    batch = db.subscribe(start="snapshot").next()
    assert batch
    assert len(batch) == 0


def test_closing_ends_a_loop_on_another_thread(db: Database) -> None:
    own, other = db.subscribe(), db.subscribe()
    with ThreadPoolExecutor() as pool:
        ended, failed = pool.submit(lambda: list(own)), pool.submit(lambda: list(other))
        own.close()
        assert ended.result(PATIENCE) == []
        db.close()
        assert isinstance(failed.exception(PATIENCE), wakedb.ClosedError)


def test_select_sees_a_commit_of_another_process(db: Database, tmp_path: Path) -> None:
    feed = db.subscribe()
    feed.fileno()
    assert feed.next(0) is None
    code = "with db.write() as txn: txn.put('tasks', {'id': 1})"
    assert run_program(code, tmp_path) == (0, "", "")
    assert select.select([feed], [], [], PATIENCE)[0] == [feed]
    assert next(feed)[0].row == {"id": 1}


def test_async_for_waits_without_blocking_the_loop(db: Database) -> None:
    async def follow(feed: wakedb.Subscription) -> list[int]:
        return [batch.revision async for batch in feed]

    async def let_others_run() -> None:
        for _ in range(5):
            await asyncio.sleep(0)

    async def main() -> None:
        endless = db.subscribe()
        bounded = asyncio.create_task(follow(db.subscribe(to=2)))
        cancelled = asyncio.create_task(follow(endless))
        await let_others_run()
        with pytest.raises(wakedb.MisuseError, match="another task"):
            await follow(endless)
        cancelled.cancel()
        assign(db, 1)
        assign(db, 2)
        assert await bounded == [1, 2]
        resumed = asyncio.create_task(follow(endless))
        await let_others_run()
        endless.close()
        assert await resumed == [1, 2]
        orphaned = asyncio.create_task(follow(db.subscribe()))
        await let_others_run()
        db.close()
        with pytest.raises(wakedb.ClosedError):
            await orphaned

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


def test_a_consumer_counts_exactly_once_through_kills(db: Database, tmp_path: Path) -> None:
    for key in range(6):
        assign(db, key)
    program = """
        for count, batch in enumerate(consumer := db.consumer("counter", to=6)):
            with consumer.commit() as txn:
                total = txn.get("totals", ("all", 0)) or {"group": "all", "name": 0, "count": 0}
                txn.put("totals", {**total, "count": total["count"] + len(batch)})
                if count == 2:
                    os.kill(os.getpid(), 9)
    """
    assert [run_program(program, tmp_path)[0] for _ in range(3)] == [-9, -9, 0]
    assert db.get("totals", ("all", 0)) == {"group": "all", "name": 0, "count": 6}


def test_a_batch_stays_in_hand_until_it_is_dealt_with(db: Database) -> None:
    for key in range(3):
        assign(db, key)
    with db.consumer("mailer") as consumer:
        next(consumer)
        with pytest.raises(wakedb.InvalidArgumentError), consumer.commit() as txn:
            txn.put("totals", {})
        with pytest.raises(wakedb.MisuseError):
            next(consumer)
        consumer.acknowledge()
        consumer.flush()
        assert (db.wait_for_consumer("mailer", 1), db.wait_for_consumer("mailer", 2, 0)) == (1, 0)
        with pytest.raises(TimeoutError):
            db.consumer("mailer", timeout=0)
        with pytest.raises(wakedb.BusyError):
            db.drop_consumer("mailer")
        assert next(consumer).revision == 2
    with db.consumer("mailer") as consumer:
        assert asyncio.run(consumer.__anext__()).revision == 2
    with db.consumer("mailer", after=2, reposition=True) as consumer:
        assert next(consumer).revision == 3
    assert (db.drop_consumer("mailer"), db.drop_consumer("mailer")) == (True, False)
