// What a binding relies on: the binary schema, versions of a schema, and the rules of the ABI.

#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

static void write_file(const char* path, wakedb_bytes content) {
  FILE* file = fopen(path, "wb");
  CHECK(file != NULL && fwrite(content.data, 1, content.size, file) == content.size);
  CHECK(fclose(file) == 0);
}

TEST(FlatcReadsARowByItsBinarySchema) {
  const char schema[] =
      "include \"wakedb.fbs\"; namespace app;"
      "enum Color: short { Red = -2, Blue = 5 }"
      "struct Point { x: byte; y: double; }"
      "table Round { radius: int; } table Square { side: int; } union Outline { Square, Round }"
      "table Part (stored: \"parts\", primary_key: \"id\") {"
      "  id: long; big: ulong; low: byte = -3; share: float = 0.5; color: Color = Red;"
      "  colors: [Color]; at: Point; outline: Outline; tags: [string]; parts: [Part];"
      "}";
  wakedb_db* db = NULL;
  OK(wakedb_open, "state", schema, NULL, PATIENCE, NULL, &db);
  wakedb_txn* txn = begin_write(db);
  put_json(
      txn, "parts",
      "{\"id\":1,\"big\":18446744073709551615,\"colors\":[\"Blue\"],\"at\":{\"x\":1,\"y\":2.5},"
      "\"outline_type\":\"Round\",\"outline\":{\"radius\":2},\"tags\":[\"a\"]}");
  const wakedb_row* row = get_row(txn, "parts", 1);
  write_file("part.bfbs", row->table->binary_schema);
  write_file("row.bin", row->bytes);
  const wakedb_value* value = NULL;
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_row_field, row, "outline.radius", &value);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_row_field, row, "tags", &value);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_row_field, row, "at", &value);
  OK(wakedb_row_field, row, "at.y", &value);
  CHECK(value->kind == WAKEDB_REAL && value->real == 2.5);
  wakedb_free(value);

  // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant.
  FILE* flatc = popen("'" WAKEDB_FLATC
                      "' --json --raw-binary --defaults-json part.bfbs -- row.bin"
                      " && tr -d ' \\n\"' <row.json",
                      "r");
  char text[512];
  CHECK(flatc != NULL);
  const wakedb_bytes printed = {text, fread(text, 1, sizeof text, flatc)};
  CHECK(pclose(flatc) == 0);
  CHECK_TEXT(printed,
             "{id:1,big:18446744073709551615,low:-3,share:0.5,color:Red,colors:[Blue],"
             "at:{x:1,y:2.5},outline_type:Round,outline:{radius:2},tags:[a]}");
  wakedb_free(row);
  wakedb_free(txn);
  wakedb_free(db);
}

TEST(AnOlderProgramKeepsNewFieldsAndHidesNewSecrets) {
  const char newer[] =
      "include \"wakedb.fbs\";"
      "table Note (stored: \"notes\", primary_key: \"id\") {"
      "  id: long; author: string (renamed_from: \"owner\"); text: string (secret); stars: int;"
      "}";
  const char older[] =
      "include \"wakedb.fbs\";"
      "table Note (stored: \"notes\", primary_key: \"id\") {"
      "  id: long; owner: string; text: string;"
      "}";
  wakedb_db* old_db = NULL;
  wakedb_db* new_db = NULL;
  OK(wakedb_open, "state", older, NULL, PATIENCE, NULL, &old_db);
  GIVES(WAKEDB_SCHEMA_MISMATCH, wakedb_open, "state", newer, NULL, PATIENCE, NULL, &new_db);
  write_file("newer.fbs", (wakedb_bytes){newer, sizeof newer - 1});
  const wakedb_options options = {
      .size = sizeof options, .migrate = true, .schema_file = "newer.fbs"};
  OK(wakedb_open, "state", NULL, &options, PATIENCE, NULL, &new_db);
  wakedb_txn* txn = begin_write(new_db);
  put_json(txn, "notes", "{\"id\":1,\"author\":\"ana\",\"text\":\"hunter2\",\"stars\":5}");
  commit_write(txn);

  CHECK_GET(old_db, "notes", 1, "{\"id\":1,\"owner\":\"ana\"}");
  txn = begin_write(old_db);
  put_json(txn, "notes", "{\"id\":1,\"owner\":\"bo\",\"text\":\"hunter2\"}");
  commit_write(txn);
  CHECK_GET(new_db, "notes", 1, "{\"id\":1,\"author\":\"bo\",\"stars\":5}");
  wakedb_free(old_db);
  wakedb_free(new_db);
}

TEST(OptionsFromALaterReleaseWorkUnlessTheyAreSet) {
  struct {
    wakedb_options known;
    uint64_t added;
  } later = {.known = {.size = sizeof later}, .added = 1};
  wakedb_db* db = NULL;
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_open, "state", tasks_schema, &later.known, 0, NULL, &db);
  const wakedb_options unsized = {.read_only = true};
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_open, "state", tasks_schema, &unsized, 0, NULL, &db);
  later.added = 0;
  later.known.no_create = true;
  GIVES(WAKEDB_NOT_A_DATABASE, wakedb_open, "state", tasks_schema, &later.known, 0, NULL, &db);
  later.known.no_create = false;
  GIVES(WAKEDB_INVALID_SCHEMA, wakedb_open, "state", "table {", &later.known, 0, NULL, &db);
  OK(wakedb_open, "state", tasks_schema, &later.known, 0, NULL, &db);
  wakedb_free(db);
}

/// A member that a later release adds goes after these, which never move.
#define ENDS_AT(type, last, end) CHECK(offsetof(type, last) + sizeof(uint64_t) == (end))

TEST(LayoutsAndNumbersStayAsTheyWere) {
  CHECK(sizeof(wakedb_value) == 40 && sizeof(wakedb_point) == 24);
  ENDS_AT(wakedb_options, context, 120);
  ENDS_AT(wakedb_scan_options, limit, 184);
  ENDS_AT(wakedb_txn_info, index, 48);
  ENDS_AT(wakedb_log_filter, fields, 96);
  ENDS_AT(wakedb_subscribe_options, to, 72);
  ENDS_AT(wakedb_reconciler_options, max_queued, 168);
  ENDS_AT(wakedb_row, modified, 40);
  ENDS_AT(wakedb_log_entry, erased_changes, 120);
  ENDS_AT(wakedb_event, index, 128);
  ENDS_AT(wakedb_batch, erased_topics, 96);
  const char* expected =
      "ok invalid_argument invalid_schema schema_mismatch not_found already_exists conflict "
      "unique_violation limit_exceeded not_a_database unsupported_format read_only busy timed_out "
      "misuse io no_space outcome_unknown damaged trimmed other_history fatal_outcome unknown ";
  for (int code = 0; *expected != '\0'; ++code) {
    const size_t size = strcspn(expected, " ");
    CHECK_TEXT(((wakedb_bytes){expected, size}), wakedb_code_name((wakedb_code)code));
    expected += size + 1;
  }
}
