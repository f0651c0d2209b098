"""wakedb, an embedded state database with change-data-capture. Start with wakedb.open()."""

from . import _native
from ._database import Database, open
from ._errors import (
    BusyError,
    ClosedError,
    ConflictError,
    Error,
    HistoryError,
    InvalidArgumentError,
    MisuseError,
    NotFoundError,
    OutcomeUnknownError,
    SchemaError,
    StorageError,
    TimedOutError,
    TrimmedError,
)
from ._feeds import Consumer, Subscription
from ._reconciler import Attempt, Backoff, Outcome, RateLimit, Reconciler
from ._tables import Reader, Scan, Snapshot, WriteTxn
from ._values import (
    HIDDEN,
    Batch,
    Change,
    Event,
    Key,
    KeyFailure,
    Position,
    Row,
    RowRevisions,
    Transaction,
)

__all__ = [
    "HIDDEN",
    "Attempt",
    "Backoff",
    "Batch",
    "BusyError",
    "Change",
    "ClosedError",
    "ConflictError",
    "Consumer",
    "Database",
    "Error",
    "Event",
    "HistoryError",
    "InvalidArgumentError",
    "Key",
    "KeyFailure",
    "MisuseError",
    "NotFoundError",
    "Outcome",
    "OutcomeUnknownError",
    "Position",
    "RateLimit",
    "Reader",
    "Reconciler",
    "Row",
    "RowRevisions",
    "Scan",
    "SchemaError",
    "Snapshot",
    "StorageError",
    "Subscription",
    "TimedOutError",
    "Transaction",
    "TrimmedError",
    "WriteTxn",
    "open",
]
__version__ = _native.version()
