"""Opening, reading, writing, the past and SQL."""

import pickle
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import pytest

import wakedb
from support import SCHEMA, assign
from wakedb import Database


def ids(rows: Any) -> list[int]:
    return [row["id"] for row in rows]


def test_a_schema_file_may_include_others(tmp_path: Path) -> None:
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/tasks.fbs").write_text(SCHEMA)
    (tmp_path / "main.fbs").write_text('include "tasks.fbs";')
    schema, shared = tmp_path / "main.fbs", [tmp_path / "shared"]
    with wakedb.open(tmp_path / "db", schema, include_directories=shared) as db:
        assign(db, 7)
    with wakedb.open(tmp_path / "db", read_only=True) as db:
        assert (db.tables, db.get("tasks", 7)) == (("tasks", "totals"), {"id": 7, "owner": "ana"})
        with pytest.raises(wakedb.MisuseError) as raised:
            assign(db, 8)
        assert raised.value.code == "read_only"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, wakedb.NotFoundError),
        ({"schema_text": SCHEMA, "create": False}, wakedb.NotFoundError),
        ({"schema_text": "table {"}, wakedb.SchemaError),
        ({"schema_text": SCHEMA + "\0"}, wakedb.InvalidArgumentError),
        ({"schema_text": SCHEMA, "durability": "fast"}, wakedb.InvalidArgumentError),
        ({"schema_text": SCHEMA, "max_snapshots": 2**32}, wakedb.InvalidArgumentError),
        ({"schema_text": SCHEMA, "segment_bytes": "1"}, TypeError),
    ],
)
def test_a_bad_open_makes_nothing(tmp_path: Path, options: Any, error: type[Exception]) -> None:
    with pytest.raises(error):
        wakedb.open(tmp_path / "db", **options)
    assert not (tmp_path / "db").exists()


def test_a_transaction_reads_its_own_writes_and_an_exception_aborts_it(db: Database) -> None:
    def write_and_fail() -> None:
        with db.write() as txn:
            txn.put("tasks", {"id": 7})
            assert (txn.get("tasks", 7), db.get("tasks", 7)) == ({"id": 7}, None)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_fail()
    assert (db.revision, db.get("tasks", 7)) == (0, None)
    assert assign(db, 8) == 1


def test_an_update_sets_only_the_fields_that_it_names(db: Database) -> None:
    assign(db, 7)
    with db.write() as txn:
        assert txn.update("tasks", 7, {"id": 7, "slug": "s"})
        assert txn.get("tasks", 7) == {"id": 7, "owner": "ana", "slug": "s"}
        assert txn.update("tasks", 7, {"owner": None})
        assert not txn.update("tasks", 8, {"owner": "bo"})
        with pytest.raises(wakedb.InvalidArgumentError, match="may not change a key"):
            txn.update("tasks", 7, {"id": 8})
    assert list(db.scan("tasks")) == [{"id": 7, "slug": "s"}]


def test_conflicts_leave_the_transaction_usable(db: Database) -> None:
    assign(db, 7)
    assign(db, 7, "bo")
    assert (db.revisions("tasks", 7), db.revisions("tasks", 8)) == ((1, 2), (0, 0))
    with db.write() as txn:
        txn.put("tasks", {"id": 8, "slug": "s"}, if_revision=0)
        for code, attempt in [
            ("already_exists", lambda: txn.insert("tasks", {"id": 7})),
            ("conflict", lambda: txn.put("tasks", {"id": 7}, if_revision=1)),
            ("conflict", lambda: txn.delete("tasks", 7, if_revision=1)),
            ("unique_violation", lambda: txn.put("tasks", {"id": 9, "slug": "s"})),
        ]:
            with pytest.raises(wakedb.ConflictError) as raised:
                attempt()  # type: ignore[no-untyped-call]
            assert raised.value.code == code
        assert (txn.delete("tasks", 7, if_revision=2), txn.delete("tasks", 7)) == (True, False)
    assert (txn.revision, txn.changes, ids(db.scan("tasks"))) == (3, 2, [8])


@pytest.mark.parametrize("key", ["7", 2**63, 1.5, (7, 8), (), None])
def test_a_key_that_does_not_fit_is_refused(db: Database, key: Any) -> None:
    with pytest.raises(wakedb.InvalidArgumentError, match="tasks"):
        db.get("tasks", key)


def test_errors_name_the_nearest_and_can_be_pickled(db: Database) -> None:
    with pytest.raises(ValueError, match='the nearest is "tasks"') as raised:
        db.get("taks", 1)
    copied = pickle.loads(pickle.dumps(raised.value))
    assert (type(copied), copied.code) == (wakedb.InvalidArgumentError, "invalid_argument")


def test_scans_take_bounds_and_give_pages(db: Database) -> None:
    with db.write() as txn:
        for key, owner in enumerate(["bo", "ana", "al", "ana", "cy"]):
            txn.put("tasks", {"id": key, "owner": owner})
    assert ids(db.scan("tasks", from_=1, to=4, reverse=True)) == [3, 2, 1]
    assert ids(db.scan("tasks", index="by_owner", eq=["ana"])) == [1, 3]
    assert ids(db.scan("tasks", index="by_owner", eq="ana")) == [1, 3]
    assert ids(db.scan("tasks", index="by_owner", prefix="a")) == [2, 1, 3]
    assert ids(db.scan("tasks", limit=0)) == []
    page = db.scan("tasks", limit=2)
    assert ids(page) == [0, 1]
    assert ids(db.scan("tasks", after=page.bookmark)) == [2, 3, 4]
    with db.write() as txn:
        for row in txn.scan("tasks"):
            txn.put("tasks", {"id": row["id"] + 5})
    assert txn.changes == 5


def test_the_past_is_read_by_revision_or_time(db: Database) -> None:
    assign(db, 7)
    then = datetime.now(UTC)
    with db.snapshot() as first:
        assign(db, 7, "bo")
        old = {"id": 7, "owner": "ana"}
        assert (first.revision, first.get("tasks", 7), first.time <= then) == (1, old, True)
    local = then.astimezone().replace(tzinfo=None)
    for at in (1, then, local):
        assert db.get("tasks", 7, at=at) == old  # type: ignore[arg-type]
    assert (db.get("tasks", 7, at=0), list(db.scan("tasks", at=1))) == (None, [old])
    with pytest.raises(wakedb.NotFoundError):
        db.snapshot(3)
    with pytest.raises(wakedb.InvalidArgumentError):
        db.snapshot(-1)


def test_the_history_and_the_log_say_who_did_what(db: Database) -> None:
    assign(db, 7)
    assign(db, 8)
    with db.write("First", actor="bo", index=40) as txn:
        txn.delete("tasks", 7)
        txn.set_type("Closed")
        txn.set_reason("done")
    insert, delete = db.history("tasks", 7)
    assert (insert.op, insert.revision, insert.before, insert.key) == ("insert", 1, None, 7)
    assert (delete.op, delete.type, delete.actor, delete.reason) == (
        "delete",
        "Closed",
        "bo",
        "done",
    )
    assert (delete.row, delete.after, delete.time) == (insert.row, None, db.time)
    assert list(db.history("tasks", 7, reverse=True)) == [delete, insert]
    assert list(db.history("tasks", 7, actors="bo")) == [delete]
    assert list(db.history("tasks", 7, types=insert.type)) == [insert]
    assert [entry.revision for entry in db.log(after=1)] == [2, 3]
    (last,) = db.log(actors=["bo"])
    assert (last.changes, last.index, last.position) == ([delete], 40, db.position)
    assert (db.last_index, db.floor) == (40, 0)


def test_sql_takes_parameters_and_gives_dicts(db: Database) -> None:
    assign(db, 7)
    assign(db, 7, "bo")
    assert db.sql("SELECT id, owner FROM tasks(?)", [1]) == [{"id": 7, "owner": "ana"}]
    assert db.sql("SELECT id, id FROM tasks WHERE owner = :o", {"o": "bo"}) == [
        {"id": 7, "id:1": 7}
    ]
    assert db.sql("SELECT owner FROM tasks(?)", [datetime.now(UTC)]) == [{"owner": "bo"}]
    values = [None, -(2**63), 0.1, "", "é\0", b"", b"\xff"]
    (row,) = db.sql("SELECT ? a, ? b, ? c, ? d, ? e, ? f, ? g;", values)
    assert list(row.values()) == values


def test_sql_keeps_64_bits_and_hides_secrets(tmp_path: Path) -> None:
    schema = """include "wakedb.fbs";
        table T (stored: "t", primary_key: "id") { id: ulong; pin: string (secret); }"""
    row: wakedb.Row = {"id": 2**64 - 1, "pin": "1234"}
    query = "SELECT id, pin FROM t WHERE id = ?"
    with wakedb.open(tmp_path / "db", schema_text=schema) as db:
        with db.write() as txn:
            txn.put("t", row)
        assert db.sql(query, [row["id"]]) == [{**row, "pin": None}]
        assert db.sql(query, [row["id"]], reveal=True) == [row]


@pytest.mark.parametrize(
    ("query", "parameters"),
    [
        ("DELETE FROM tasks", ()),
        ("SELECT ?", ()),
        ("SELECT 1", [1]),
        ("SELECT :a", {"b": 1}),
        ("SELECT ?", [object()]),
        ("SELECT 1; SELECT 2", ()),
        ("", ()),
        ("SELEC", ()),
    ],
)
def test_bad_sql_is_refused(db: Database, query: str, parameters: Any) -> None:
    with pytest.raises(wakedb.InvalidArgumentError):
        db.sql(query, parameters)


def test_sql_leaves_pythons_own_sqlite_alone(db: Database) -> None:
    db.sql("SELECT 1")
    with closing(sqlite3.connect(":memory:")) as own:
        functions = [name for (name,) in own.execute("SELECT name FROM pragma_function_list")]
    assert ("abs" in functions, "wakedb_open" in functions) == (True, False)


def test_a_newcomers_slips_name_the_way_out(db: wakedb.Database) -> None:
    wrong: Any = 1
    with pytest.raises(AttributeError, match=r"with db\.write"):
        cast(Any, db.write()).put("tasks", {"id": 1})
    with pytest.raises(wakedb.InvalidArgumentError, match="schema_text"):
        wakedb.open(db.path, SCHEMA)
    with pytest.raises(TypeError, match="Backoff"):
        db.reconciler("r", lambda _: None, backoff=wrong)
    with pytest.raises(TypeError, match="RateLimit"):
        db.reconciler("r", lambda _: None, rate_limit=wrong)
