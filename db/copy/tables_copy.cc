#include "copy/tables_copy.h"

#include <algorithm>
#include <set>
#include <vector>

#include "os/bytes.h"

namespace wakedb::detail {
namespace {

/// Visits, in order, the entries that a fold up to the state's place would leave.
template <typename Visit>
void for_each_needed(const State& state, Place packed, const Visit& visit) {
  const NeedlessTombstones needless(state.view);
  std::vector<Space> needed;
  for (Space space = spaces::head; space < spaces::first_table; ++space) needed.push_back(space);
  const Horizon horizon(state.view);
  std::set<Space> dropped;
  for (const StoredTable& table : state.catalog->tables_in_history()) {
    if (horizon.has_let_go(table.space, table.dropped_at)) continue;
    if (table.dropped_at != 0) dropped.insert(table.space);
    needed.insert(needed.end(), {table.space, spaces::tombstones_of(table.space)});
    needed.insert(needed.end(), table.index_spaces.begin(), table.index_spaces.end());
  }
  std::ranges::sort(needed);
  // A key that was deleted and used again has a tombstone as well as its row.
  const auto is_erased = [&](std::string_view key) {
    const auto table = static_cast<Space>(space_of(key) & ~spaces::tombstones_of(0));
    if (!dropped.contains(table)) return false;
    const auto row = state.view.find(make_key(table, body_of(key)));
    return row && needless.has_erased(*row);
  };
  for (const Space space : needed) {
    for (StoreCursor cursor(state.view, KeyRange::starting_with(space)); cursor.valid();
         cursor.advance()) {
      const Entry& entry = cursor.entry();
      const bool is_needless =
          space == spaces::marks
              ? from_bytes<Place>(entry.data) < std::max(state.head.floor_place, packed)
              : space >= spaces::tombstones_of(0) && needless.has(cursor.key(), entry);
      if (!is_needless && !is_erased(cursor.key())) visit(cursor.key(), entry);
    }
  }
}

}  // namespace

void BulkWriter::put(std::string_view key, const Entry& entry) { writer_for(key).put(key, entry); }

void BulkWriter::erase(std::string_view key) {
  ++jumps_;
  writer_for(key).erase(key);
}

void BulkWriter::commit() {
  if (writer_) writer_->commit();
  writer_.reset();
  jumps_ = 0;
}

CheckpointWriter& BulkWriter::writer_for(std::string_view key) {
  constexpr std::uint64_t commit_bytes = std::uint64_t{16} << 20;
  constexpr std::uint64_t commit_jumps = 4000;
  if (key < last_key_) ++jumps_;
  last_key_ = key;
  if (writer_ && (writer_->bytes_put() >= commit_bytes || jumps_ >= commit_jumps)) commit();
  return writer_ ? *writer_ : writer_.emplace(tables_);
}

void copy_entries(HeldDatabase& source, const Checkpoint& tables, Place packed, Meter& meter,
                  double share, const std::function<void()>& meanwhile) {
  constexpr std::uint64_t entry_overhead_bytes = 32;
  constexpr std::uint64_t pause_bytes = std::uint64_t{2} << 20;
  meter.begin(share, 0, source.engine().checkpoint()->live_bytes());
  BulkWriter writer(tables);
  std::uint64_t copied = 0;
  std::uint64_t next_pause = pause_bytes;
  for_each_needed(source.state(), packed, [&](std::string_view key, const Entry& entry) {
    writer.put(key, entry);
    copied += key.size() + entry.data.size() + entry_overhead_bytes;
    meter.reach(copied);
    if (!meanwhile || copied < next_pause) return;
    meanwhile();
    next_pause = copied + pause_bytes;
  });
  Head head = source.state().head;
  if (packed > head.end) {
    head.end = packed;
    writer.put(Head::key, {bytes_of(head)});
  }
  if (head.floor > 0 && source.floor_record() > std::max(head.floor_place, packed)) {
    writer.put(revision_key(spaces::marks, head.floor), {bytes_of(source.floor_record())});
  }
  writer.commit();
}

}  // namespace wakedb::detail
