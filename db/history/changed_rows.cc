#include "history/changed_rows.h"

#include <unordered_set>

#include "history/log_walk.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

/// Finds them by going through a table's rows and then its tombstones, some at a time.
class TableSearch {
 public:
  TableSearch(const StoreView& view, Space table, Revision since)
      : rows_(view, KeyRange::starting_with(table)),
        tombstones_(view, KeyRange::starting_with(spaces::tombstones_of(table))),
        since_(since) {}

  bool is_done() const { return !rows_.valid() && !tombstones_.valid(); }

  void advance(std::size_t keys) {
    for (; keys > 0 && !is_done(); --keys) {
      StoreCursor& cursor = rows_.valid() ? rows_ : tombstones_;
      if (cursor.entry().modified > since_ && (&cursor == &rows_ || !is_live(cursor.key()))) {
        found.push_back(cursor.entry());
      }
      cursor.advance();
    }
  }

  std::vector<Entry> found;

 private:
  bool is_live(std::string_view tombstone) const {
    const auto table = static_cast<Space>(space_of(tombstone) & ~spaces::tombstones_of(0));
    return rows_.view().find(make_key(table, body_of(tombstone))).has_value();
  }

  StoreCursor rows_;
  StoreCursor tombstones_;
  Revision since_;
};

}  // namespace

// Either the log or the table may be huge, and neither size is known. So both are searched at about
// the same pace, and the first to end gives the answer.
std::vector<Entry> rows_changed_since(Engine& engine, const State& now, const StoredTable& table,
                                      Revision revision) {
  constexpr std::size_t keys_for_a_change = 4;
  TableSearch search(now.view, table.space, revision);
  std::unordered_set<std::string> keys;
  std::string key;
  walk_log(engine, now, revision, now.head.revision, [&](const Frame& frame, const auto&) {
    for_each_change_in(record_in(frame.record), [&](const format::Change& change, Link) {
      search.advance(keys_for_a_change);
      if (change.table_id() != table.space || !has_image(change)) return;
      const Row row{table.definition, view_of(change.after() ? change.after() : change.before())};
      keys.emplace(row_key(table, row, key));
    });
    return !search.is_done();
  });
  if (search.is_done()) return std::move(search.found);

  std::vector<Entry> entries;
  for (const std::string& changed : keys) {
    if (const auto entry = last_change_of(now.view, changed)) entries.push_back(*entry);
  }
  return entries;
}

}  // namespace wakedb::detail
