#include "fuzz/row_checks.h"

#include <wakedb/detail/evolution.h>
#include <wakedb/detail/key_codec.h>
#include <wakedb/json.h>

#include "fuzz/target.h"
#include "support/files.h"

namespace wakedb::fuzz {
namespace {

// A few bytes whose parts are shared can stand for megabytes, which would slow the search.
constexpr std::size_t largest_json = std::size_t{64} << 10;

// A `json` field that holds `null` prints so, and on input that means absent.
std::string without_null_document(std::string json) {
  constexpr std::string_view member = R"(,"doc":null)";
  for (std::size_t at = json.find(member); at != std::string::npos; at = json.find(member)) {
    json.erase(at, member.size());
  }
  return json;
}

void check_primary_key(const Row& row) {
  const std::string json = key_to_json(row);
  std::string encoded;
  if (!accepts({ErrorCode::limit_exceeded}, [&] { detail::encode_primary_key(row, encoded); })) {
    return;
  }
  require(detail::encoded_key_size({row.table}, encoded + "more") == encoded.size());

  const RowBuffer key = key_from_json(*row.table, json);
  std::string from_json;
  detail::encode_primary_key(key.row(), from_json);
  require_same(from_json, encoded);
  require_same(key_text(key.row()), key_text(row));

  std::string from_text;
  std::size_t ordinal = 0;
  for (const FieldPath& part : row.table->primary_key) {
    std::string text;
    std::string storage;
    append_text(text, part.leaf(), read_field(row, part));
    detail::encode_key_part({row.table}, ordinal++, parse_text(part.leaf(), text, storage),
                            from_text);
  }
  require_same(from_text, encoded);
}

std::string index_keys(const Row& row, const IndexDef& index) {
  detail::IndexEntries entries;
  std::string keys;
  accepts({ErrorCode::limit_exceeded}, [&] {
    std::string_view previous;
    for (const auto& entry : entries.compute(index, row.bytes)) {
      require(previous < entry.key);
      require(detail::encoded_key_size({row.table, &index}, entry.key) == entry.key.size());
      keys += previous = entry.key;
    }
  });
  return keys;
}

// `rebuilt` has the same JSON as `row`, in the builder's own layout.
void check_redaction(const Row& row, const Row& rebuilt, Hide hide) {
  const RowBuffer redacted = redact(row, hide);
  verify_row(redacted.row());
  require(!needs_redaction(redacted.row(), hide));
  require(needs_redaction(row, hide) || equal(redacted.row(), row));
  require_same(to_json(redacted.row(), hide), to_json(row, hide));

  const RowBuffer never_told = row_from_json(*row.table, to_json(rebuilt, hide));
  const RowBuffer expected = redact(never_told.row(), hide);
  const RowBuffer actual = redact(rebuilt, hide);
  require_same(actual.row().bytes, expected.row().bytes);
}

}  // namespace

const Schema& sample_schema() {
  static const Schema schema = Schema::load(testing::data_path("fuzz/sample.fbs"));
  return schema;
}

void check_row(const Row& row) {
  verify_row(row);
  const std::string json = to_json(row, Hide::nothing);
  if (json.size() > largest_json) return;

  const RowBuffer copy = redact(row, Hide::nothing);
  require(equal(copy.row(), row) && changed_fields(row, copy.row()).empty());
  const RowBuffer merged = detail::keep_unknown_fields(row, copy.row());
  require(equal(merged.row(), row));

  // JSON keeps neither a NaN's payload nor the spaces in a `json` field, so the two may differ.
  const RowBuffer rebuilt = row_from_json(*row.table, json);
  verify_row(rebuilt.row());
  require_same(without_null_document(to_json(rebuilt.row(), Hide::nothing)),
               without_null_document(json));
  require(equal(row, rebuilt.row()) == changed_fields(rebuilt.row(), row).empty());

  check_primary_key(row);
  for (const IndexDef& index : row.table->indexes) {
    const bool reads_json =
        std::ranges::any_of(index.fields, [](const FieldPath& path) { return path.leaf().json; });
    require_same(index_keys(reads_json ? copy.row() : rebuilt.row(), index),
                 index_keys(row, index));
  }
  check_redaction(row, rebuilt.row(), Hide::secrets);
  check_redaction(row, rebuilt.row(), Hide::for_events);
}

}  // namespace wakedb::fuzz
