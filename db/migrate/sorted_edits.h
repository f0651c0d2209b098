#pragma once

#include <wakedb/detail/external_sort.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "migrate/new_indexes.h"

namespace wakedb::detail {

/// Any number of edits, by key, so that those of one page come together. The edits of one key keep
/// their order. What does not fit in a few megabytes waits in temporary files in `directory`.
class SortedEdits {
 public:
  explicit SortedEdits(std::string directory) : sorted_(std::move(directory)) {}

  void add(const IndexEdit& edit);
  /// Shows all the edits, `most` at a time. It may be called again.
  void for_each(std::size_t most, const std::function<void(const std::vector<IndexEdit>&)>& visit);

 private:
  ExternalSort sorted_;
  std::uint64_t count_ = 0;
  std::string record_;
};

}  // namespace wakedb::detail
