"""Rows as dicts."""

import copy
import enum
import json
import math
import pickle
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path
from typing import Any

import pytest

import wakedb
from wakedb import Database, Row

SCHEMA = """include "wakedb.fbs";
enum Color : byte { Red, Green = 3 }
enum Rights : ubyte (bit_flags) { Read, Write }
struct Point { x: float; cells: [short:2]; }
table Round { radius: int; pin: string (secret); }
table Square { side: int; }
union Outline { Round, Square }
table Node { name: string (required); next: Node; }
table Part (stored: "parts", primary_key: "id", index: "by_made=made; by_color=color",
            topic: "Part") {
  id: ulong; low: long; small: ubyte = 5; maybe: int = null; done: bool; real: double; short: float;
  text: string; label: string = "none"; data: [ubyte]; color: Color; rights: Rights;
  colors: [Color]; tags: [string]; at: Point; path: [Point]; outline: Outline; node: Node;
  nodes: [Node]; spec: string (json); made: long (time: "ms"); token: string (secret);
  bulk: string (event_omit);
}
table Blob (stored: "blobs", primary_key: "hash,color") { hash: [ubyte]; color: Color; }
"""
DEFAULTS: Row = {"low": 0, "small": 5, "done": False, "real": 0.0, "short": 0.0, "label": "none"}
DEFAULTS |= {"color": "Red", "rights": 0, "outline_type": "NONE", "made": 0}
FULL: Row = {
    "id": 2**64 - 1,
    "low": -(2**63),
    "small": 255,
    "maybe": 0,
    "done": True,
    "real": 5e-324,
    "short": 0.5,
    "text": "a\0é😀",
    "label": "",
    "data": b"\0\xff",
    "color": "Green",
    "rights": "Read Write",
    "colors": ["Red", 7],
    "tags": [],
    "at": {"x": -1.5, "cells": [1, -2]},
    "path": [{"x": math.inf, "cells": [3, 4]}],
    "outline_type": "Round",
    "outline": {"radius": 2, "pin": "1234"},
    "node": {"name": "a", "next": {"name": "b"}},
    "nodes": [{"name": "c"}],
    "spec": '{"n":1.10,"big":1e999,"n":null}',
    "made": 1_700_000_000_123,
    "token": "s3cr3t",
    "bulk": "long",
}


@pytest.fixture
def db(tmp_path: Path) -> Iterator[Database]:
    with wakedb.open(tmp_path / "state", schema_text=SCHEMA, durability="buffered") as opened:
        yield opened


def stored(db: Database, row: Row) -> Row:
    with db.write() as txn:
        txn.put("parts", row)
    found = db.get("parts", row["id"])
    assert found is not None
    return found


def test_every_kind_of_field_comes_back_as_it_was(db: Database) -> None:
    assert repr(stored(db, dict(reversed(FULL.items())))) == repr(FULL)


def test_a_row_has_the_fields_and_values_of_its_json(db: Database) -> None:
    plain = {name: FULL[name] for name in FULL.keys() - {"data", "spec", "path"}}
    for row in ({"id": 1}, plain):
        found = stored(db, row)
        last = db.sql("SELECT after FROM wakedb_changes ORDER BY revision DESC", reveal=True)[0]
        assert found == json.loads(last["after"])


def test_absent_fields_are_left_out_and_none_means_absent(db: Database) -> None:
    assert stored(db, {**dict.fromkeys(FULL), "id": 1}) == {"id": 1, **DEFAULTS}


def test_putting_back_what_was_read_changes_nothing(db: Database) -> None:
    chance = random.Random(1)
    for key in range(200):
        row = {name: value for name, value in FULL.items() if chance.random() < 0.5}
        if ("outline" in row) != ("outline_type" in row):
            row |= {"outline_type": "Square", "outline": {}}
        real = chance.choice([-0.0, math.nan, 0.1, -math.inf, 1e-40])
        found = stored(db, {**row, "id": key, "real": real, "short": real})
        assert repr(found["real"]) == repr(real)
        with db.write() as txn:
            txn.put("parts", found)
        assert txn.changes == 0


def test_other_forms_of_a_value_are_taken(db: Database) -> None:
    color = enum.IntEnum("color", {"GREEN": 3})
    made = datetime(2026, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))
    row = {"id": 1, "data": bytearray(b"x"), "tags": ("a",), "color": color["GREEN"], "made": made}
    found = stored(db, {**row, "real": 2, "short": Fraction(1, 4)})
    expected: Row = {"data": b"x", "tags": ["a"], "color": "Green", "real": 2.0, "short": 0.25}
    assert found == {"id": 1, **DEFAULTS, **expected, "made": int(made.timestamp()) * 1000}
    assert list(db.scan("parts", index="by_made", from_=made)) == [found]
    assert list(db.scan("parts", index="by_made", to=made)) == []
    assert list(db.scan("parts", index="by_color", eq="Green")) == [found]


def test_keys_may_be_bytes_and_enums(db: Database) -> None:
    row = {"hash": b"\xff\0", "color": "Green"}
    with db.write() as txn:
        txn.put("blobs", row)
    assert db.get("blobs", (b"\xff\0", "Green")) == db.get("blobs", [b"\xff\0", 3]) == row
    with db.write() as txn:
        assert txn.update("blobs", (b"\xff\0", 3), {"color": 3})
        with pytest.raises(wakedb.InvalidArgumentError, match="may not change a key"):
            txn.update("blobs", (b"\xff\0", 3), {"color": 0})
    assert [change.key for change in db.history("blobs", (b"\xff\0", 3))] == [(b"\xff\0", "Green")]


def endless() -> Row:
    node: Row = {"name": "loop"}
    node["next"] = node
    return node


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"id": None}, '"id": missing key'),
        ({"id": -1}, "from 0 to 18446744073709551615"),
        ({"id": 2**64}, "from 0 to 18446744073709551615"),
        ({"low": -(2**63) - 1}, '"low": expected an integer'),
        ({"low": 1.0}, "not float"),
        ({"low": True}, "not bool"),
        ({"low": "1"}, "not str"),
        ({"low": datetime.now(UTC)}, "not datetime"),
        ({"done": 1}, "expected True or False"),
        ({"short": 1e39}, "32-bit float"),
        ({"text": b"x"}, "expected a string, not bytes"),
        ({"text": "\ud800"}, '"text": the text holds a surrogate'),
        ({"data": "x"}, "expected bytes, not str"),
        ({"color": "Gren"}, 'the nearest is "Green"'),
        ({"txet": "x"}, 'unknown field "txet"; the nearest is "text"'),
        ({1: "x"}, "expected a str as a field's name"),
        ({"tags": "abc"}, "expected a list, not str"),
        ({"tags": ["a", None]}, r'"tags\[1\]": expected a string'),
        ({"at": {"cells": [1]}}, "expected 2 elements, not 1"),
        ({"at": [1]}, "expected a dict, not list"),
        ({"outline": {}}, "needs the name of its member"),
        ({"outline_type": "Round"}, "give its value too"),
        ({"nodes": [{}]}, r'"nodes\[0\].name": a required field'),
        ({"node": endless()}, "nesting is over the limit"),
        ({"spec": "{"}, "JSON"),
        ({"spec": {"a": 1}}, "json.dumps"),
        ({"made": datetime(2026, 1, 1, microsecond=1, tzinfo=UTC)}, "in whole ms"),
        ({"text": wakedb.HIDDEN}, "expected a string"),
        ({"data": bytes(2**24 + 1)}, "over the limit"),
    ],
)
def test_a_bad_row_is_refused_by_name(db: Database, fields: Any, message: str) -> None:
    with db.write() as txn:
        with pytest.raises(wakedb.InvalidArgumentError, match=message):
            txn.put("parts", {"id": 1, **fields})
        txn.put("parts", {"id": 2})
    assert [row["id"] for row in db.scan("parts")] == [2]


def test_a_row_that_changes_while_it_is_converted_is_taken_as_it_was(db: Database) -> None:
    class Meddler(Fraction):
        def __float__(self) -> float:
            row["path"].clear()
            row.clear()
            return 1.0

    row: Row = {"id": 1, "path": [{"x": Meddler()}, {"x": 2}], "token": "t" * 100}
    with db.write() as txn:
        txn.put("parts", row)
    found = db.get("parts", 1) or {}
    assert ([point["x"] for point in found["path"]], found["token"]) == ([1, 2], "t" * 100)


def test_an_events_row_hides_secrets_and_cannot_erase_them(db: Database) -> None:
    stored(db, FULL)
    row = next(db.subscribe(start="floor"))[0].row
    hidden: Row = {"token": wakedb.HIDDEN, "bulk": wakedb.HIDDEN}
    assert row == {**FULL, **hidden, "outline": {"radius": 2, "pin": wakedb.HIDDEN}}
    nested_only = {**FULL, "outline": row["outline"]}
    for edit in ({**row}, copy.deepcopy(row), pickle.loads(pickle.dumps(row)), nested_only):
        with pytest.raises(wakedb.InvalidArgumentError), db.write() as txn:
            txn.put("parts", edit)
    assert db.get("parts", FULL["id"]) == FULL
    assert "token" not in stored(db, {**row, "id": 1})


def test_an_older_program_keeps_its_names_and_the_fields_that_it_lacks(tmp_path: Path) -> None:
    schema = 'include "wakedb.fbs"; table T (stored: "t", primary_key: "id") {{ id: int; {} }}'
    old_text = schema.format("owner: string; size: int;")
    with wakedb.open(tmp_path / "db", schema_text=old_text) as old:
        with old.write() as txn:
            txn.put("t", {"id": 1, "owner": "ana", "size": 4})
        new_text = schema.format('who: string (renamed_from: "owner"); size: int; due: int;')
        with wakedb.open(tmp_path / "db", schema_text=new_text, migrate=True) as new:
            with new.write() as txn:
                txn.put("t", {"id": 1, "who": "bo", "due": 9})
            assert old.get("t", 1) == {"id": 1, "owner": "bo", "size": 0}
            with old.write() as txn:
                txn.put("t", {"id": 1, "owner": "cy", "size": 5})
            assert new.get("t", 1) == {"id": 1, "who": "cy", "size": 5, "due": 9}
    widened = 'who: string; size: int (deprecated); due: int; bytes: long (copied_from: "size");'
    with wakedb.open(tmp_path / "db", schema_text=schema.format(widened), migrate=True) as newest:
        assert newest.get("t", 1) == {"id": 1, "who": "cy", "due": 9, "bytes": 5}
