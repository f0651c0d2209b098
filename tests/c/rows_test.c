// Writing, reading and scanning rows, now and in the past.

#include "harness.h"

/// Checks the ids of all that a cursor gives, as digits, and frees it.
static void check_ids(wakedb_cursor* cursor, const char* expected) {
  char ids[10];
  size_t count = 0;
  while (true) {
    const wakedb_row* row = NULL;
    const wakedb_value* id = NULL;
    OK(wakedb_cursor_next, cursor, &row);
    if (row == NULL) break;
    OK(wakedb_row_field, row, "id", &id);
    CHECK(id->kind == WAKEDB_INT && count < sizeof ids);
    ids[count++] = (char)('0' + id->integer);
    wakedb_free(id);
    wakedb_free(row);
  }
  CHECK_TEXT(((wakedb_bytes){ids, count}), expected);
  wakedb_free(cursor);
}

static wakedb_cursor* scan_tasks(wakedb_reader* reader, wakedb_scan_options options) {
  wakedb_cursor* cursor = NULL;
  options.size = sizeof options;
  OK(wakedb_scan, reader, table_of(reader, "tasks"), &options, &cursor);
  return cursor;
}

TEST(ACommitLastsAndAnAbortLeavesNothing) {
  wakedb_db* db = open_tasks();
  CHECK(assign(db, 1, "ana") == 1);
  wakedb_txn* txn = begin_write(db);
  put_json(txn, "tasks", "{\"id\":2}");
  CHECK_GET(txn, "tasks", 2, "{\"id\":2}");
  CHECK_GET(db, "tasks", 2, NULL);
  OK(wakedb_abort, txn);
  wakedb_free(txn);
  txn = begin_write(db);
  put_json(txn, "tasks", "{\"id\":3}");
  wakedb_free(txn);
  wakedb_free(db);

  const wakedb_options options = {.size = sizeof options, .read_only = true};
  OK(wakedb_open, "state", NULL, &options, PATIENCE, NULL, &db);
  CHECK_GET(db, "tasks", 1, "{\"id\":1,\"owner\":\"ana\"}");
  check_ids(scan_tasks(db, (wakedb_scan_options){0}), "1");
  GIVES(WAKEDB_READ_ONLY, wakedb_begin, db, NULL, 0, NULL, &txn);
  wakedb_free(db);
}

TEST(ARefusedWriteLeavesTheTransactionUsable) {
  wakedb_db* db = open_tasks();
  const wakedb_table* tasks = table_of(db, "tasks");
  assign(db, 1, "ana");
  const wakedb_value one = wakedb_int(1);
  const wakedb_value two = wakedb_int(2);
  const char row[] = "{\"id\":1}";
  const size_t size = sizeof row - 1;
  const uint64_t any = WAKEDB_ANY_REVISION;
  bool found = true;

  wakedb_txn* txn = begin_write(db);
  GIVES(WAKEDB_ALREADY_EXISTS, wakedb_put, txn, tasks, row, size, WAKEDB_JSON | WAKEDB_INSERT, any);
  GIVES(WAKEDB_CONFLICT, wakedb_put, txn, tasks, row, size, WAKEDB_JSON, 0);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_put, txn, tasks, row, size, 0, any);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_put, txn, tasks, row, size - 1, WAKEDB_JSON, any);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_put, txn, tasks, row, size, 64, any);
  GIVES(WAKEDB_CONFLICT, wakedb_erase, txn, tasks, &one, 1, 9, NULL);
  GIVES(WAKEDB_CONFLICT, wakedb_patch, txn, tasks, &two, 1, "{}", 1, NULL);
  OK(wakedb_patch, txn, tasks, &two, 1, "{}", any, &found);
  CHECK(!found);
  OK(wakedb_patch, txn, tasks, &one, 1, "{\"owner\":\"bo\"}", 1, &found);
  CHECK(found && commit_write(txn) == 2);
  CHECK_GET(db, "tasks", 1, "{\"id\":1,\"owner\":\"bo\"}");

  txn = begin_write(db);
  OK(wakedb_erase, txn, tasks, &one, 1, 2, &found);
  CHECK(found && commit_write(txn) == 3);
  CHECK_GET(db, "tasks", 1, NULL);
  wakedb_free(db);
}

TEST(ScansTakeAnIndexBoundsAndABookmark) {
  wakedb_db* db = open_tasks();
  const char* owners[] = {"bo", "ana", "bo", "al", "cy"};
  for (int id = 1; id <= 5; ++id) assign(db, id, owners[id - 1]);
  const wakedb_value bo = wakedb_text("bo");

  check_ids(scan_tasks(db, (wakedb_scan_options){.index = "by_owner"}), "42135");
  check_ids(scan_tasks(db, (wakedb_scan_options){.index = "by_owner", .eq = &bo, .eq_count = 1}),
            "13");
  check_ids(scan_tasks(db, (wakedb_scan_options){.index = "by_owner", .prefix = wakedb_text("a")}),
            "42");
  const wakedb_scan_options range = {.from = wakedb_int(2), .to = wakedb_int(5), .reverse = true};
  check_ids(scan_tasks(db, range), "432");

  wakedb_cursor* page = scan_tasks(db, (wakedb_scan_options){.limit = 2});
  const wakedb_bytes* bookmark = NULL;
  GIVES(WAKEDB_MISUSE, wakedb_cursor_bookmark, page, &bookmark);
  for (int call = 0; call < 4; ++call) {
    const wakedb_row* row = NULL;
    OK(wakedb_cursor_next, page, &row);
    CHECK((row != NULL) == (call < 2));
    wakedb_free(row);
  }
  OK(wakedb_cursor_bookmark, page, &bookmark);
  check_ids(scan_tasks(db, (wakedb_scan_options){.after = *bookmark}), "345");
  wakedb_free(bookmark);
  wakedb_free(page);
  wakedb_free(db);
}

TEST(ACursorOutlivesItsSnapshotButNotItsTransaction) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  assign(db, 2, "bo");
  wakedb_snapshot* snapshot = NULL;
  OK(wakedb_snapshot_open, db, NULL, &snapshot);
  wakedb_cursor* old = scan_tasks(snapshot, (wakedb_scan_options){0});
  wakedb_free(snapshot);

  wakedb_txn* txn = begin_write(db);
  put_json(txn, "tasks", "{\"id\":3}");
  check_ids(scan_tasks(txn, (wakedb_scan_options){0}), "123");
  wakedb_cursor* ended = scan_tasks(txn, (wakedb_scan_options){0});
  commit_write(txn);
  wakedb_free(db);

  const wakedb_row* row = NULL;
  GIVES(WAKEDB_CLOSED, wakedb_cursor_next, ended, &row);
  wakedb_free(ended);
  check_ids(old, "12");
}

TEST(ThePastIsReadByRevisionAndByTime) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  const wakedb_state* first = NULL;
  OK(wakedb_state_of, db, &first);
  CHECK(first->position.revision == 1 && strstr(first->schema_text, "table Task") != NULL);
  CHECK(strcmp(first->tables[1], "totals") == 0 && first->tables[2] == NULL);
  assign(db, 1, "bo");

  const wakedb_point points[] = {{.kind = WAKEDB_AT_REVISION, .revision = 1},
                                 {.kind = WAKEDB_AT_TIME, .time_us = first->time_us}};
  wakedb_snapshot* then = NULL;
  for (size_t at = 0; at < 2; ++at) {
    OK(wakedb_snapshot_open, db, &points[at], &then);
    CHECK_GET(then, "tasks", 1, "{\"id\":1,\"owner\":\"ana\"}");
    wakedb_free(then);
  }
  const wakedb_point future = {.kind = WAKEDB_AT_REVISION, .revision = 3};
  GIVES(WAKEDB_NOT_FOUND, wakedb_snapshot_open, db, &future, &then);
  const wakedb_point kindless = {.revision = 1};
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_snapshot_open, db, &kindless, &then);
  wakedb_free(first);
  wakedb_free(db);
}

TEST(TheLogAndARowsHistoryTellWhoChangedWhat) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  assign(db, 2, "cy");
  const wakedb_txn_info info = {.size = sizeof info, .actor = "bo", .has_index = true, .index = 40};
  wakedb_txn* txn = NULL;
  OK(wakedb_begin, db, &info, PATIENCE, NULL, &txn);
  put_json(txn, "tasks", "{\"id\":1,\"owner\":\"bo\",\"token\":\"hunter2\"}");
  OK(wakedb_describe, txn, "Taken", "ticket 13");
  commit_write(txn);

  const wakedb_value key = wakedb_int(1);
  const wakedb_log_filter newest = {.size = sizeof newest, .reverse = true};
  wakedb_log* log = NULL;
  const wakedb_log_entry* entries[3];
  OK(wakedb_history_open, db, table_of(db, "tasks"), &key, 1, &newest, &log);
  for (size_t at = 0; at < 3; ++at) OK(wakedb_log_next, log, 0, NULL, &entries[at]);
  wakedb_free(log);
  CHECK(entries[0]->position.revision == 3 && entries[0]->index == 40 && entries[0]->count == 1);
  CHECK(entries[1]->changes[0]->op == WAKEDB_OP_INSERT && entries[2] == NULL);
  CHECK_TEXT(entries[0]->type, "Taken");
  CHECK_TEXT(entries[0]->reason, "ticket 13");
  CHECK_ROW(entries[0]->changes[0]->before, "{\"id\":1,\"owner\":\"ana\"}");
  for (int shown = 0; shown < 2; ++shown) {
    const wakedb_bytes* json = NULL;
    OK(wakedb_change_json, entries[0]->changes[0], shown, &json);
    CHECK((strstr(json->data, "hunter2") != NULL) == shown);
    wakedb_free(json);
  }
  wakedb_free(entries[0]);
  wakedb_free(entries[1]);

  const wakedb_log_filter following = {.size = sizeof following,
                                       .to = {.kind = WAKEDB_AT_REVISION, .revision = UINT64_MAX},
                                       .actors = NAMES("bo")};
  OK(wakedb_log_open, db, &following, &log);
  OK(wakedb_log_next, log, 0, NULL, &entries[0]);
  CHECK(entries[0]->position.revision == 3);
  GIVES(WAKEDB_TIMED_OUT, wakedb_log_next, log, 1000, NULL, &entries[1]);
  wakedb_free(entries[0]);
  wakedb_free(log);
  wakedb_free(db);
}
