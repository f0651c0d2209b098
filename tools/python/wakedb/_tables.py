"""Reading and writing rows."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Self

from . import _native
from ._handle import Closeable, Owner
from ._values import Duration, Key, KeyPart, Point, Position, Row, RowRevisions, error_for, time_at


class Scan(Closeable):
    """An iterator over rows as they were when it began.

    It outlasts the snapshot that it came from, but ends with its transaction.
    """

    def __init__(self, handle: _native.Handle, parent: Owner, is_empty: bool) -> None:
        super().__init__(handle, parent)
        self._is_empty = is_empty

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = None if self._is_empty else _native.next_row(self._handle)
        if row is None:
            raise StopIteration
        return row

    @property
    def bookmark(self) -> bytes:
        """Where its last row stands. Give it to a scan as `after`, for the next page."""
        return _native.bookmark(self._handle)


class Reader(Owner):
    """The reads that a Database, a Snapshot and a WriteTxn share."""

    def _at(self, at: Point) -> _native.Handle:
        raise error_for("invalid_argument", "only a Database can be read with `at`")

    def get(self, table: str, key: Key, *, at: Point | None = None) -> Row | None:
        """The row with a primary key, which is a tuple if it has several parts."""
        return _native.get(self._handle if at is None else self._at(at), table, key)

    def revisions(self, table: str, key: Key) -> RowRevisions:
        """When a row was created and last modified. The latter is what `if_revision` checks."""
        return RowRevisions(*_native.revisions(self._handle, table, key))

    def scan(
        self,
        table: str,
        *,
        index: str | None = None,
        eq: Key = (),
        from_: KeyPart = None,
        to: KeyPart = None,
        prefix: str | bytes | None = None,
        reverse: bool = False,
        limit: int | None = None,
        after: bytes | None = None,
        at: Point | None = None,
    ) -> Scan:
        """Rows in the order of the primary key, or of a secondary index.

        `eq` fixes the first fields of that key. `from_` (inclusive), `to` (exclusive) and `prefix`
        bound the next one.
        """
        options = {"index": index, "eq": eq, "from": from_, "to": to, "prefix": prefix}
        options |= {"reverse": reverse, "limit": limit, "after": after}
        handle = _native.scan(self._handle if at is None else self._at(at), table, options)
        return Scan(handle, self, is_empty=limit == 0)

    @property
    def revision(self) -> int:
        """The last revision that it sees."""
        return _native.state(self._handle).revision

    @property
    def position(self) -> Position:
        state = _native.state(self._handle)
        return Position(state.revision, state.chain)

    @property
    def time(self) -> datetime:
        """When that revision was committed."""
        return time_at(_native.state(self._handle).time_us)

    @property
    def floor(self) -> int:
        """The lowest revision that can still be read."""
        return _native.state(self._handle).floor

    @property
    def last_index(self) -> int | None:
        """The caller's index of the last transaction that gave one."""
        return _native.state(self._handle).last_index

    @property
    def tables(self) -> tuple[str, ...]:
        return _native.state(self._handle).tables


class Snapshot(Reader, Closeable):
    """The database at one revision. It keeps old rows' space in use, so close it soon."""


class WriteTxn(Reader):
    """A transaction in progress, which reads its own writes.

    A call that raises has changed nothing, so you may catch the error and go on.
    """

    _committed: tuple[int, int] | None = None
    _was_unfinished = False

    def __init__(self, db: Owner) -> None:
        self._parent = db

    def put(self, table: str, row: Row, *, if_revision: int | None = None) -> None:
        """Inserts the row, or replaces the one with its key.

        With `if_revision`, it raises ConflictError unless that is the row's modified revision, or
        is 0 and there is no such row.
        """
        _native.put(self._handle, table, row, False, if_revision)

    def insert(self, table: str, row: Row) -> None:
        """Raises ConflictError if a row has its key."""
        _native.put(self._handle, table, row, True, None)

    def update(self, table: str, key: Key, fields: Row) -> bool:
        """Sets some fields of a row, or clears them with None. False if there is no such row."""
        row = self.get(table, key)
        if row is None:
            return False
        edited = row | fields
        names = _native.key_fields(self._handle, table)
        if not fields.keys().isdisjoint(names):
            # A part may be given in another form, such as a datetime or an enum's number.
            named = self.get(table, [edited[name] for name in names])
            if named is None or any(named[name] != row[name] for name in names):
                raise error_for("invalid_argument", f'an update may not change a key of "{table}"')
        self.put(table, edited)
        return True

    def delete(self, table: str, key: Key, *, if_revision: int | None = None) -> bool:
        """Returns whether there was such a row."""
        return _native.delete(self._handle, table, key, if_revision)

    def set_type(self, type: str) -> None:
        _native.describe(self._handle, type, None)

    def set_reason(self, reason: str) -> None:
        _native.describe(self._handle, None, reason)

    def _commit(self) -> tuple[int, int] | None:
        """If Ctrl-C ended the wait for the commit, this waits on."""
        if self._was_unfinished and not self._committed:
            _native.resume_commit(self)
        return self._committed

    @property
    def revision(self) -> int:
        """The last revision that it sees. After the commit, that is its own if it changed a row."""
        return commit[0] if (commit := self._commit()) else super().revision

    @property
    def changes(self) -> int:
        """How many rows its commit changed."""
        if not (commit := self._commit()):
            raise error_for("misuse", "the transaction has not been committed")
        return commit[1]


class Writing(_native.Writing):
    """A transaction's `with` block. The native class gives the WriteTxn its handle, and ends it."""

    def __init__(
        self,
        db: Owner,
        type: str | None,
        actor: str | None,
        reason: str | None,
        index: int | None,
        timeout: Duration | None,
        consumer: _native.Handle | None = None,
    ) -> None:
        self._db = db
        self._consumer = consumer
        self._options: dict[str, object] = {"db": db._handle, "timeout": timeout}
        self._options |= {"type": type, "actor": actor, "reason": reason, "index": index}

    def _new_txn(self) -> WriteTxn:
        return WriteTxn(self._db)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            hint = "; use the txn of `with db.write() as txn`" if hasattr(WriteTxn, name) else ""
            raise AttributeError(f"a transaction's block has no attribute {name!r}{hint}")
