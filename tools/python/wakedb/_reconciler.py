"""Reconcilers whose functions are Python."""

from __future__ import annotations

import enum
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import _native
from ._errors import ClosedError
from ._handle import Closeable
from ._tables import WriteTxn
from ._values import Duration, KeyFailure, microseconds, printable

if TYPE_CHECKING:
    from ._database import Database


class _Kind(enum.IntEnum):
    """The C API's wakedb_outcome."""

    DONE = 0
    REQUEUE = 1
    RETRY = 2
    TERMINAL = 3
    FATAL = 4


class _Until(enum.IntEnum):
    """The C API's WAKEDB_UNTIL_ values."""

    RECONCILED = 0
    ATTEMPTED_THROUGH = 1
    ATTEMPTED = 2
    FINISHED = 3
    SETTLED = 4
    STOPPED = 5


@dataclass(frozen=True)
class Outcome:
    """What came of one attempt at a key. Make one with the functions below."""

    kind: _Kind
    reason: str | None = None
    delay: float | None = None

    @staticmethod
    def done() -> Outcome:
        """The key is as it should be, until an event names it. Returning None means the same."""
        return Outcome(_Kind.DONE)

    @staticmethod
    def requeue_after(delay: Duration) -> Outcome:
        """A success, with another call after the delay, or sooner if an event names the key."""
        return Outcome(_Kind.REQUEUE, delay=microseconds(delay) / 1e6)

    @staticmethod
    def retry(reason: str) -> Outcome:
        """Try again after the backoff. Raising an Exception means the same."""
        return Outcome(_Kind.RETRY, printable(reason))

    @staticmethod
    def terminal(reason: str) -> Outcome:
        """A failure that is not tried again until an event or the owner names the key."""
        return Outcome(_Kind.TERMINAL, printable(reason))

    @staticmethod
    def fatal(reason: str) -> Outcome:
        """Ends the reconciler, as SystemExit does. Its waits and stop() then raise."""
        return Outcome(_Kind.FATAL, printable(reason))


@dataclass(frozen=True)
class Backoff:
    """The delay before a retry doubles with each failure. Up to `jitter` of it is cut at random."""

    first: Duration = 0.01
    longest: Duration = 60
    jitter: float = 0.25


@dataclass(frozen=True)
class RateLimit:
    """Up to `burst` calls at once, and `per_second` in the long run."""

    per_second: float
    burst: int = 1

    def __post_init__(self) -> None:
        if not (self.per_second > 0 and self.burst > 0):
            raise ValueError("a rate limit needs a rate and a burst above 0")


@dataclass(frozen=True)
class Attempt:
    """One call of a reconciler's function."""

    db: Database
    name: str
    key: str
    _stop: _native.Handle = field(repr=False)

    @property
    def stop_requested(self) -> bool:
        """The reconciler is ending. A slow call should then return Outcome.retry()."""
        return _native.stop_requested(self._stop)

    def write(
        self,
        type: str | None = None,
        *,
        reason: str | None = None,
        index: int | None = None,
        timeout: Duration | None = None,
    ) -> AbstractContextManager[WriteTxn]:
        """Database.write() with the reconciler as the actor, so that it does not wake itself."""
        return self.db.write(type, actor=self.name, reason=reason, index=index, timeout=timeout)


def native_function(
    db: Database, name: str, reconcile: Callable[[Attempt], Outcome | None]
) -> Callable[[str, _native.Handle], dict[str, object]]:
    def call(key: str, stop: _native.Handle) -> dict[str, object]:
        outcome = reconcile(Attempt(db, name, key, stop))
        if outcome is not None and not isinstance(outcome, Outcome):
            raise TypeError(f"expected an Outcome or None, not {type(outcome).__name__}")
        return vars(outcome or Outcome.done())

    return call


class Reconciler(Closeable):
    """It runs on threads of its own, until it or its database is closed.

    Each wait returns False if the time is up first, and raises the error that ended it, if any.
    """

    def __init__(self, handle: _native.Handle, db: Database) -> None:
        super().__init__(handle, db)
        self._db = db

    def enqueue(self, key: str) -> None:
        """Asks for a call as an event would, except that the request is not stored."""
        _native.enqueue(self._handle, key)

    def resync(self) -> None:
        """Asks for a call for every key, terminal ones too."""
        _native.resync(self._handle)

    def wait_reconciled(self, revision: int, timeout: Duration | None = None) -> bool:
        """Until each key affected up to that revision has since been reconciled with success."""
        return _native.wait_until(self._handle, _Until.RECONCILED, revision, timeout)

    def wait_attempted_through(self, revision: int, timeout: Duration | None = None) -> bool:
        """Until each such key, and each that is due now, has had an attempt."""
        return _native.wait_until(self._handle, _Until.ATTEMPTED_THROUGH, revision, timeout)

    def wait_attempted(self, timeout: Duration | None = None) -> bool:
        """Until every commit is read, and each key that is due has had an attempt."""
        return _native.wait_until(self._handle, _Until.ATTEMPTED, 0, timeout)

    def wait_finished(self, timeout: Duration | None = None) -> bool:
        """The same, and until each key has succeeded or is terminal. failures() lists those."""
        return _native.wait_until(self._handle, _Until.FINISHED, 0, timeout)

    def wait_settled(self, timeout: Duration | None = None) -> bool:
        """The same, and until no key is failing."""
        return _native.wait_until(self._handle, _Until.SETTLED, 0, timeout)

    def wait_stopped(self, timeout: Duration | None = None) -> bool:
        try:
            return _native.wait_until(self._handle, _Until.STOPPED, 0, timeout)
        except ClosedError:
            return True

    @property
    def active(self) -> bool:
        """It is neither standing by nor stopped."""
        try:
            return _native.active(self._handle)
        except ClosedError:
            return False

    def failures(self) -> list[KeyFailure]:
        return _native.failures(self._handle)

    def stop(self) -> None:
        """Lets running calls finish, stores its state and gives up the name."""
        _native.close(self._handle)
        self._db._reconcilers.discard(self)

    def close(self) -> None:
        """The same as stop()."""
        self.stop()
