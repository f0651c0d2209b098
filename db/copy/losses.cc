#include "copy/losses.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include "migrate/record_check.h"
#include "os/attempt.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

/// Takes a string off the front of an encoded key, as JSON.
std::string take_string(std::string_view& encoded) {
  std::string text;
  for (; encoded.at(0) != '\0' || encoded.at(1) != '\1';
       encoded.remove_prefix(encoded[0] == '\0' ? 2 : 1)) {
    text += encoded[0];
  }
  encoded.remove_prefix(2);
  std::string json;
  append_json_string(json, text);
  return json;
}

/// The same for an integer, of a field in which 0 is encoded as `zero`.
std::string take_integer(std::string_view& encoded, std::string_view zero) {
  std::uint64_t bits = 0;
  std::uint64_t zero_bits = 0;
  for (const char byte : zero) {
    bits = bits << 8U | static_cast<std::uint8_t>(encoded.at(0));
    zero_bits = zero_bits << 8U | static_cast<std::uint8_t>(byte);
    encoded.remove_prefix(1);
  }
  return bits >= zero_bits ? fmt::format("{}", bits - zero_bits)
                           : fmt::format("-{}", zero_bits - bits);
}

/// A row that holds only this key. Empty unless it is made of strings and integers.
std::optional<RowBuffer> row_with_key(const StoredTable& table, std::string_view key) {
  std::optional<RowBuffer> row;
  attempt([&] {
    const TableDef& definition = *table.definition;
    std::string_view rest = body_of(key);
    std::string parts;
    for (std::size_t part = 0; part < definition.primary_key.size(); ++part) {
      if (part > 0) parts += ',';
      if (definition.primary_key[part].leaf().kind == Kind::string) {
        parts += take_string(rest);
      } else {
        std::string zero;
        encode_key_part({&definition}, part, Value(0), zero);
        parts += take_integer(rest, zero);
      }
    }
    RowBuffer decoded = key_from_json(definition, "[" + parts + "]");
    if (std::string again; row_key(table, decoded.row(), again) == key) row = std::move(decoded);
  });
  return row;
}

std::string first_key_in(const CheckpointReader& saved, const StoredTable& table,
                         const KeyRange& range, Direction direction) {
  if (range.low >= range.high) return {};
  const CheckpointCursor rows(saved, range, direction);
  return rows.valid() ? key_to_json(row_of(table, rows.entry())) : std::string();
}

}  // namespace

bool is_single_key(const KeyRange& range) { return range.high == range.low + std::string(8, '\0'); }

Loss lost_rows(const CheckpointReader& saved, const StoredTable& table, const KeyRange& range) {
  if (const auto row = is_single_key(range) ? row_with_key(table, range.low) : std::nullopt) {
    return lost_row(row->row(), {});
  }
  const KeyRange all = KeyRange::starting_with(table.space);
  Loss loss{.table = table.definition->name,
            .after_key = first_key_in(saved, table, {all.low, range.low}, Direction::backward),
            .before_key = first_key_in(saved, table, {range.high, all.high}, Direction::forward)};
  loss.description = fmt::format("{} of table \"{}\"",
                                 is_single_key(range) ? "one row" : "any missing rows", loss.table);
  if (!loss.after_key.empty()) loss.description += " after key " + loss.after_key;
  if (!loss.after_key.empty() && !loss.before_key.empty()) loss.description += " and";
  if (!loss.before_key.empty()) loss.description += " before key " + loss.before_key;
  return loss;
}

Loss lost_row(const Row& row, std::string_view cause) {
  return {.kind = Loss::Kind::row,
          .table = row.table->name,
          .key = key_to_json(row),
          .description = fmt::format("the row of {}{}", row_name(row), cause)};
}

Loss lost_bookkeeping() {
  return {.kind = Loss::Kind::bookkeeping,
          .description = "possibly some positions and notes of consumers, or the retention policy"};
}

Loss lost_transactions(Revision first, std::optional<Revision> last) {
  const std::string which = !last            ? fmt::format("any revision from {} on", first)
                            : *last == first ? fmt::format("revision {}", first)
                                             : fmt::format("revisions {} to {}", first, *last);
  return {.kind = Loss::Kind::transactions,
          .first_revision = first,
          .last_revision = last,
          .description = fmt::format("the changes of {}, whose rows may be out of date", which)};
}

}  // namespace wakedb::detail
