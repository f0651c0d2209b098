#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <wakedb/wakedb_c.h>

/// Each test runs in a process of its own, in an empty directory, and ends at its first failure.
#define TEST(name)                                                                             \
  static void test_##name(void);                                                               \
  __attribute__((constructor)) static void enlist_##name(void) { enlist(#name, test_##name); } \
  static void test_##name(void)

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
/// These take a function and its arguments but the last, which is the error.
#define GIVES(code, function, ...) \
  check_code((code), function(__VA_ARGS__, &last_error), #function, __FILE__, __LINE__)
#define OK(...) GIVES(WAKEDB_OK, __VA_ARGS__)
#define CHECK_TEXT(bytes, expected) check_text((bytes), (expected), __FILE__, __LINE__)
#define CHECK_ROW(row, expected) check_row((row), (expected), __FILE__, __LINE__)
#define NAMES(...) ((const char* const[]){__VA_ARGS__, NULL})

/// A timeout that only a failing test reaches.
#define PATIENCE INT64_C(20000000)

extern _Thread_local wakedb_error* last_error;
/// The message of this thread's last failure.
extern _Thread_local char last_message[512];

void enlist(const char* name, void (*test)(void));
void check(bool holds, const char* what, const char* file, int line);
void check_code(wakedb_code expected, wakedb_code code, const char* what, const char* file,
                int line);
void check_text(wakedb_bytes text, const char* expected, const char* file, int line);
/// Compares its JSON, without secrets.
void check_row(const wakedb_row* row, const char* expected, const char* file, int line);

/// It has the tables "tasks" and "totals".
extern const char tasks_schema[];

wakedb_db* open_tasks(void);
const wakedb_table* table_of(wakedb_reader* reader, const char* name);
wakedb_txn* begin_write(wakedb_db* db);
void put_json(wakedb_txn* txn, const char* table, const char* json);
/// Commits and frees it, and returns the revision.
uint64_t commit_write(wakedb_txn* txn);
/// Puts one task in a transaction of its own.
uint64_t assign(wakedb_db* db, int id, const char* owner);
/// The row with that id, to be freed.
const wakedb_row* get_row(wakedb_reader* reader, const char* table, int id);
/// Compares that row's JSON. NULL expects that there is none.
#define CHECK_GET(reader, table, id, expected)                 \
  do {                                                         \
    const wakedb_row* got_ = get_row((reader), (table), (id)); \
    CHECK_ROW(got_, (expected));                               \
    wakedb_free(got_);                                         \
  } while (false)
