#pragma once

#include <memory_resource>
#include <string_view>
#include <vector>

#include "store/store_view.h"
#include "txn/catalog.h"

namespace wakedb::detail {

/// The entries of the indexes that a new schema adds, for the rows that exist. They do not pass
/// through the log: they go straight to the checkpoint, in spaces that nothing reads until the
/// schema's record is logged. So the index appears whole or not at all.
class NewIndexes {
 public:
  /// `view` is the store just before the record, and has the catalog `current`. Throws
  /// ErrorCode::unique_violation or limit_exceeded, naming the index and rows, if one cannot be
  /// built.
  NewIndexes(const StoreView& view, const Catalog& current, const Catalog& next);

  void write(CheckpointWriter& writer) const;

 private:
  void add(const StoreView& view, const StoredTable& table, const IndexDef& index);

  std::pmr::monotonic_buffer_resource memory_;
  std::vector<std::string_view> keys_;
  Space first_new_space_;
  Space end_of_spaces_;
};

}  // namespace wakedb::detail
