#include "txn/row_entries.h"

#include <fmt/format.h>

namespace wakedb::detail {

std::string_view row_key(const StoredTable& table, const KeyRef& wanted, std::string& key) {
  begin_key(key, table.space);
  if (wanted.row == nullptr) {
    encode_primary_key(*table.definition, wanted.parts, key);
  } else if (wanted.row->table != nullptr &&
             (wanted.row->table == table.definition ||
              wanted.row->table->is_version_of(*table.definition))) {
    encode_primary_key(*wanted.row, key);
  } else {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("a row of another table is no key of \"{}\"", table.definition->name));
  }
  return finish_key(key);
}

std::string_view index_key(Space index, std::string_view fields, std::string_view primary_key,
                           std::string& key) {
  begin_key(key, index);
  key += fields;
  key += primary_key;
  return finish_key(key);
}

std::string tombstone_key(std::string_view key) {
  return make_key(spaces::tombstones_of(space_of(key)), body_of(key));
}

std::optional<Entry> tombstone_of(const StoreView& view, std::string_view key) {
  return view.find(tombstone_key(key));
}

std::optional<Entry> last_change_of(const StoreView& view, std::string_view key) {
  if (const auto row = view.find(key)) return row;
  return tombstone_of(view, key);
}

void RowEntries::write(VersionedMap& map, std::uint64_t stamp, const StoredTable& table,
                       std::string_view before, const Entry& after) {
  const bool deleted = after.data.empty();
  if (deleted && before.empty()) return;
  primary_key_.clear();
  encode_primary_key(Row{table.definition, deleted ? before : after.data}, primary_key_);

  if (deleted) {
    map.erase(index_key(table.space, {}, primary_key_, key_), stamp);
    // It stays if the key is used again, and is then overwritten before it is next read.
    map.put(index_key(spaces::tombstones_of(table.space), {}, primary_key_, key_), stamp, after);
  } else {
    map.put(index_key(table.space, {}, primary_key_, key_), stamp, after);
  }

  for (const IndexDef& index : table.definition->indexes) {
    using Entries = std::span<const IndexEntries::Entry>;
    Entries gone = before.empty() ? Entries() : old_entries_.compute(index, before);
    Entries come = deleted ? Entries() : new_entries_.compute(index, after.data);
    const Space space = table.index_spaces[index.ordinal];
    while (!gone.empty() || !come.empty()) {
      const int order = gone.empty() ? 1 : come.empty() ? -1 : gone[0].key.compare(come[0].key);
      if (order < 0) map.erase(index_key(space, gone[0].key, primary_key_, key_), stamp);
      if (order > 0) map.put(index_key(space, come[0].key, primary_key_, key_), stamp, {});
      if (order <= 0) gone = gone.subspan(1);
      if (order >= 0) come = come.subspan(1);
    }
  }
}

}  // namespace wakedb::detail
