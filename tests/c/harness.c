#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Thread_local wakedb_error* last_error;
_Thread_local char last_message[512];

const char tasks_schema[] =
    "include \"wakedb.fbs\";"
    "table Task (stored: \"tasks\", primary_key: \"id\", index: \"by_owner=owner\","
    "            topic: \"Task\", filter_keys: \"owner\") {"
    "  id: long; owner: string; token: string (secret);"
    "}"
    "table Total (stored: \"totals\", primary_key: \"id\") { id: long; count: ulong; }";

static struct {
  const char* name;
  void (*run)(void);
} tests[100];
static size_t test_count;

void enlist(const char* name, void (*test)(void)) {
  CHECK(test_count < sizeof tests / sizeof tests[0]);
  tests[test_count].name = name;
  tests[test_count++].run = test;
}

void check(bool holds, const char* what, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
  _exit(1);
}

void check_code(wakedb_code expected, wakedb_code code, const char* what, const char* file,
                int line) {
  check((code == WAKEDB_OK) == (last_error == NULL), "an error comes with a failure", file, line);
  if (last_error != NULL) {
    check(last_error->code == code, "the error has the code", file, line);
    snprintf(last_message, sizeof last_message, "%s", last_error->message);
    wakedb_free(last_error);
    last_error = NULL;
  }
  if (code != expected) {
    fprintf(stderr, "%s, and not %s: %s\n", wakedb_code_name(code), wakedb_code_name(expected),
            code != WAKEDB_OK ? last_message : "");
  }
  check(code == expected, what, file, line);
}

void check_text(wakedb_bytes text, const char* expected, const char* file, int line) {
  const bool same = text.size == strlen(expected) && memcmp(text.data, expected, text.size) == 0;
  if (!same) fprintf(stderr, "got %.*s\n", (int)text.size, text.data);
  check(same, expected, file, line);
}

void check_row(const wakedb_row* row, const char* expected, const char* file, int line) {
  check((row == NULL) == (expected == NULL), row != NULL ? "no row" : "a row", file, line);
  if (row == NULL) return;
  const wakedb_bytes* json = NULL;
  OK(wakedb_row_json, row, false, &json);
  check_text(*json, expected, file, line);
  wakedb_free(json);
}

wakedb_db* open_tasks(void) {
  wakedb_db* db = NULL;
  OK(wakedb_open, "state", tasks_schema, NULL, PATIENCE, NULL, &db);
  return db;
}

const wakedb_table* table_of(wakedb_reader* reader, const char* name) {
  const wakedb_table* table = NULL;
  OK(wakedb_find_table, reader, name, &table);
  return table;
}

wakedb_txn* begin_write(wakedb_db* db) {
  wakedb_txn* txn = NULL;
  OK(wakedb_begin, db, NULL, PATIENCE, NULL, &txn);
  return txn;
}

void put_json(wakedb_txn* txn, const char* table, const char* json) {
  OK(wakedb_put, txn, table_of(txn, table), json, strlen(json), WAKEDB_JSON, WAKEDB_ANY_REVISION);
}

uint64_t commit_write(wakedb_txn* txn) {
  wakedb_committed committed;
  OK(wakedb_commit, txn, PATIENCE, NULL, &committed);
  wakedb_free(txn);
  return committed.revision;
}

uint64_t assign(wakedb_db* db, int id, const char* owner) {
  char json[100];
  snprintf(json, sizeof json, "{\"id\":%d,\"owner\":\"%s\"}", id, owner);
  wakedb_txn* txn = begin_write(db);
  put_json(txn, "tasks", json);
  return commit_write(txn);
}

const wakedb_row* get_row(wakedb_reader* reader, const char* table, int id) {
  const wakedb_value key = wakedb_int(id);
  const wakedb_row* row = NULL;
  OK(wakedb_get, reader, table_of(reader, table), &key, 1, &row);
  return row;
}

static int remove_entry(const char* path, const struct stat* status, int kind, struct FTW* place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

int main(int count, char** arguments) {
  size_t chosen = 0;
  while (count == 2 && chosen < test_count && strcmp(tests[chosen].name, arguments[1]) != 0) {
    ++chosen;
  }
  if (count != 2 || chosen == test_count) {
    fputs("usage: c_test NAME\n", stderr);
    return 2;
  }
  const char* parent = getenv("TMPDIR");
  char directory[4096];
  snprintf(directory, sizeof directory, "%s/wakedb-c-XXXXXX", parent != NULL ? parent : "/tmp");
  CHECK(mkdtemp(directory) != NULL && chdir(directory) == 0);
  tests[chosen].run();
  CHECK(nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
  return 0;
}
