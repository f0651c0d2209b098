// Handles that are NULL, closed, of the wrong kind, or from before a fork.

#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

typedef struct {
  wakedb_db* db;
  const wakedb_table* table;
  wakedb_snapshot* snapshot;
  wakedb_cursor* cursor;
  wakedb_log* log;
  wakedb_subscription* subscription;
  wakedb_consumer* consumer;
  wakedb_reconciler* reconciler;
  wakedb_txn* txn;
} Handles;

static wakedb_outcome do_nothing(void* context, const wakedb_attempt* attempt,
                                 wakedb_reply* reply) {
  (void)context, (void)attempt, (void)reply;
  return WAKEDB_DONE;
}

static const wakedb_reconciler_options idle = {
    .size = sizeof idle, .name = "idle", .reconcile = do_nothing};

/// One of each kind. The transaction has put task 2.
static Handles open_all(void) {
  Handles all = {.db = open_tasks()};
  assign(all.db, 1, "ana");
  all.table = table_of(all.db, "tasks");
  OK(wakedb_snapshot_open, all.db, NULL, &all.snapshot);
  OK(wakedb_scan, all.snapshot, all.table, NULL, &all.cursor);
  OK(wakedb_log_open, all.db, NULL, &all.log);
  OK(wakedb_subscribe, all.db, NULL, &all.subscription);
  OK(wakedb_consumer_open, all.db, "counter", NULL, PATIENCE, NULL, &all.consumer);
  OK(wakedb_reconciler_start, all.db, &idle, PATIENCE, NULL, &all.reconciler);
  OK(wakedb_reconciler_wait, all.reconciler, WAKEDB_UNTIL_SETTLED, 0, PATIENCE, NULL);
  all.txn = begin_write(all.db);
  put_json(all.txn, "tasks", "{\"id\":2}");
  return all;
}

static void end_all(Handles all, bool close_first) {
  void* each[] = {all.txn,          all.snapshot, all.cursor,     all.log,
                  all.subscription, all.consumer, all.reconciler, all.db};
  const size_t count = sizeof each / sizeof each[0];
  for (size_t at = 0; close_first && at < count; ++at) OK(wakedb_close, each[at]);
  for (size_t at = 0; at < count; ++at) wakedb_free(each[at]);
}

/// Every call that takes a handle must give `code`, and no result.
static void check_every_call(Handles all, wakedb_code code) {
  const wakedb_value key = wakedb_int(1);
  const uint64_t any = WAKEDB_ANY_REVISION;
  Handles out = all;
  const wakedb_row* row = NULL;
  const wakedb_state* state = NULL;
  const wakedb_bytes* bytes = NULL;
  const wakedb_log_entry* entry = NULL;
  const wakedb_batch* batch = NULL;
  const wakedb_key_failures* failures = NULL;
  wakedb_position position;
  int descriptor = 0;
  bool flag = false;

  wakedb_reader* readers[] = {all.db, all.snapshot, all.txn};
  for (size_t at = 0; at < 3; ++at) {
    GIVES(code, wakedb_find_table, readers[at], "tasks", &out.table);
    GIVES(code, wakedb_state_of, readers[at], &state);
    GIVES(code, wakedb_get, readers[at], all.table, &key, 1, &row);
    GIVES(code, wakedb_scan, readers[at], all.table, NULL, &out.cursor);
  }
  GIVES(code, wakedb_sync, all.db, WAKEDB_FOREVER, NULL);
  GIVES(code, wakedb_wait_past, all.db, 0, 0, NULL);
  GIVES(code, wakedb_snapshot_open, all.db, NULL, &out.snapshot);
  GIVES(code, wakedb_begin, all.db, NULL, 0, NULL, &out.txn);
  GIVES(code, wakedb_log_open, all.db, NULL, &out.log);
  GIVES(code, wakedb_history_open, all.db, all.table, &key, 1, NULL, &out.log);
  GIVES(code, wakedb_subscribe, all.db, NULL, &out.subscription);
  GIVES(code, wakedb_consumer_open, all.db, "other", NULL, 0, NULL, &out.consumer);
  GIVES(code, wakedb_wait_for_consumer, all.db, "other", 0, 0, NULL);
  GIVES(code, wakedb_drop_consumer, all.db, "other", 0, NULL, NULL);
  GIVES(code, wakedb_reconciler_start, all.db, &idle, 0, NULL, &out.reconciler);
  GIVES(code, wakedb_cursor_next, all.cursor, &row);
  GIVES(code, wakedb_cursor_bookmark, all.cursor, &bytes);
  GIVES(code, wakedb_put, all.txn, all.table, "{\"id\":3}", 8, WAKEDB_JSON, any);
  GIVES(code, wakedb_patch, all.txn, all.table, &key, 1, "{}", any, NULL);
  GIVES(code, wakedb_erase, all.txn, all.table, &key, 1, any, NULL);
  GIVES(code, wakedb_describe, all.txn, "type", "reason");
  GIVES(code, wakedb_commit, all.txn, WAKEDB_FOREVER, NULL, NULL);
  GIVES(code, wakedb_log_next, all.log, 0, NULL, &entry);
  GIVES(code, wakedb_subscription_next, all.subscription, 0, NULL, &batch);
  GIVES(code, wakedb_subscription_position, all.subscription, &position);
  GIVES(code, wakedb_subscription_descriptor, all.subscription, &descriptor);
  GIVES(code, wakedb_consumer_next, all.consumer, 0, NULL, &batch);
  GIVES(code, wakedb_consumer_commit, all.consumer, all.txn, WAKEDB_FOREVER, NULL, NULL);
  GIVES(code, wakedb_consumer_acknowledge, all.consumer);
  GIVES(code, wakedb_consumer_flush, all.consumer, 0, NULL);
  GIVES(code, wakedb_consumer_descriptor, all.consumer, &descriptor);
  GIVES(code, wakedb_reconciler_enqueue, all.reconciler, "1", 1);
  GIVES(code, wakedb_reconciler_resync, all.reconciler);
  GIVES(code, wakedb_reconciler_active, all.reconciler, &flag);
  GIVES(code, wakedb_reconciler_failures, all.reconciler, &failures);
  GIVES(code, wakedb_reconciler_wait, all.reconciler, WAKEDB_UNTIL_SETTLED, 0, 0, NULL);
  CHECK(!out.table && !out.snapshot && !out.cursor && !out.log && !out.subscription);
  CHECK(!out.consumer && !out.reconciler && !out.txn && descriptor == -1);
}

TEST(NullHandlesAreRefused) {
  check_every_call((Handles){0}, WAKEDB_INVALID_ARGUMENT);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_close, NULL);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_abort, NULL);
  CHECK(wakedb_sync(NULL, WAKEDB_FOREVER, NULL, NULL) == WAKEDB_INVALID_ARGUMENT);
  wakedb_free(NULL);
  wakedb_stop_request(NULL);
  CHECK(!wakedb_stop_requested(NULL));
  wakedb_reply_key(NULL, "1", 1);
}

TEST(NullAndWrongArgumentsAreRefused) {
  const wakedb_code invalid = WAKEDB_INVALID_ARGUMENT;
  wakedb_db* db = NULL;
  GIVES(invalid, wakedb_open, NULL, tasks_schema, NULL, 0, NULL, &db);
  GIVES(invalid, wakedb_open, "state", tasks_schema, NULL, 0, NULL, NULL);
  db = open_tasks();
  const wakedb_table* tasks = table_of(db, "tasks");
  const wakedb_value keys[] = {wakedb_int(1), wakedb_text("one"), {.kind = 99}};
  const wakedb_row* row = NULL;
  GIVES(invalid, wakedb_get, db, NULL, keys, 1, &row);
  GIVES(invalid, wakedb_get, db, tasks, NULL, 1, &row);
  GIVES(invalid, wakedb_get, db, tasks, keys, 0, &row);
  GIVES(invalid, wakedb_get, db, tasks, keys, 1, NULL);
  GIVES(invalid, wakedb_get, db, tasks, &keys[1], 1, &row);
  GIVES(invalid, wakedb_get, db, tasks, &keys[2], 1, &row);
  wakedb_stop* stop = wakedb_stop_new();
  GIVES(invalid, wakedb_get, stop, tasks, keys, 1, &row);
  GIVES(invalid, wakedb_close, (void*)tasks);
  GIVES(invalid, wakedb_find_table, db, "task", &tasks);
  CHECK(strstr(last_message, "\"tasks\"") != NULL);
  const wakedb_bytes* json = NULL;
  GIVES(invalid, wakedb_row_json, NULL, false, &json);
  GIVES(invalid, wakedb_row_key_json, NULL, &json);
  GIVES(invalid, wakedb_change_json, NULL, false, &json);
  GIVES(invalid, wakedb_batch_json, NULL, &json);
  wakedb_free(stop);
  wakedb_free(db);
}

TEST(ClosingADatabaseClosesAllThatCameFromIt) {
  const Handles all = open_all();
  const wakedb_row* row = get_row(all.txn, "tasks", 2);
  OK(wakedb_close, all.db);
  check_every_call(all, WAKEDB_CLOSED);
  CHECK(strstr(last_message, "was closed") != NULL);

  // The old handles hold no lock and no name, although they are not freed yet.
  const Handles again = open_all();
  CHECK_GET(again.db, "tasks", 2, NULL);
  end_all(all, true);
  end_all(again, false);
  CHECK_ROW(row, "{\"id\":2}");
  wakedb_free(row);
}

TEST(AnEndedTransactionAndAClosedSnapshotLeaveTheDatabaseOpen) {
  const Handles all = open_all();
  const wakedb_state* state = NULL;
  OK(wakedb_commit, all.txn, WAKEDB_FOREVER, NULL, NULL);
  GIVES(WAKEDB_CLOSED, wakedb_commit, all.txn, WAKEDB_FOREVER, NULL, NULL);
  GIVES(WAKEDB_CLOSED, wakedb_state_of, all.txn, &state);
  OK(wakedb_abort, all.txn);
  OK(wakedb_close, all.snapshot);
  GIVES(WAKEDB_CLOSED, wakedb_state_of, all.snapshot, &state);
  CHECK_GET(all.db, "tasks", 2, "{\"id\":2}");
  end_all(all, false);
}

TEST(AForkedChildCannotUseOrHarmWhatItInherits) {
  const Handles all = open_all();
  const pid_t child = fork();
  if (child == 0) {
    check_every_call(all, WAKEDB_MISUSE);
    end_all(all, true);
    wakedb_db* own = open_tasks();
    wakedb_txn* txn = NULL;
    CHECK_GET(own, "tasks", 1, "{\"id\":1,\"owner\":\"ana\"}");
    // The parent still holds the write.
    GIVES(WAKEDB_TIMED_OUT, wakedb_begin, own, NULL, 0, NULL, &txn);
    wakedb_free(own);
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  OK(wakedb_commit, all.txn, WAKEDB_FOREVER, NULL, NULL);
  OK(wakedb_reconciler_wait, all.reconciler, WAKEDB_UNTIL_RECONCILED, 2, PATIENCE, NULL);
  CHECK_GET(all.db, "tasks", 2, "{\"id\":2}");
  end_all(all, true);
}
