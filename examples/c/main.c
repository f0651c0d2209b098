// wakedb from C: it hands a task on, finds it by an index, reads its past, and lists the events.
//
//   wakedb-c-example DIRECTORY

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wakedb/wakedb_c.h>

static const char schema[] =
    "include \"wakedb.fbs\";"
    "table Task (stored: \"tasks\", primary_key: \"id\","
    "            index: \"by_owner=owner\", topic: \"Task\") {"
    "  id: long;"
    "  owner: string;"
    "}";

static wakedb_error* error;

static void check(wakedb_code code) {
  if (code == WAKEDB_OK) return;
  fprintf(stderr, "%s: %s\n", wakedb_code_name(code), error->message);
  exit(1);
}

static void print_row(const char* label, const wakedb_row* row) {
  const wakedb_bytes* json;
  check(wakedb_row_json(row, false, &json, &error));
  printf("%s %s\n", label, json->data);
  wakedb_free(json);
}

static uint64_t assign(wakedb_db* db, const wakedb_table* tasks, const char* json) {
  const wakedb_txn_info info = {.size = sizeof info, .type = "Assigned", .actor = "planner"};
  wakedb_txn* txn;
  wakedb_committed committed;
  check(wakedb_begin(db, &info, WAKEDB_FOREVER, NULL, &txn, &error));
  check(wakedb_put(txn, tasks, json, strlen(json), WAKEDB_JSON, WAKEDB_ANY_REVISION, &error));
  check(wakedb_commit(txn, WAKEDB_FOREVER, NULL, &committed, &error));
  wakedb_free(txn);
  return committed.revision;
}

static void print_tasks_of_bo(wakedb_db* db, const wakedb_table* tasks) {
  const wakedb_value owner = wakedb_text("bo");
  const wakedb_scan_options by_owner = {
      .size = sizeof by_owner, .index = "by_owner", .eq = &owner, .eq_count = 1};
  wakedb_cursor* cursor;
  check(wakedb_scan(db, tasks, &by_owner, &cursor, &error));
  while (true) {
    const wakedb_row* row;
    check(wakedb_cursor_next(cursor, &row, &error));
    if (row == NULL) break;
    print_row("bo has", row);
    wakedb_free(row);
  }
  wakedb_free(cursor);
}

static void print_first_version(wakedb_db* db, const wakedb_table* tasks) {
  const wakedb_point first = {.kind = WAKEDB_AT_REVISION, .revision = 1};
  const wakedb_value key = wakedb_int(7);
  wakedb_snapshot* then;
  const wakedb_row* row;
  check(wakedb_snapshot_open(db, &first, &then, &error));
  check(wakedb_get(then, tasks, &key, 1, &row, &error));
  if (row != NULL) print_row("at revision 1 it was", row);
  wakedb_free(row);
  wakedb_free(then);
}

static void print_batch(const wakedb_batch* batch) {
  for (size_t at = 0; at < batch->count; ++at) {
    const wakedb_event* event = batch->events[at];
    printf("revision %" PRIu64 ": %.*s %.*s by %.*s\n", event->revision, (int)event->type.size,
           event->type.data, (int)event->key.size, event->key.data, (int)batch->actor.size,
           batch->actor.data);
  }
}

static void print_events(wakedb_db* db, uint64_t last) {
  const char* const topics[] = {"Task", NULL};
  const wakedb_subscribe_options options = {.size = sizeof options,
                                            .topics = topics,
                                            .start = WAKEDB_START_FLOOR,
                                            .has_to = true,
                                            .to = last};
  wakedb_subscription* feed;
  check(wakedb_subscribe(db, &options, &feed, &error));
  while (true) {
    const wakedb_batch* batch;
    check(wakedb_subscription_next(feed, WAKEDB_FOREVER, NULL, &batch, &error));
    if (batch == NULL) break;
    print_batch(batch);
    wakedb_free(batch);
  }
  wakedb_free(feed);
}

int main(int count, char** arguments) {
  if (count != 2) {
    fputs("usage: wakedb-c-example DIRECTORY\n", stderr);
    return 2;
  }
  const char* path = arguments[1];

  wakedb_db* db;
  const wakedb_table* tasks;
  check(wakedb_open(path, schema, NULL, WAKEDB_FOREVER, NULL, &db, &error));
  check(wakedb_find_table(db, "tasks", &tasks, &error));

  assign(db, tasks, "{\"id\": 7, \"owner\": \"ana\"}");
  const uint64_t last = assign(db, tasks, "{\"id\": 7, \"owner\": \"bo\"}");
  print_tasks_of_bo(db, tasks);
  print_first_version(db, tasks);
  print_events(db, last);

  check(wakedb_close(db, &error));
  wakedb_free(db);
  return 0;
}
