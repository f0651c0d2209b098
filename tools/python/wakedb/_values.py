"""The plain values that calls take and return, and the conversions that the native module asks for.

The native module fills in these classes by position, so the order of their fields matters.
"""

import enum
import numbers
import operator
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from os.path import dirname
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from ._errors import BY_CODE, Error, TrimmedError

Row: TypeAlias = dict[str, Any]
KeyPart: TypeAlias = int | float | str | bytes | datetime | None
Key: TypeAlias = KeyPart | tuple[KeyPart, ...] | list[Any]
Point: TypeAlias = int | datetime
Duration: TypeAlias = float | timedelta
Names: TypeAlias = str | Iterable[str]


class Hidden(enum.Enum):
    """Stands in an event's row for a `secret` or `event_omit` field."""

    HIDDEN = "hidden"

    def __repr__(self) -> str:
        return "wakedb.HIDDEN"

    def __bool__(self) -> bool:
        return False


HIDDEN: Final = Hidden.HIDDEN


class Position(NamedTuple):
    """A revision, with the hash of the history that led to it."""

    revision: int
    chain: int


class State(NamedTuple):
    revision: int
    chain: int
    time_us: int
    floor: int
    last_index: int | None
    tables: tuple[str, ...]


class RowRevisions(NamedTuple):
    """The revisions that inserted a row and last changed it. Both are 0 if there is no such row."""

    created: int
    modified: int


class _Images:
    __slots__ = ()
    before: Row | None
    after: Row | None

    @property
    def row(self) -> Row:
        """The row after the change, or before it if it was deleted."""
        return self.after or self.before or {}


@dataclass(slots=True)
class Change(_Images):
    """One row's change, with the transaction that made it. Its rows hold their secrets."""

    op: Literal["insert", "update", "delete"]
    table: str
    key: Any
    before: Row | None
    after: Row | None
    revision: int
    time: datetime
    type: str
    actor: str
    reason: str
    past_erased: bool


@dataclass(slots=True)
class Transaction:
    """A committed transaction, as the log has it."""

    position: Position
    time: datetime
    type: str
    actor: str
    reason: str
    index: int | None
    changes: list[Change]
    schema_changes: tuple[str, ...]
    erased_changes: tuple[str, ...]

    @property
    def revision(self) -> int:
        return self.position.revision


@dataclass(slots=True)
class Event(_Images):
    """One row's change, or one row of a snapshot, as a subscriber sees it. Its `key` is text."""

    op: Literal["insert", "update", "delete", "snapshot"]
    table: str
    topic: str
    type: str
    key: str
    previous_key: str
    namespace: str
    filter_keys: tuple[str, ...]
    revision: int
    index: int
    before: Row | None
    after: Row | None
    past_erased: bool


@dataclass(slots=True)
class Batch:
    """The matching events of one transaction, or some rows of a snapshot. Loop over it for them."""

    events: list[Event]
    revision: int
    _chain: int
    index: int
    _time_us: int
    actor: str
    reason: str
    is_snapshot: bool
    starts_snapshot: bool
    ends_snapshot: bool
    erased_topics: tuple[str, ...]

    @property
    def position(self) -> Position:
        """Where to resume once this batch is handled."""
        return Position(self.revision, self._chain)

    @property
    def time(self) -> datetime:
        return time_at(self._time_us)

    def __iter__(self) -> Iterator[Event]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, ordinal: int) -> Event:
        return self.events[ordinal]

    def __bool__(self) -> bool:
        # A batch may have no events, and must not then end `while batch := feed.next()`.
        return True


@dataclass(slots=True)
class KeyFailure:
    """A reconciler's key whose last attempt failed. `retry_at` is None if that is terminal."""

    key: str
    attempts: int
    reason: str
    retry_at: datetime | None
    since: int

    @property
    def terminal(self) -> bool:
        return self.retry_at is None


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CENTURY_SECONDS = 36500 * 86400


def time_at(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


def since_1970(time: object) -> int:
    if not isinstance(time, datetime):
        raise TypeError(f"expected a revision or a datetime, not {type(time).__name__}")
    return (time.astimezone(UTC) - _EPOCH) // _MICROSECOND


def microseconds(duration: Duration) -> int:
    """Rounded up. A duration that has already passed is 0, and the longest is a century."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return -int(-min(max(seconds, 0), _CENTURY_SECONDS) * 1e6 // 1)


def plain(value: Any) -> int | float | str | None:
    """A datetime as text, another library's number as Python's own, and anything else as None."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    if isinstance(value, numbers.Integral):
        return operator.index(value)
    return float(value) if isinstance(value, numbers.Real) else None


def key_list(keys: Names) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)


def printable(text: str) -> str:
    """Text that the C API takes, whatever it held."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def reason_for(exception: BaseException) -> str:
    """What a reconciler's function raised, and where."""
    reason = "".join(traceback.format_exception_only(type(exception), exception)).strip()
    frames = traceback.extract_tb(exception.__traceback__)
    own = [frame for frame in frames if dirname(frame.filename) != dirname(__file__)]
    return printable(f"{reason} ({own[-1].filename}:{own[-1].lineno})" if own else reason)


def error_for(code: str, message: str, floor: int = 0) -> Error:
    error = BY_CODE.get(code, Error)(message)
    error.code = code
    if isinstance(error, TrimmedError):
        error.floor = floor
    return error
