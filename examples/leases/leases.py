"""Leases that expire unless their holders renew them.

`run` is the controller. It deletes each lease when its time is up, so subscribers get the event
LeaseExpired. Start it twice, and the second stands by. Any process may acquire and release.
"""

import argparse
import contextlib
import signal
import sys
import time
from pathlib import Path

import wakedb


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def acquire(db: wakedb.Database, name: str, holder: str, seconds: float) -> bool:
    """Takes a lease that is free, or renews the holder's own."""
    with db.write("Acquire", actor=holder) as txn:
        lease = txn.get("leases", name)
        if lease and lease["holder"] != holder and lease["expires"] > now_ms():
            return False
        expires = now_ms() + round(seconds * 1000)
        txn.put("leases", {"name": name, "holder": holder, "expires": expires})
    return True


def release(db: wakedb.Database, name: str, holder: str) -> bool:
    with db.write("Release", actor=holder) as txn:
        lease = txn.get("leases", name)
        return lease is not None and lease["holder"] == holder and txn.delete("leases", name)


def expire(attempt: wakedb.Attempt) -> wakedb.Outcome:
    # It decides inside the transaction, so that it cannot undo a renewal that has just come.
    with attempt.write("Expire") as txn:
        lease = txn.get("leases", attempt.key)
        if lease is None:
            return wakedb.Outcome.done()
        if (left_ms := lease["expires"] - now_ms()) > 0:
            return wakedb.Outcome.requeue_after(left_ms / 1000)
        txn.set_reason(f"{lease['holder']} did not renew it")
        txn.delete("leases", attempt.key)
    print(f"{attempt.key} expired", flush=True)
    return wakedb.Outcome.done()


def run(db: wakedb.Database) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        db.reconciler("expirer", expire, topics=["Lease"]) as expirer,
    ):
        expirer.wait_stopped()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run")
    acquiring, releasing = commands.add_parser("acquire"), commands.add_parser("release")
    for command in (acquiring, releasing):
        command.add_argument("name")
        command.add_argument("holder")
    acquiring.add_argument("seconds", type=float)
    given = parser.parse_args()

    with wakedb.open(given.database, schema=Path(__file__).with_name("leases.fbs")) as db:
        if given.command == "run":
            run(db)
        elif given.command == "acquire":
            if not acquire(db, given.name, given.holder, given.seconds):
                sys.exit(f"another holder has {given.name}")
        elif not release(db, given.name, given.holder):
            sys.exit(f"{given.holder} does not hold {given.name}")


if __name__ == "__main__":
    main()
