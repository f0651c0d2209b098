// wakedb for C, and for bindings to other languages. The manual's page is docs/c.md. A call means
// what the C++ call of the same name does, and these rules hold for all of them.
//
// Errors. A call that can fail returns a wakedb_code. If that is not WAKEDB_OK, it has set its
// result to NULL and, unless `error` is NULL, has set *error to a new wakedb_error. A missing row
// and the end of a loop are no failures: they are WAKEDB_OK with a NULL result.
//
// Ownership. Give each handle, result and error that you receive to wakedb_free(), once and in any
// order. A result never changes, and all that it points to lives until it is freed, whatever is
// closed meanwhile. Arguments are copied, and need last only for the call.
//
// Threads. Any thread may use or close any handle at any time, even while others are using it. Only
// wakedb_free() must come after every other use. After fork(), the child gets WAKEDB_MISUSE from
// the handles that it inherited, may close and free them to no effect, and must open its own.
//
// Waits. A call with `timeout_us` and `stop` gives up with WAKEDB_TIMED_OUT or WAKEDB_CANCELLED,
// and can then be repeated. A timeout of 0 never sleeps, but passes over any backlog that does not
// match. `stop` may be NULL. Durations are in microseconds, and times in those since 1970 in UTC.
// A commit, a sync or a close cannot be taken back, so there the two end only the wait: the call
// gives WAKEDB_UNFINISHED, the work goes on, and repeating the call tells how it ended.
//
// Later releases add only functions, codes, and members at the end of options and of results. So
// set `size` to the sizeof an options struct, and leave at zero what you do not need, which is the
// default; NULL gives every default. Never make or copy a result yourself.

#ifndef WAKEDB_WAKEDB_C_H
#define WAKEDB_WAKEDB_C_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Errors, handles and values ----

/// Those up to WAKEDB_FATAL_OUTCOME are the C++ ErrorCode. A failed write has committed nothing,
/// except perhaps after WAKEDB_OUTCOME_UNKNOWN or WAKEDB_UNFINISHED.
typedef enum wakedb_code {
  WAKEDB_OK = 0,
  WAKEDB_INVALID_ARGUMENT = 1,
  WAKEDB_INVALID_SCHEMA = 2,
  WAKEDB_SCHEMA_MISMATCH = 3,
  WAKEDB_NOT_FOUND = 4,
  WAKEDB_ALREADY_EXISTS = 5,
  WAKEDB_CONFLICT = 6,
  WAKEDB_UNIQUE_VIOLATION = 7,
  WAKEDB_LIMIT_EXCEEDED = 8,
  WAKEDB_NOT_A_DATABASE = 9,
  WAKEDB_UNSUPPORTED_FORMAT = 10,
  WAKEDB_READ_ONLY = 11,
  WAKEDB_BUSY = 12,
  WAKEDB_TIMED_OUT = 13,
  WAKEDB_MISUSE = 14,
  WAKEDB_IO = 15,
  WAKEDB_NO_SPACE = 16,
  WAKEDB_OUTCOME_UNKNOWN = 17,
  WAKEDB_DAMAGED = 18,
  WAKEDB_TRIMMED = 19,
  WAKEDB_OTHER_HISTORY = 20,
  WAKEDB_FATAL_OUTCOME = 21,
  WAKEDB_CLOSED = 100,     ///< The handle or its database was closed, or the transaction has ended.
  WAKEDB_CANCELLED = 101,  ///< The wait's `stop` was requested.
  WAKEDB_NO_MEMORY = 102,
  WAKEDB_FAILED = 103,      ///< Anything else, such as the failure of one of your functions.
  WAKEDB_UNFINISHED = 104,  ///< The wait for a commit, a sync or a close ended, but that goes on.
} wakedb_code;

typedef struct wakedb_error {
  wakedb_code code;
  const char* message;
  uint64_t floor;  ///< With WAKEDB_TRIMMED, the lowest revision that can still be read.
} wakedb_error;

typedef struct wakedb_db wakedb_db;
typedef struct wakedb_snapshot wakedb_snapshot;
typedef struct wakedb_txn wakedb_txn;
typedef struct wakedb_cursor wakedb_cursor;
typedef struct wakedb_log wakedb_log;
typedef struct wakedb_subscription wakedb_subscription;
typedef struct wakedb_consumer wakedb_consumer;
typedef struct wakedb_reconciler wakedb_reconciler;
typedef struct wakedb_stop wakedb_stop;
/// A wakedb_snapshot, a wakedb_txn, or a wakedb_db, which reads the present state.
typedef void wakedb_reader;

/// Text or bytes. A zero byte follows only where one is a result of its own.
typedef struct wakedb_bytes {
  const char* data;
  size_t size;
} wakedb_bytes;

/// Names, followed by NULL. A list that is itself NULL is empty.
typedef const char* const* wakedb_names;

enum { WAKEDB_ABSENT, WAKEDB_BOOL, WAKEDB_INT, WAKEDB_UINT, WAKEDB_REAL, WAKEDB_TEXT };

/// A part of a key, or the value of a field. In a key, an enum is its number or its name.
typedef struct wakedb_value {
  int32_t kind;
  int64_t integer;  ///< For WAKEDB_BOOL and WAKEDB_INT, and the bits of a WAKEDB_UINT.
  double real;
  wakedb_bytes text;  ///< A string, or bytes.
} wakedb_value;

static inline wakedb_value wakedb_int(int64_t integer) {
  const wakedb_value value = {WAKEDB_INT, integer, 0, {NULL, 0}};
  return value;
}
static inline wakedb_value wakedb_text(const char* text) {
  const wakedb_value value = {WAKEDB_TEXT, 0, 0, {text, strlen(text)}};
  return value;
}

/// A revision, with the hash of the history that led to it.
typedef struct wakedb_position {
  uint64_t revision;
  uint64_t chain;
} wakedb_position;

enum { WAKEDB_AT_DEFAULT, WAKEDB_AT_REVISION, WAKEDB_AT_TIME };

/// A point in the history. A time stands for the last revision at or before it.
typedef struct wakedb_point {
  int32_t kind;
  uint64_t revision;
  int64_t time_us;
} wakedb_point;

/// As a timeout. Any negative number means the same.
#define WAKEDB_FOREVER INT64_C(-1)

/// The library's version, such as "2.0.0", and the name of a code, such as "not_found".
const char* wakedb_version(void);
const char* wakedb_code_name(wakedb_code code);

/// Ends any handle now: its waits and later calls give WAKEDB_CLOSED. It may be closed again.
///
/// A transaction is aborted. A consumer stores its position. A reconciler lets running calls finish
/// and stores its state, and the error that ended it, if any, is returned. A database closes every
/// handle that came from it, and syncs. Inside one of your own functions that wakedb has called,
/// these last three finish closing in the background, since they might wait for that function.
wakedb_code wakedb_close(void* handle, wakedb_error** error);
wakedb_code wakedb_close_within(void* handle, int64_t timeout_us, wakedb_stop* stop,
                                wakedb_error** error);
/// Frees a handle, a result or an error, and ignores NULL. It closes a handle first, except that a
/// database stays open until the last handle that came from it is freed too. It does not wait
/// for the handle's own commit or close, if that was left unfinished.
void wakedb_free(const void* object);

/// A stop cancels every wait that it is given, from its request on. NULL if memory ran out.
wakedb_stop* wakedb_stop_new(void);
/// It is not for signal handlers.
void wakedb_stop_request(wakedb_stop* stop);
bool wakedb_stop_requested(const wakedb_stop* stop);

// ---- Opening ----

enum { WAKEDB_SYNCED, WAKEDB_BUFFERED };

typedef struct wakedb_options {
  size_t size;
  bool read_only;
  bool no_create;
  bool migrate;
  bool allow_drop;
  /// For a language whose tasks take turns on threads, as Go's do. A transaction then belongs to
  /// no thread, so a second wakedb_begin() always waits for the first.
  bool shared_threads;
  int32_t durability;
  uint32_t permissions;
  uint32_t max_snapshots;
  /// In place of the schema's text: its file, which may include others.
  const char* schema_file;
  wakedb_names include_directories;
  const char* migration_actor;
  /// Limits every wait for another writer, even in closing and in the background. It does not
  /// limit a wait for a sync: the timeout of the call does.
  int64_t lock_timeout_us;
  uint64_t max_unfolded_bytes;
  uint64_t max_unpacked_bytes;
  uint64_t segment_bytes;
  uint64_t max_table_bytes;
  /// Is told of each failure in the background, which is otherwise printed on standard error. It
  /// runs on any thread, is lent `error`, and must not use the database.
  void (*on_error)(void* context, const char* task, const wakedb_error* error);
  /// Is called once, when `context` will not be used again, even if opening fails.
  void (*release)(void* context);
  void* context;
} wakedb_options;

/// With a schema, it creates a database that is missing. Without one, the database must exist. A
/// directory may be open any number of times, in one process or in several.
wakedb_code wakedb_open(const char* path, const char* schema_text, const wakedb_options* options,
                        int64_t timeout_us, wakedb_stop* stop, wakedb_db** db,
                        wakedb_error** error);
/// Makes every commit so far durable. Only WAKEDB_BUFFERED needs it. A repeated call also covers
/// the commits that were made meanwhile, so its timeout must allow for one whole sync.
wakedb_code wakedb_sync(wakedb_db* db, int64_t timeout_us, wakedb_stop* stop, wakedb_error** error);
/// Sleeps until there is a revision after `seen`.
wakedb_code wakedb_wait_past(wakedb_db* db, uint64_t seen, int64_t timeout_us, wakedb_stop* stop,
                             wakedb_error** error);

// ---- Tables and rows ----

/// One version of a table. It needs no freeing, and lives until its database, and every handle and
/// result that came from that, is freed. Until then its address identifies it.
typedef struct wakedb_table {
  const char* name;
  const char* topic;
  wakedb_names primary_key;
  /// A binary FlatBuffers schema (.bfbs), whose root table is this one's. Fields keep the
  /// attributes secret, event_omit, json, time, bit_flags (on enums) and copied_from, and a
  /// string's default is its attribute "default". A field that is copied_from another may still be
  /// stored in that one, with its type; wakedb_row_json() and wakedb_row_field() allow for that.
  wakedb_bytes binary_schema;
} wakedb_table;

typedef struct wakedb_row {
  const wakedb_table* table;
  wakedb_bytes bytes;  ///< A verified FlatBuffer, aligned to 8 bytes.
  uint64_t created;
  uint64_t modified;
  bool redacted;  ///< It is an event's image, which has no `secret` or `event_omit` fields.
} wakedb_row;

/// The table as the schema given to wakedb_open() has it, or else as the reader's schema does, even
/// if it was dropped. Gets and scans show that version's fields, and a put keeps the values of any
/// fields that were added since.
wakedb_code wakedb_find_table(wakedb_reader* reader, const char* name, const wakedb_table** table,
                              wakedb_error** error);

/// The row as a JSON object, and its primary key as a JSON array. Secret fields are left out
/// unless `reveal` is set.
wakedb_code wakedb_row_json(const wakedb_row* row, bool reveal, const wakedb_bytes** json,
                            wakedb_error** error);
wakedb_code wakedb_row_key_json(const wakedb_row* row, const wakedb_bytes** json,
                                wakedb_error** error);
/// The value of a scalar, string or bytes field, such as "owner" or "limits.cpu".
wakedb_code wakedb_row_field(const wakedb_row* row, const char* path, const wakedb_value** value,
                             wakedb_error** error);

// ---- Reading ----

/// The state at a point, or now if `at` is NULL. It keeps old rows' space from being reused, so
/// close it soon.
wakedb_code wakedb_snapshot_open(wakedb_db* db, const wakedb_point* at, wakedb_snapshot** snapshot,
                                 wakedb_error** error);

typedef struct wakedb_state {
  wakedb_position position;
  int64_t time_us;
  uint64_t floor;
  bool has_last_index;
  uint64_t last_index;
  const char* schema_text;
  wakedb_names tables;
} wakedb_state;

wakedb_code wakedb_state_of(wakedb_reader* reader, const wakedb_state** state,
                            wakedb_error** error);

/// `key` is an array with a value for each part of the primary key.
wakedb_code wakedb_get(wakedb_reader* reader, const wakedb_table* table, const wakedb_value* key,
                       size_t key_parts, const wakedb_row** row, wakedb_error** error);

typedef struct wakedb_scan_options {
  size_t size;
  const char* index;  ///< By default, the primary key.
  /// Values for the first fields of the key.
  const wakedb_value* eq;
  size_t eq_count;
  /// Bounds on the next field. `from` is inclusive and `to` exclusive, whatever the direction.
  wakedb_value from;
  wakedb_value to;
  wakedb_value prefix;
  bool reverse;
  wakedb_bytes after;  ///< A bookmark, to go on from.
  size_t limit;
} wakedb_scan_options;

/// The cursor sees the rows as they are now. It goes on working after its snapshot is closed or
/// freed, but ends with its transaction. Once it has given NULL, it holds no snapshot open.
wakedb_code wakedb_scan(wakedb_reader* reader, const wakedb_table* table,
                        const wakedb_scan_options* options, wakedb_cursor** cursor,
                        wakedb_error** error);
wakedb_code wakedb_cursor_next(wakedb_cursor* cursor, const wakedb_row** row, wakedb_error** error);
/// Where the row that it last gave stands in the order.
wakedb_code wakedb_cursor_bookmark(wakedb_cursor* cursor, const wakedb_bytes** bookmark,
                                   wakedb_error** error);

// ---- Writing ----

typedef struct wakedb_txn_info {
  size_t size;
  const char* type;
  const char* actor;  ///< In a reconciler's function, the default is the reconciler's name.
  const char* reason;
  bool has_index;
  uint64_t index;
} wakedb_txn_info;

/// Waits to become the only writer. The transaction belongs to the thread that last used it, and a
/// call there that would wait for it, such as a second begin, gives WAKEDB_MISUSE.
wakedb_code wakedb_begin(wakedb_db* db, const wakedb_txn_info* info, int64_t timeout_us,
                         wakedb_stop* stop, wakedb_txn** txn, wakedb_error** error);

enum {
  WAKEDB_JSON = 1,    ///< The row is a JSON object, and not a FlatBuffer.
  WAKEDB_INSERT = 2,  ///< Gives WAKEDB_ALREADY_EXISTS if a row has its key.
  /// The row was made from an event's image, or from JSON without its secrets. It is refused if it
  /// would erase a hidden field.
  WAKEDB_REDACTED = 4,
};

/// As `expected`, it turns off the check below.
#define WAKEDB_ANY_REVISION UINT64_MAX

// These three give WAKEDB_CONFLICT unless `expected` is the row's modified revision, or is 0 and
// there is no such row. One that fails has changed nothing, and the transaction may go on. `found`
// may be NULL.

wakedb_code wakedb_put(wakedb_txn* txn, const wakedb_table* table, const void* row, size_t size,
                       uint32_t flags, uint64_t expected, wakedb_error** error);
/// Sets the members of a JSON object in the row, if there is one. A null clears its field.
wakedb_code wakedb_patch(wakedb_txn* txn, const wakedb_table* table, const wakedb_value* key,
                         size_t key_parts, const char* json, uint64_t expected, bool* found,
                         wakedb_error** error);
wakedb_code wakedb_erase(wakedb_txn* txn, const wakedb_table* table, const wakedb_value* key,
                         size_t key_parts, uint64_t expected, bool* found, wakedb_error** error);
/// Replaces the type and the reason that it began with. NULL leaves one as it is.
wakedb_code wakedb_describe(wakedb_txn* txn, const char* type, const char* reason,
                            wakedb_error** error);

typedef struct wakedb_committed {
  uint64_t revision;  ///< The one that it took or, if it changed no row, the one that it saw.
  uint64_t changes;
} wakedb_committed;

/// Returns once the commit is durable. The transaction ends, even if this fails or is left
/// unfinished. `committed` may be NULL.
wakedb_code wakedb_commit(wakedb_txn* txn, int64_t timeout_us, wakedb_stop* stop,
                          wakedb_committed* committed, wakedb_error** error);
/// The same as wakedb_close(), so it does nothing after a commit.
wakedb_code wakedb_abort(wakedb_txn* txn, wakedb_error** error);

// ---- The log, and the history of a row ----

enum { WAKEDB_OP_INSERT, WAKEDB_OP_UPDATE, WAKEDB_OP_DELETE, WAKEDB_OP_SNAPSHOT };

/// Its rows hold their secrets. Here and in events, a row has the table's version of its time.
typedef struct wakedb_change {
  int32_t op;
  bool past_erased;
  const wakedb_table* table;
  const wakedb_row* before;  ///< NULL for an insert.
  const wakedb_row* after;   ///< NULL for a delete.
} wakedb_change;

/// A transaction, with those of its changes that the filter admits.
typedef struct wakedb_log_entry {
  wakedb_position position;
  int64_t time_us;
  wakedb_bytes type;
  wakedb_bytes actor;
  wakedb_bytes reason;
  bool has_index;
  uint64_t index;
  size_t count;
  const wakedb_change* const* changes;
  wakedb_names schema_changes;  ///< For a migration, a sentence for each difference.
  wakedb_names erased_changes;  ///< The table of each change that was erased.
} wakedb_log_entry;

typedef struct wakedb_log_filter {
  size_t size;
  wakedb_point after;  ///< By default, the floor.
  wakedb_point to;     ///< Inclusive, and by default the present. A later revision is waited for.
  bool reverse;
  wakedb_names tables;
  wakedb_names types;
  wakedb_names actors;
  wakedb_names fields;
} wakedb_log_filter;

wakedb_code wakedb_log_open(wakedb_db* db, const wakedb_log_filter* filter, wakedb_log** log,
                            wakedb_error** error);
/// The same for one row, through any deletes and new inserts. Each entry has one change.
wakedb_code wakedb_history_open(wakedb_db* db, const wakedb_table* table, const wakedb_value* key,
                                size_t key_parts, const wakedb_log_filter* filter, wakedb_log** log,
                                wakedb_error** error);
wakedb_code wakedb_log_next(wakedb_log* log, int64_t timeout_us, wakedb_stop* stop,
                            const wakedb_log_entry** entry, wakedb_error** error);
/// As `wakedb log` prints it, with the key and the fields that changed.
wakedb_code wakedb_change_json(const wakedb_change* change, bool reveal, const wakedb_bytes** json,
                               wakedb_error** error);

// ---- Subscriptions and consumers ----

typedef struct wakedb_event {
  int32_t op;
  bool past_erased;
  const wakedb_table* table;  ///< It has the topic.
  const wakedb_row* before;   ///< NULL for an insert, and for a row of a snapshot.
  const wakedb_row* after;    ///< NULL for a delete.
  wakedb_bytes type;
  wakedb_bytes key;
  wakedb_bytes previous_key;
  wakedb_bytes event_namespace;
  size_t filter_key_count;
  const wakedb_bytes* filter_keys;
  uint64_t revision;
  uint64_t index;
} wakedb_event;

/// The events of one transaction that match, or some rows of a snapshot.
typedef struct wakedb_batch {
  wakedb_position position;
  uint64_t index;
  int64_t time_us;
  wakedb_bytes actor;
  wakedb_bytes reason;
  bool is_snapshot;
  bool starts_snapshot;  ///< Clear what was built from an earlier snapshot that was cut short.
  bool ends_snapshot;
  size_t count;
  const wakedb_event* const* events;
  wakedb_names erased_topics;
} wakedb_batch;

enum {
  WAKEDB_START_DEFAULT,  ///< Now for a subscription, and the floor for a consumer.
  WAKEDB_START_NOW,
  WAKEDB_START_FLOOR,
  WAKEDB_START_SNAPSHOT,
  WAKEDB_START_AFTER_REVISION,  ///< After `after.revision`.
  WAKEDB_START_AFTER_POSITION,  ///< The same, and `after.chain` is checked.
};

typedef struct wakedb_subscribe_options {
  size_t size;
  wakedb_names topics;  ///< Each is "TOPIC" or "TOPIC:KEY".
  wakedb_names namespaces;
  wakedb_names types;
  int32_t start;
  wakedb_position after;
  bool complete;
  bool reposition;  ///< A consumer begins at `start` even if it has a stored position.
  bool has_to;
  uint64_t to;  ///< The last revision to deliver, after which the next batch is NULL.
} wakedb_subscribe_options;

wakedb_code wakedb_subscribe(wakedb_db* db, const wakedb_subscribe_options* options,
                             wakedb_subscription** subscription, wakedb_error** error);
wakedb_code wakedb_subscription_next(wakedb_subscription* subscription, int64_t timeout_us,
                                     wakedb_stop* stop, const wakedb_batch** batch,
                                     wakedb_error** error);
/// The last transaction that it has read, matching or not.
wakedb_code wakedb_subscription_position(wakedb_subscription* subscription,
                                         wakedb_position* position, wakedb_error** error);
/// A descriptor for poll() and event loops. Whenever it is readable, take batches with a timeout of
/// 0 until that gives WAKEDB_TIMED_OUT. Closing the subscription or its database makes it readable,
/// and it stays open until the subscription is freed.
wakedb_code wakedb_subscription_descriptor(wakedb_subscription* subscription, int* descriptor,
                                           wakedb_error** error);
/// The batch as the frame that `wakedb events` prints.
wakedb_code wakedb_batch_json(const wakedb_batch* batch, const wakedb_bytes** json,
                              wakedb_error** error);

/// A subscription whose position is stored under a name. It waits until no other instance has that.
wakedb_code wakedb_consumer_open(wakedb_db* db, const char* name,
                                 const wakedb_subscribe_options* options, int64_t timeout_us,
                                 wakedb_stop* stop, wakedb_consumer** consumer,
                                 wakedb_error** error);
/// The batch is in hand until it is committed or acknowledged. Asking for another before that gives
/// WAKEDB_MISUSE.
wakedb_code wakedb_consumer_next(wakedb_consumer* consumer, int64_t timeout_us, wakedb_stop* stop,
                                 const wakedb_batch** batch, wakedb_error** error);
/// Exactly once: as wakedb_commit(), together with the position of the batch in hand. If it fails,
/// that is still in hand; but after WAKEDB_OUTCOME_UNKNOWN the consumer must be opened anew.
wakedb_code wakedb_consumer_commit(wakedb_consumer* consumer, wakedb_txn* txn, int64_t timeout_us,
                                   wakedb_stop* stop, wakedb_committed* committed,
                                   wakedb_error** error);
/// At least once: the position is stored within moments, or by the time that a flush returns.
wakedb_code wakedb_consumer_acknowledge(wakedb_consumer* consumer, wakedb_error** error);
wakedb_code wakedb_consumer_flush(wakedb_consumer* consumer, int64_t timeout_us, wakedb_stop* stop,
                                  wakedb_error** error);
wakedb_code wakedb_consumer_descriptor(wakedb_consumer* consumer, int* descriptor,
                                       wakedb_error** error);

/// Sleeps until a consumer or reconciler, in any process, has dealt with all up to `revision`.
wakedb_code wakedb_wait_for_consumer(wakedb_db* db, const char* name, uint64_t revision,
                                     int64_t timeout_us, wakedb_stop* stop, wakedb_error** error);
/// Forgets one, which then holds no log back. Gives WAKEDB_BUSY if it is active.
wakedb_code wakedb_drop_consumer(wakedb_db* db, const char* name, int64_t timeout_us,
                                 wakedb_stop* stop, bool* found, wakedb_error** error);

// ---- Reconcilers ----

typedef enum wakedb_outcome {
  WAKEDB_DONE = 0,
  WAKEDB_REQUEUE = 1,   ///< A success, with another call after wakedb_reply_delay().
  WAKEDB_RETRY = 2,     ///< Try again after the backoff.
  WAKEDB_TERMINAL = 3,  ///< Do not try again until an event or the owner names the key.
  WAKEDB_FATAL = 4,     ///< End the reconciler.
} wakedb_outcome;

/// Where one of a reconciler's functions leaves what it has to say. It is lent for that call.
typedef struct wakedb_reply wakedb_reply;
void wakedb_reply_key(wakedb_reply* reply, const char* key, size_t size);
void wakedb_reply_reason(wakedb_reply* reply, const char* reason);
void wakedb_reply_delay(wakedb_reply* reply, int64_t delay_us);

typedef struct wakedb_attempt {
  const char* name;  ///< The reconciler's.
  wakedb_bytes key;  ///< A zero byte follows it.
  /// Is requested when the reconciler ends, and a slow call should then return WAKEDB_RETRY. It is
  /// the same in every attempt, and lasts until `release`.
  wakedb_stop* stop;
} wakedb_attempt;

typedef struct wakedb_key_failure {
  wakedb_bytes key;
  uint64_t attempts;
  const char* reason;
  bool terminal;
  int64_t retry_at_us;
  uint64_t since;
} wakedb_key_failure;

typedef struct wakedb_key_failures {
  size_t count;
  const wakedb_key_failure* const* failures;
} wakedb_key_failures;

/// The functions run on the reconciler's own threads, and are lent their arguments. What
/// `reconcile` commits on its thread, with the reconciler as the actor, does not wake it again.
typedef struct wakedb_reconciler_options {
  size_t size;
  const char* name;  ///< Required.
  wakedb_names topics;
  wakedb_names namespaces;
  wakedb_names types;
  /// Required. Reads the key's present state, and makes the world match.
  wakedb_outcome (*reconcile)(void* context, const wakedb_attempt* attempt, wakedb_reply* reply);
  /// Replies with the keys that an event affects, in place of its key and previous key. Returning
  /// false ends the reconciler.
  bool (*keys)(void* context, const wakedb_event* event, wakedb_reply* reply);
  /// Replies with the keys that exist in the outside world. If it returns false, it is retried.
  bool (*existing)(void* context, wakedb_reply* reply);
  void (*on_failure)(void* context, const wakedb_key_failure* failure);
  /// Is called once, when `context` will not be used again, even if starting fails.
  void (*release)(void* context);
  void* context;
  wakedb_names start_keys;
  uint32_t workers;
  bool resync_on_start;
  bool wake_on_own_writes;
  bool not_durable;
  bool no_stand_by;
  int64_t resync_us;
  int64_t backoff_first_us;
  int64_t backoff_longest_us;
  double backoff_jitter;  ///< A negative number means none.
  double rate_limit_per_second;
  double retry_limit_per_second;
  uint32_t rate_limit_burst;
  uint32_t retry_limit_burst;
  size_t max_queued;
} wakedb_reconciler_options;

/// Starts its threads. The wait is for the writer's lock; it stands by in the background.
wakedb_code wakedb_reconciler_start(wakedb_db* db, const wakedb_reconciler_options* options,
                                    int64_t timeout_us, wakedb_stop* stop,
                                    wakedb_reconciler** reconciler, wakedb_error** error);
wakedb_code wakedb_reconciler_enqueue(wakedb_reconciler* reconciler, const char* key, size_t size,
                                      wakedb_error** error);
wakedb_code wakedb_reconciler_resync(wakedb_reconciler* reconciler, wakedb_error** error);
/// Whether it is neither standing by nor stopped.
wakedb_code wakedb_reconciler_active(wakedb_reconciler* reconciler, bool* active,
                                     wakedb_error** error);
wakedb_code wakedb_reconciler_failures(wakedb_reconciler* reconciler,
                                       const wakedb_key_failures** failures, wakedb_error** error);

enum {
  WAKEDB_UNTIL_RECONCILED,         ///< Each key affected up to `revision` has had a success.
  WAKEDB_UNTIL_ATTEMPTED_THROUGH,  ///< Each of those has had an attempt.
  WAKEDB_UNTIL_ATTEMPTED,          ///< Every commit is read, and each key that is due was tried.
  WAKEDB_UNTIL_FINISHED,           ///< The same, and each key has succeeded or is terminal.
  WAKEDB_UNTIL_SETTLED,            ///< The same, and no key is failing.
  WAKEDB_UNTIL_STOPPED,            ///< It gives WAKEDB_CLOSED, or the error that has ended it.
};

wakedb_code wakedb_reconciler_wait(wakedb_reconciler* reconciler, int32_t until, uint64_t revision,
                                   int64_t timeout_us, wakedb_stop* stop, wakedb_error** error);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size)

#endif
