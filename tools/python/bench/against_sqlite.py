"""Compares wakedb with sqlite3, where triggers log both images of each change.

Each keeps 5,000 rows of five fields, with an index, and syncs every commit. The two take turns, and
each figure is the median of the rounds. Every round's results are checked.
"""

import argparse
import json
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import wakedb
from wakedb import Row

ROWS = 5000
ROWS_A_COMMIT = 100
FIELDS = ("id", "owner", "state", "due", "score")
SCHEMA = """include "wakedb.fbs";
table Task (stored: "tasks", primary_key: "id", index: "by_owner=owner", topic: "Task") {
  id: long; owner: string; state: string; due: long; score: double;
}"""


def image(which: str) -> str:
    return "json_object(" + ", ".join(f"'{field}', {which}.{field}" for field in FIELDS) + ")"


SQL_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE tasks (id INTEGER PRIMARY KEY, owner TEXT, state TEXT, due INTEGER, score REAL);
CREATE INDEX by_owner ON tasks (owner);
CREATE TABLE log (number INTEGER PRIMARY KEY, before TEXT, after TEXT);
CREATE TRIGGER inserted AFTER INSERT ON tasks
  BEGIN INSERT INTO log (after) VALUES ({image("new")}); END;
CREATE TRIGGER updated AFTER UPDATE ON tasks
  BEGIN INSERT INTO log (before, after) VALUES ({image("old")}, {image("new")}); END;
"""
SQL_PUT = """INSERT INTO tasks VALUES (:id, :owner, :state, :due, :score) ON CONFLICT DO UPDATE
  SET owner = excluded.owner, state = excluded.state, due = excluded.due, score = excluded.score"""


class Wakedb:
    def __init__(self, directory: Path) -> None:
        self.db = wakedb.open(directory / "wakedb", schema_text=SCHEMA)

    def write(self, commits: list[list[Row]]) -> None:
        for rows in commits:
            with self.db.write() as txn:
                for row in rows:
                    txn.put("tasks", row)

    def get(self, keys: list[int]) -> list[Row | None]:
        return [self.db.get("tasks", key) for key in keys]

    def read(self) -> int:
        with self.db.subscribe(start="floor", to=self.db.revision) as feed:
            return sum(event.row["due"] for batch in feed for event in batch)

    def close(self) -> None:
        self.db.close()


class Sqlite:
    def __init__(self, directory: Path) -> None:
        self.db = sqlite3.connect(directory / "sqlite")
        self.db.executescript(SQL_SCHEMA)

    def write(self, commits: list[list[Row]]) -> None:
        for rows in commits:
            with self.db:
                self.db.executemany(SQL_PUT, rows)

    def get(self, keys: list[int]) -> list[Row | None]:
        # One cursor and a literal dict are quicker than a row factory.
        execute = self.db.cursor().execute
        found = (execute("SELECT * FROM tasks WHERE id = ?", (key,)).fetchone() for key in keys)
        return [{"id": a, "owner": b, "state": c, "due": d, "score": e} for a, b, c, d, e in found]

    def read(self) -> int:
        log = self.db.execute("SELECT before, after FROM log ORDER BY number")
        images = ((before and json.loads(before), json.loads(after)) for before, after in log)
        return sum(after["due"] for _, after in images)

    def close(self) -> None:
        self.db.close()


def make_commits(count: int, chance: random.Random) -> list[list[Row]]:
    def row(key: int) -> Row:
        owner, due = f"owner-{chance.randrange(500)}", chance.randrange(2**40)
        return {"id": key, "owner": owner, "state": "running", "due": due, "score": key / 4}

    return [[row(key) for key in chance.sample(range(ROWS), ROWS_A_COMMIT)] for _ in range(count)]


def rate(count: int, work: Callable[[], object], expected: object) -> float:
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    if result != expected:
        raise SystemExit("a result is wrong")
    return count / seconds


def run_round(engine: Wakedb | Sqlite, commit_count: int) -> tuple[float, float, float]:
    chance = random.Random(1)
    first = [{**row, "id": key} for key, row in enumerate(make_commits(1, chance)[0] * 50)]
    commits = make_commits(commit_count, chance)
    changes = first + [row for rows in commits for row in rows]
    latest = {row["id"]: row for row in changes}
    keys = chance.choices(range(ROWS), k=commit_count * ROWS_A_COMMIT // 2)
    engine.write([first])
    writes = rate(commit_count * ROWS_A_COMMIT, lambda: engine.write(commits), None)
    gets = rate(len(keys), lambda: engine.get(keys), [latest[key] for key in keys])
    return gets, writes, rate(len(changes), engine.read, sum(row["due"] for row in changes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", default="/var/tmp", help="on the disk to measure")
    parser.add_argument("--commits", type=int, default=1000, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()

    rates: dict[type[Wakedb | Sqlite], list[tuple[float, ...]]] = {Wakedb: [], Sqlite: []}
    for _ in range(given.rounds):
        for kind, results in rates.items():
            with (
                tempfile.TemporaryDirectory(dir=given.directory) as directory,
                closing(kind(Path(directory))) as engine,
            ):
                results.append(run_round(engine, given.commits))
    print(f"{'A second':<16}{'wakedb':>12}{'sqlite3':>12}{'Ratio':>8}")
    for column, job in enumerate(("Gets", "Rows written", "Events read")):
        ours, theirs = (statistics.median(r[column] for r in each) for each in rates.values())
        print(f"{job:<16}{ours:>12,.0f}{theirs:>12,.0f}{ours / theirs:>8.2f}")


if __name__ == "__main__":
    main()
