#pragma once

#include <wakedb/detail/external_sort.h>
#include <wakedb/detail/key_codec.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "os/meter.h"
#include "store/store_view.h"
#include "txn/catalog.h"

namespace wakedb::detail {

struct IndexEdit {
  std::string key;
  bool erases = false;
  /// No other entry may have the same fields.
  bool must_be_unique = false;
};

/// The indexes that a new schema adds to tables which exist already. Their entries do not pass
/// through the log: they go straight to the checkpoint, in spaces that nothing reads until the
/// schema's record is logged. So an index appears whole or not at all.
///
/// A row that cannot be indexed throws ErrorCode::unique_violation or limit_exceeded, naming it.
class NewIndexes {
 public:
  /// `next` must outlive it. `rows` gives a view in which to look up the rows that an error names.
  NewIndexes(const Catalog& current, const Catalog& next, std::function<StoreView()> rows);

  bool empty() const { return indexes_.empty(); }

  using Write = std::function<void(const std::vector<IndexEdit>& edits)>;
  /// Gives `write` the entries of all the view's rows, in order and a few megabytes at a time. It
  /// lets go of the view before that, and sorts through temporary files in `directory`, so its
  /// memory does not grow with the rows. It calls `meanwhile` every few thousand rows.
  void build(StoreView view, const std::string& directory, const Write& write, Meter& meter,
             const std::function<void()>& meanwhile = {});

  /// Appends what a logged change does to them.
  void add_edits(const format::Change& change, std::vector<IndexEdit>& edits);
  /// Checks the edits, which `tables` has all of, against their neighbours there.
  void check_unique(const std::vector<IndexEdit>& edits, const CheckpointReader& tables) const;

 private:
  struct Index {
    const StoredTable* table;
    const IndexDef* definition;
    Space space;
  };

  /// Returns how many entries it added.
  std::uint64_t sort_entries(const StoreView& view, ExternalSort& sorted, Meter& meter,
                             const std::function<void()>& meanwhile);
  void add_entries(const Index& index, std::string_view image, bool erases,
                   std::vector<IndexEdit>& edits);
  const Index& index_with(std::string_view key) const;
  /// The start of an entry's key, up to the primary key.
  std::string_view without_primary_key(std::string_view key) const;
  [[noreturn]] void refuse_duplicates(std::string_view key, std::string_view other_key) const;

  std::vector<Index> indexes_;
  std::function<StoreView()> rows_;
  IndexEntries entries_;
  std::string primary_key_;
};

/// Makes the edits in one commit.
void write_edits(std::span<const IndexEdit> edits, const Checkpoint& tables);

}  // namespace wakedb::detail
