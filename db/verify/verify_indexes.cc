#include "os/attempt.h"
#include "txn/row_cursors.h"
#include "verify/entry_names.h"
#include "verify/verify.h"

namespace wakedb::detail {
namespace {

/// Works out the keys that rows should have in a table's indexes.
class ExpectedEntries {
 public:
  explicit ExpectedEntries(const StoredTable& table) : table_(table) {}

  template <typename Visit>
  void of_row(const Entry& row, const IndexDef& index, const Visit& visit) {
    primary_key_.clear();
    encode_primary_key(row_of(table_, row), primary_key_);
    for (const IndexEntries::Entry& entry : entries_.compute(index, row.data)) {
      visit(index_key(table_.index_spaces[index.ordinal], entry.key, primary_key_, key_));
    }
  }

 private:
  const StoredTable& table_;
  IndexEntries entries_;
  std::string primary_key_;
  std::string key_;
};

void find_culprit(HeldDatabase& database, const StoreView& view, const StoredTable& table,
                  const IndexDef& index) {
  ExpectedEntries expected(table);
  for (StoreCursor rows(view, KeyRange::starting_with(table.space)); rows.valid(); rows.advance()) {
    expected.of_row(rows.entry(), index, [&](std::string_view key) {
      if (!view.find(key)) report_entry(database, key, {}, "is missing");
    });
  }
  for (StoreCursor stored(view, KeyRange::starting_with(table.index_spaces[index.ordinal]));
       stored.valid(); stored.advance()) {
    bool belongs = false;
    attempt([&] {
      const auto row = view.find(make_key(table.space, primary_key_in(stored.key(), index)));
      if (!row) return;
      expected.of_row(*row, index, [&](std::string_view key) { belongs |= key == stored.key(); });
    });
    if (!belongs) report_entry(database, stored.key(), {}, "should not be there");
  }
}

}  // namespace

std::uint64_t check_indexes(HeldDatabase& database, const StoreView& view, const Catalog& catalog) {
  std::uint64_t count = 0;
  for (const StoredTable& table : catalog.tables()) {
    const std::vector<IndexDef>& indexes = table.definition->indexes;
    if (indexes.empty()) continue;
    ExpectedEntries expected(table);
    std::vector<std::uint64_t> sums(indexes.size());
    for (StoreCursor rows(view, KeyRange::starting_with(table.space)); rows.valid();
         rows.advance()) {
      for (const IndexDef& index : indexes) {
        expected.of_row(rows.entry(), index,
                        [&](std::string_view key) { sums[index.ordinal] += hash(key); });
      }
    }
    for (const IndexDef& index : indexes) {
      for (StoreCursor stored(view, KeyRange::starting_with(table.index_spaces[index.ordinal]));
           stored.valid(); stored.advance()) {
        sums[index.ordinal] -= hash(stored.key());
        ++count;
      }
      if (sums[index.ordinal] != 0) find_culprit(database, view, table, index);
    }
  }
  return count;
}

}  // namespace wakedb::detail
