// JSON input. The first line says what the rest is: "row", "key", "patch", "import", or else a
// stream for `apply`. simdjson's validating parser, which wakedb does not use, judges what is JSON.

#include <simdjson.h>
#include <wakedb/json.h>

#include "fuzz/chunked_input.h"
#include "fuzz/row_checks.h"
#include "fuzz/sample_database.h"
#include "fuzz/target.h"
#include "import/json_rows.h"
#include "program/json_input.h"
#include "row_edit.h"
#include "transaction_request.h"

namespace wakedb::fuzz {
namespace {

const TableDef& things() { return sample_schema().table("things"); }

simdjson::error_code judge(std::string_view text) {
  static simdjson::dom::parser parser;
  return parser.parse(simdjson::padded_string(text)).error();
}

// The judge also refuses numbers that are well formed but large, which a field may hold.
void require_json(std::string_view text) {
  const simdjson::error_code error = judge(text);
  require(error == simdjson::SUCCESS || error == simdjson::NUMBER_ERROR);
}

bool try_row(std::string_view text) {
  std::optional<RowBuffer> row;
  if (!accepts([&] { row = row_from_json(things(), text); })) return false;
  require_json(text);
  require_json(to_json(row->row(), Hide::nothing));
  check_row(row->row());
  const RowBuffer patched = patch_from_json(row->row(), text);
  require(equal(patched.row(), row->row()));
  return true;
}

bool try_key(std::string_view text) {
  bool accepted = false;
  for (const TableDef& table : sample_schema().tables()) {
    std::optional<RowBuffer> key;
    if (!accepts([&] { key = key_from_json(table, text); })) continue;
    require_json(text);
    check_row(key->row());
    accepted = true;
  }
  return accepted;
}

bool try_patch(std::string_view text) {
  static const RowBuffer base = row_from_json(things(), R"({"team":"web","id":1,"name":"ana",
      "maybe":0,"doc":[1],"line":{"on":true},"parts":[{"key":"k"}],"token":"t","pin":7})");
  std::optional<RowBuffer> patched;
  if (!accepts([&] { patched = patch_from_json(base.row(), text); })) return false;
  require_json(text);
  check_row(patched->row());
  require_same(key_text(patched->row()), key_text(base.row()));
  const RowBuffer twice = patch_from_json(patched->row(), text);
  require(equal(twice.row(), patched->row()));
  for (const FieldDef* field : changed_fields(base.row(), patched->row())) {
    const bool may_be_escaped = text.find("\\u") != std::string_view::npos;
    require(may_be_escaped || text.find('"' + field->name + '"') != std::string_view::npos);
  }
  return true;
}

// Importing a row over what it made changes nothing, nor does putting back what a read shows.
bool try_import(std::string_view bytes) {
  ChunkedInput source(bytes, ChunkedInput::as_file);
  cli::JsonRows rows(source.text(), things(), {.skipped_columns = {"notes"}, .nulls = {"NA"}});
  for (;;) {
    std::optional<std::string_view> object;
    std::optional<RowBuffer> row;
    const bool accepted = accepts([&] {
      object = rows.next();
      if (object) row = cli::RowEdit(things(), *object).new_row();
    });
    if (!row) return accepted;
    check_row(row->row());
    const std::string visible = to_json(row->row(), Hide::secrets);
    for (const std::string_view edit : {*object, std::string_view(visible)}) {
      for (const cli::Keep keep :
           {cli::Keep::secrets, cli::Keep::hidden_fields, cli::Keep::nested_fields}) {
        const RowBuffer again = cli::RowEdit(things(), edit).applied_to(row->row(), keep);
        require(equal(again.row(), row->row()));
      }
    }
  }
}

struct Stream {
  std::vector<std::string> objects;
  std::vector<std::uint64_t> lines;
  std::string refusal;

  bool operator==(const Stream&) const = default;
};

Stream read_stream(std::string_view bytes, std::size_t chunk_bytes) {
  ChunkedInput source(bytes, chunk_bytes);
  program::JsonInput input(source.text());
  Stream stream;
  stream.refusal = refusal_of([&] {
    while (const auto object = input.next()) {
      stream.objects.emplace_back(*object);
      stream.lines.push_back(input.line());
    }
  });
  return stream;
}

bool perform(const std::string& object, WriteTxn& txn) {
  const bool accepted =
      accepts({ErrorCode::invalid_argument, ErrorCode::limit_exceeded, ErrorCode::not_found,
               ErrorCode::conflict, ErrorCode::unique_violation},
              [&] { cli::TransactionRequest(object).perform(txn); });
  if (accepted) require_json(object);
  return accepted;
}

// All runs in one transaction, which is abandoned so that every input meets the same rows.
bool try_transactions(const std::vector<std::string>& objects) {
  struct Abandon {
    bool accepted;
  };
  static const SampleDatabase database;
  try {
    database->write({}, [&](WriteTxn& txn) {
      const bool accepted =
          std::ranges::all_of(objects, [&](const auto& object) { return perform(object, txn); });
      for (const Row& row : txn.scan(things())) {
        if (row.modified > txn.revision()) check_row(row);
      }
      throw Abandon{accepted};
    });
  } catch (const Abandon& abandon) {
    return abandon.accepted;
  }
  return false;
}

bool try_stream(std::string_view bytes) {
  const Stream piped = read_stream(bytes, 4096);
  require(read_stream(bytes, chunk_bytes_for(bytes)) == piped);

  const Stream file = read_stream(bytes, ChunkedInput::as_file);
  require(file == piped);
  if (bytes.starts_with('{') && judge(bytes) == simdjson::SUCCESS) {
    require(file.objects.size() == 1 || file.refusal.starts_with("nesting"));
  }
  return !file.objects.empty() && try_transactions(file.objects) && file.refusal.empty();
}

}  // namespace

bool try_input(std::string_view input) {
  const std::string_view kind = take_until(input, '\n');
  if (kind == "row") return try_row(input);
  if (kind == "key") return try_key(input);
  if (kind == "patch") return try_patch(input);
  if (kind == "import") return try_import(input);
  return try_stream(input);
}

}  // namespace wakedb::fuzz
