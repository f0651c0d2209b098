#include "migrate/new_indexes.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>

#include "txn/row_cursors.h"
#include "txn/row_entries.h"

namespace wakedb::detail {

NewIndexes::NewIndexes(const Catalog& current, const Catalog& next, std::function<StoreView()> rows)
    : rows_(std::move(rows)) {
  for (const StoredTable& table : next.tables()) {
    // A new table has no rows.
    if (table.space >= current.next_space()) continue;
    for (const IndexDef& index : table.definition->indexes) {
      const Space space = table.index_spaces[index.ordinal];
      if (space >= current.next_space()) indexes_.push_back({&table, &index, space});
    }
  }
}

void NewIndexes::build(StoreView view, const std::string& directory, const Write& write,
                       Meter& meter, const std::function<void()>& meanwhile) {
  constexpr std::size_t batch_bytes = std::size_t{2} << 20;
  ExternalSort sorted(directory);
  const std::uint64_t entries = sort_entries(view, sorted, meter, meanwhile);
  // A view keeps folds from reusing the pages that they free.
  view = {};

  meter.begin(0.95, 0, entries);
  std::vector<IndexEdit> batch;
  std::size_t bytes = 0;
  std::uint64_t done = 0;
  std::string last_unique;
  sorted.for_each([&](std::string_view record) {
    const std::string_view key = record.substr(0, record.size() - 1);
    if (record.back() != 0) {
      if (last_unique.starts_with(without_primary_key(key))) refuse_duplicates(last_unique, key);
      last_unique = key;
    }
    batch.push_back({std::string(key)});
    bytes += sizeof(IndexEdit) + key.size();
    if (++done < entries && bytes < batch_bytes) return;
    write(batch);
    batch.clear();
    bytes = 0;
    meter.reach(done);
    if (meanwhile) meanwhile();
  });
}

std::uint64_t NewIndexes::sort_entries(const StoreView& view, ExternalSort& sorted, Meter& meter,
                                       const std::function<void()>& meanwhile) {
  constexpr std::uint64_t rows_between_calls = 4096;
  constexpr std::uint64_t entry_overhead_bytes = 40;
  // The rows are not counted anywhere, but cannot be more than the file and the unfolded log hold.
  const Pages& pages = view.checkpoint->pages();
  meter.begin(0.5, 0,
              pages.count() * pages.page_bytes() + view.place - view.checkpoint->head().end);
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
  std::vector<IndexEdit> edits;
  for (auto first = indexes_.begin(); first != indexes_.end();) {
    const StoredTable* table = first->table;
    const auto end =
        std::find_if(first, indexes_.end(), [&](const Index& next) { return next.table != table; });
    for (StoreCursor row(view, KeyRange::starting_with(table->space)); row.valid(); row.advance()) {
      edits.clear();
      for (auto index = first; index != end; ++index) {
        add_entries(*index, row.entry().data, false, edits);
      }
      for (IndexEdit& edit : edits) sorted.add(edit.key += edit.must_be_unique ? '\1' : '\0');
      entries += edits.size();
      meter.reach(bytes += row.key().size() + row.entry().data.size() + entry_overhead_bytes);
      if (++rows % rows_between_calls == 0 && meanwhile) meanwhile();
    }
    first = end;
  }
  return entries;
}

void NewIndexes::add_entries(const Index& index, std::string_view image, bool erases,
                             std::vector<IndexEdit>& edits) {
  if (image.empty()) return;
  const Row row{index.table->definition, image};
  primary_key_.clear();
  encode_primary_key(row, primary_key_);
  try {
    for (const IndexEntries::Entry& entry : entries_.compute(*index.definition, image)) {
      edits.push_back({{}, erases, !erases && index.definition->unique && entry.complete});
      index_key(index.space, entry.key, primary_key_, edits.back().key);
    }
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("row {}: {}", key_to_json(row), error.what()));
  }
}

void NewIndexes::add_edits(const format::Change& change, std::vector<IndexEdit>& edits) {
  for (const Index& index : indexes_) {
    if (index.table->space != change.table_id()) continue;
    const auto start = std::ssize(edits);
    add_entries(index, view_of(change.before()), true, edits);
    const auto middle = std::ssize(edits);
    add_entries(index, view_of(change.after()), false, edits);
    const auto begin = edits.begin();
    // Most changes leave an index as it is.
    if (std::ranges::equal(begin + start, begin + middle, begin + middle, edits.end(), {},
                           &IndexEdit::key, &IndexEdit::key)) {
      edits.erase(begin + start, edits.end());
    }
  }
}

void NewIndexes::check_unique(const std::vector<IndexEdit>& edits,
                              const CheckpointReader& tables) const {
  for (const IndexEdit& edit : edits) {
    if (!edit.must_be_unique) continue;
    const KeyRange range =
        KeyRange::starting_with(space_of(edit.key), body_of(without_primary_key(edit.key)));
    CheckpointCursor holders(tables, range, Direction::forward);
    if (!holders.valid()) continue;
    const std::string first(holders.key());
    holders.advance();
    if (holders.valid()) refuse_duplicates(first, holders.key());
  }
}

const NewIndexes::Index& NewIndexes::index_with(std::string_view key) const {
  return *std::ranges::find(indexes_, space_of(key), &Index::space);
}

std::string_view NewIndexes::without_primary_key(std::string_view key) const {
  const IndexDef& index = *index_with(key).definition;
  return key.substr(0, sizeof(Space) + encoded_key_size({index.table, &index}, body_of(key)));
}

void NewIndexes::refuse_duplicates(std::string_view key, std::string_view other_key) const {
  const Index& index = index_with(key);
  const StoreView view = rows_();
  const auto row_with = [&](std::string_view entry) {
    const auto row =
        view.find(make_key(index.table->space, primary_key_in(entry, *index.definition)));
    return row ? key_to_json(row_of(*index.table, *row)) : "one that has since been deleted";
  };
  throw Error(
      ErrorCode::unique_violation,
      fmt::format("secondary index \"{}\" of table \"{}\" cannot be unique: rows {} and {} share a "
                  "value; change or delete one, and migrate again",
                  index.definition->name, index.table->definition->name, row_with(key),
                  row_with(other_key)));
}

void write_edits(std::span<const IndexEdit> edits, const Checkpoint& tables) {
  CheckpointWriter writer(tables);
  for (const IndexEdit& edit : edits) {
    edit.erases ? writer.erase(edit.key) : writer.put(edit.key, {});
  }
  writer.commit();
}

}  // namespace wakedb::detail
