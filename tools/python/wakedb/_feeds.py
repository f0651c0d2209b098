"""Subscriptions and consumers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Self

from . import _native
from ._errors import ClosedError
from ._handle import Closeable
from ._tables import WriteTxn, Writing
from ._values import Batch, Duration, Position, error_for

if TYPE_CHECKING:
    from ._database import Database

# With a timeout of 0, a call would pass over a whole backlog that does not match, however long.
_AN_INSTANT = 1e-6


class Feed(Closeable, ABC):
    """Batches in order, for `for` and `async for`. A loop ends at `to`, or at close()."""

    def __init__(self, handle: _native.Handle, db: Database) -> None:
        super().__init__(handle, db)
        self._db = db
        self._is_awaited = False
        self._is_closed = False
        self._finished = False

    @abstractmethod
    def _take(self, timeout: Duration | None) -> Batch | bool:
        """A batch, or else whether there will be no more."""

    @abstractmethod
    def fileno(self) -> int:
        """For select(). When it is readable, call next(timeout=0) until that gives None."""

    def next(self, timeout: Duration | None = None) -> Batch | None:
        """Sleeps until there is a batch. None if the time is up, or it has finished."""
        taken = self._take(timeout)
        if isinstance(taken, Batch):
            return taken
        self._finished = taken
        return None

    @property
    def finished(self) -> bool:
        """next() has found that everything up to `to` was delivered."""
        return self._finished

    def close(self) -> None:
        self._is_closed = True
        super().close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch:
        try:
            batch = self.next()
        except ClosedError:
            if not self._is_closed:
                raise
            batch = None
        if batch is None:
            raise StopIteration
        return batch

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Batch:
        # It is slow to import, and a program that gets here has done so already.
        import asyncio

        # Other tasks get their turn during a backlog. No await follows the taking of a batch, so a
        # cancelled task loses none.
        await asyncio.sleep(0)
        try:
            while (batch := self.next(_AN_INSTANT)) is None and not self._finished:
                if self._is_awaited:
                    raise error_for("misuse", "another task is already waiting for this feed")
                loop, ready, descriptor = asyncio.get_running_loop(), asyncio.Event(), self.fileno()
                loop.add_reader(descriptor, ready.set)
                self._is_awaited = True
                try:
                    await ready.wait()
                finally:
                    self._is_awaited = False
                    loop.remove_reader(descriptor)
        except ClosedError:
            if not self._is_closed:
                raise
            batch = None
        if batch is None:
            raise StopAsyncIteration
        return batch


class Subscription(Feed):
    """Gives every matching event once, in order, a whole transaction at a time."""

    def _take(self, timeout: Duration | None) -> Batch | bool:
        return _native.subscription_next(self._handle, timeout)

    def fileno(self) -> int:
        return _native.subscription_descriptor(self._handle)

    @property
    def position(self) -> Position:
        """The last transaction that it has read, matching or not."""
        return _native.subscription_position(self._handle)


class Consumer(Feed):
    """A subscription whose position is stored under a name.

    Finish each batch with commit() or acknowledge() before you ask for the next.
    """

    def _take(self, timeout: Duration | None) -> Batch | bool:
        return _native.consumer_next(self._handle, timeout)

    def fileno(self) -> int:
        return _native.consumer_descriptor(self._handle)

    def commit(
        self,
        type: str | None = None,
        *,
        actor: str | None = None,
        reason: str | None = None,
        index: int | None = None,
        timeout: Duration | None = None,
    ) -> AbstractContextManager[WriteTxn]:
        """Exactly once: as Database.write(), together with the position of the batch in hand.

        If the block raises, that batch is still in hand.
        """
        timeout = self._db._lock_wait(timeout)
        return Writing(self._db, type, actor, reason, index, timeout, self._handle)

    def acknowledge(self) -> None:
        """At least once: the batch in hand is dealt with. Its position is stored within moments."""
        _native.acknowledge(self._handle)

    def flush(self, timeout: Duration | None = None) -> None:
        """Returns once all that was acknowledged is stored."""
        _native.flush(self._handle, self._db._lock_wait(timeout))

    def close(self) -> None:
        """Stores what was acknowledged, and gives up the name."""
        self._is_closed = True
        _native.close(self._handle)
