"""Opening a database, and all that starts from one."""

from __future__ import annotations

import atexit
import inspect
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, TypeAlias

from . import _native
from ._errors import Error
from ._feeds import Consumer, Subscription
from ._handle import Closeable
from ._reconciler import Attempt, Backoff, Outcome, RateLimit, Reconciler, native_function
from ._tables import Reader, Snapshot, WriteTxn, Writing
from ._values import (
    Change,
    Duration,
    Event,
    Key,
    KeyFailure,
    Names,
    Point,
    Position,
    Row,
    Transaction,
    error_for,
)

Path: TypeAlias = str | os.PathLike[str]
Start: TypeAlias = Literal["now", "floor", "snapshot"]


class Database(Reader, Closeable):
    """An open database, which any number of threads may share. Its own reads see the present.

    Durations are seconds or a timedelta, and a timeout of None is for ever.
    """

    def __init__(self, handle: _native.Handle, path: str, lock_timeout: Duration | None) -> None:
        super().__init__(handle, None)
        self.path = path
        self._lock_timeout = lock_timeout
        # They go on running even if their caller does not keep them.
        self._reconcilers: set[Reconciler] = set()
        _databases[id(self)] = self

    def __repr__(self) -> str:
        return f"<wakedb.Database {self.path!r}>"

    def _at(self, at: Point) -> _native.Handle:
        return _native.snapshot(self._handle, at)

    def _lock_wait(self, timeout: Duration | None) -> Duration | None:
        return self._lock_timeout if timeout is None else timeout

    def snapshot(self, at: Point | None = None) -> Snapshot:
        """The state now, just after a revision, or at a time."""
        return Snapshot(_native.snapshot(self._handle, at), self)

    def write(
        self,
        type: str | None = None,
        *,
        actor: str | None = None,
        reason: str | None = None,
        index: int | None = None,
        timeout: Duration | None = None,
    ) -> AbstractContextManager[WriteTxn]:
        """A transaction for a `with` block, which commits at its end, or aborts if it raises.

        It raises TimedOutError if another writer does not make way within `timeout`.
        """
        return Writing(self, type, actor, reason, index, self._lock_wait(timeout))

    def history(
        self,
        table: str,
        key: Key,
        *,
        after: Point | None = None,
        to: Point | None = None,
        reverse: bool = False,
        types: Names = (),
        actors: Names = (),
        fields: Names = (),
    ) -> Iterator[Change]:
        """A row's changes, oldest first, through any deletes and new inserts."""
        options: dict[str, object] = {"after": after, "to": to, "reverse": reverse}
        options |= {"types": types, "actors": actors, "fields": fields}
        entries = self._entries(_native.history(self._handle, table, key, options))
        return (change for entry in entries for change in entry.changes)

    def log(
        self,
        *,
        after: Point | None = None,
        to: Point | None = None,
        reverse: bool = False,
        tables: Names = (),
        types: Names = (),
        actors: Names = (),
        fields: Names = (),
    ) -> Iterator[Transaction]:
        """The transactions that match, from the floor to the present unless you give bounds."""
        options = {"after": after, "to": to, "reverse": reverse, "tables": tables}
        options |= {"types": types, "actors": actors, "fields": fields}
        return self._entries(_native.log(self._handle, options))

    def _entries(self, log: _native.Handle) -> Iterator[Transaction]:
        while entry := _native.next_transaction(log):
            yield entry

    def sql(
        self,
        query: str,
        parameters: Sequence[object] | Mapping[str, object] = (),
        *,
        reveal: bool = False,
    ) -> list[Row]:
        """The result of one statement, which only reads. Secrets are None without `reveal`."""
        if isinstance(parameters, str | bytes):
            raise TypeError("the parameters must be a list, a tuple or a dict")
        try:
            if isinstance(parameters, Mapping):
                return _native.sql(self._handle, query, dict(parameters), reveal)
            return _native.sql(self._handle, query, tuple(parameters), reveal)
        except Error:
            # SQLite reports a closed database as it does any failure. This raises ClosedError.
            _native.state(self._handle)
            raise

    def subscribe(
        self,
        *,
        topics: Names = (),
        namespaces: Names = (),
        types: Names = (),
        start: Start | None = None,
        after: int | Position | None = None,
        to: int | None = None,
        complete: bool = False,
    ) -> Subscription:
        """Events from now on, from `start`, or `after` a revision. A topic may be "TOPIC:KEY"."""
        options = _feed_options(topics, namespaces, types, start, after, to, complete)
        return Subscription(_native.subscribe(self._handle, options), self)

    def consumer(
        self,
        name: str,
        *,
        topics: Names = (),
        namespaces: Names = (),
        types: Names = (),
        start: Start | None = None,
        after: int | Position | None = None,
        to: int | None = None,
        complete: bool = False,
        reposition: bool = False,
        timeout: Duration | None = None,
    ) -> Consumer:
        """Resumes where that name left off. A new one begins at the floor, unless told otherwise.

        It stands by while another instance has the name, and raises TimedOutError after `timeout`.
        """
        options = _feed_options(topics, namespaces, types, start, after, to, complete)
        options["reposition"] = reposition
        return Consumer(_native.consumer(self._handle, name, options, timeout), self)

    def reconciler(
        self,
        name: str,
        reconcile: Callable[[Attempt], Outcome | None],
        *,
        topics: Names = (),
        namespaces: Names = (),
        types: Names = (),
        keys: Callable[[Event], Names] | None = None,
        existing: Callable[[], Names] | None = None,
        on_failure: Callable[[KeyFailure], object] | None = None,
        backoff: Backoff | None = None,
        workers: int = 1,
        rate_limit: RateLimit | None = None,
        retry_limit: RateLimit | None = None,
        resync: Duration | None = None,
        start_keys: Names = (),
        resync_on_start: bool = False,
        wake_on_own_writes: bool = False,
        durable: bool = True,
        stand_by: bool = True,
        max_queued: int | None = None,
    ) -> Reconciler:
        """Starts calling `reconcile` for the key of each matching row, and then of each change."""
        if not all(callable(f) for f in (reconcile, *filter(None, (keys, existing, on_failure)))):
            raise TypeError("reconcile, keys, existing and on_failure must be functions")
        if inspect.iscoroutinefunction(reconcile):
            raise TypeError("reconcile runs on a thread of its own, so it cannot be async")
        if workers < 1:
            raise error_for("invalid_argument", "a reconciler needs at least one worker")
        backoff = backoff or Backoff()
        if not isinstance(backoff, Backoff):
            raise TypeError("backoff takes a wakedb.Backoff, such as Backoff(first=1)")
        if not all(isinstance(each, RateLimit | None) for each in (rate_limit, retry_limit)):
            raise TypeError("a limit takes a wakedb.RateLimit, such as RateLimit(per_second=10)")
        options = {
            "name": name,
            "reconcile": native_function(self, name, reconcile),
            "topics": topics,
            "namespaces": namespaces,
            "types": types,
            "keys": keys,
            "existing": existing,
            "on_failure": on_failure,
            "backoff_first": backoff.first,
            "backoff_longest": backoff.longest,
            "jitter": backoff.jitter,
            "workers": workers,
            "rate_per_second": rate_limit and rate_limit.per_second,
            "rate_burst": rate_limit and rate_limit.burst,
            "retry_per_second": retry_limit and retry_limit.per_second,
            "retry_burst": retry_limit and retry_limit.burst,
            "resync": resync,
            "start_keys": start_keys,
            "resync_on_start": resync_on_start,
            "wake_on_own_writes": wake_on_own_writes,
            "durable": durable,
            "stand_by": stand_by,
            "max_queued": max_queued,
        }
        started = Reconciler(_native.reconciler(self._handle, options, self._lock_timeout), self)
        self._reconcilers.add(started)
        return started

    def wait_past(self, seen: int, timeout: Duration | None = None) -> bool:
        """Sleeps until there is a revision after `seen`. False if the time is up first."""
        return _native.wait_past(self._handle, seen, timeout)

    def wait_for_consumer(self, name: str, revision: int, timeout: Duration | None = None) -> bool:
        """Sleeps until a consumer or reconciler, in any process, has dealt with that revision."""
        return _native.wait_for_consumer(self._handle, name, revision, timeout)

    def drop_consumer(self, name: str) -> bool:
        """Forgets one that is not active, and returns whether there was one."""
        return _native.drop_consumer(self._handle, name, self._lock_timeout)

    def sync(self) -> None:
        """Makes every commit so far durable. Only durability="buffered" needs it."""
        _native.sync(self._handle)

    def close(self) -> None:
        """Closes all that came from it, waits for its reconcilers' running calls, and syncs."""
        _native.close(self._handle)
        self._reconcilers.clear()


def _feed_options(
    topics: Names,
    namespaces: Names,
    types: Names,
    start: Start | None,
    after: int | Position | None,
    to: int | None,
    complete: bool,
) -> dict[str, object]:
    revision, chain = after if isinstance(after, tuple) else (after, None)
    filters = {"topics": topics, "namespaces": namespaces, "types": types, "complete": complete}
    return {**filters, "start": start, "after": revision, "chain": chain, "to": to}


def open(
    path: Path,
    schema: Path | None = None,
    *,
    schema_text: str | None = None,
    include_directories: Iterable[Path] = (),
    read_only: bool = False,
    create: bool = True,
    migrate: bool = False,
    migration_actor: str | None = None,
    allow_drop: bool = False,
    durability: Literal["synced", "buffered"] = "synced",
    lock_timeout: Duration | None = None,
    permissions: int | None = None,
    max_snapshots: int | None = None,
    max_unfolded_bytes: int | None = None,
    max_unpacked_bytes: int | None = None,
    max_table_bytes: int | None = None,
    segment_bytes: int | None = None,
    on_error: Callable[[str, Error], object] | None = None,
) -> Database:
    """Opens a database. Given a schema's file or text, it creates one that is missing.

    The options are those of the C++ library. `on_error` is told the task and the error of each
    failure in the background, which is otherwise printed. It must not use the database.
    """
    if durability not in ("synced", "buffered"):
        raise error_for("invalid_argument", 'durability must be "synced" or "buffered"')
    if isinstance(schema, str) and "{" in schema and not os.path.exists(schema):
        raise error_for("invalid_argument", "schema is a file's path: give text as schema_text")
    options = {
        "schema": None if schema is None else os.fsencode(schema),
        "schema_text": schema_text,
        "include_directories": [os.fsencode(directory) for directory in include_directories],
        "read_only": read_only,
        "create": create,
        "migrate": migrate,
        "migration_actor": migration_actor,
        "allow_drop": allow_drop,
        "buffered": durability == "buffered",
        "lock_timeout": lock_timeout,
        "permissions": permissions,
        "max_snapshots": max_snapshots,
        "max_unfolded_bytes": max_unfolded_bytes,
        "max_unpacked_bytes": max_unpacked_bytes,
        "max_table_bytes": max_table_bytes,
        "segment_bytes": segment_bytes,
        "on_error": on_error,
    }
    return Database(_native.open(os.fsencode(path), options), os.fspath(path), lock_timeout)


# A closed one stays, since a close inside a reconciler's function finishes in the background.
_databases: weakref.WeakValueDictionary[int, Database] = weakref.WeakValueDictionary()
# What a child inherits is its parent's to close.
os.register_at_fork(after_in_child=_databases.clear)


@atexit.register
def _close_all() -> None:
    """Reconcilers must stop while the interpreter can still run their functions."""
    # The references are copied in one step, since a daemon thread may be opening another.
    databases = [reference() for reference in _databases.valuerefs()]
    _native.close_together(*[db._handle for db in databases if db is not None])
