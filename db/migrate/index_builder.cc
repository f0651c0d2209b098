#include "migrate/index_builder.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>

#include "txn/row_cursors.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

/// `keys` are the index's entries that must be unique, in order.
void check_unique(const StoreView& view, const StoredTable& table, const IndexDef& index,
                  const std::vector<std::string_view>& keys) {
  const auto fields_of = [&](std::string_view key) {
    return body_of(key).substr(0, encoded_key_size({index.table, &index}, body_of(key)));
  };
  const auto first = std::ranges::adjacent_find(keys, {}, fields_of);
  if (first == keys.end()) return;
  const auto row = [&](std::string_view key) {
    return key_to_json(
        row_of(table, *view.find(make_key(table.space, primary_key_in(key, index)))));
  };
  throw Error(
      ErrorCode::unique_violation,
      fmt::format("index \"{}\" of table \"{}\" cannot be unique: rows {} and {} share a value",
                  index.name, table.definition->name, row(first[0]), row(first[1])));
}

}  // namespace

NewIndexes::NewIndexes(const StoreView& view, const Catalog& current, const Catalog& next)
    : first_new_space_(current.next_space()), end_of_spaces_(next.next_space()) {
  for (const StoredTable& table : next.tables()) {
    // A new table has no rows, whatever an interrupted migration left in its space.
    if (table.space >= first_new_space_) continue;
    for (const IndexDef& index : table.definition->indexes) {
      if (table.index_spaces[index.ordinal] >= first_new_space_) add(view, table, index);
    }
  }
  std::ranges::sort(keys_);
}

void NewIndexes::add(const StoreView& view, const StoredTable& table, const IndexDef& index) {
  IndexEntries entries;
  std::string primary_key;
  std::string key;
  std::vector<std::string_view> must_be_unique;
  for (StoreCursor rows(view, KeyRange::starting_with(table.space)); rows.valid(); rows.advance()) {
    const Row row = row_of(table, rows.entry());
    primary_key.clear();
    encode_primary_key(row, primary_key);
    try {
      for (const IndexEntries::Entry& entry : entries.compute(index, row.bytes)) {
        index_key(table.index_spaces[index.ordinal], entry.key, primary_key, key);
        auto* copy = static_cast<char*>(memory_.allocate(key.size(), 8));
        keys_.emplace_back(copy, key.copy(copy, key.size()));
        if (index.unique && entry.complete) must_be_unique.push_back(keys_.back());
      }
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("row {}: {}", key_to_json(row), error.what()));
    }
  }
  std::ranges::sort(must_be_unique);
  check_unique(view, table, index, must_be_unique);
}

void NewIndexes::write(CheckpointWriter& writer) const {
  // An earlier attempt may have died between this and its record.
  for (Space space = first_new_space_; space < end_of_spaces_; ++space) writer.clear(space);
  for (const std::string_view key : keys_) writer.put(key, {});
}

}  // namespace wakedb::detail
