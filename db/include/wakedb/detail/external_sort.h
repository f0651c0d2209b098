#pragma once

#include <wakedb/detail/spool.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::detail {

/// Sorts any number of records bytewise, in bounded memory. Failures throw as Spool's do.
class ExternalSort {
 public:
  /// Past `memory_bytes`, records go to temporary files in `directory`.
  explicit ExternalSort(std::string directory, std::size_t memory_bytes = std::size_t{16} << 20);

  void add(std::string_view record);

  /// Visits every record in order. A view lives until `visit` returns.
  void for_each(const std::function<void(std::string_view)>& visit);

 private:
  void write_run();
  void merge_runs(const std::function<void(std::string_view)>& visit);

  std::string directory_;
  std::size_t memory_bytes_;
  std::vector<std::string> held_;
  std::size_t held_bytes_ = 0;
  std::unique_ptr<Spool> runs_;
  std::vector<Spool::Offset> run_ends_;
};

}  // namespace wakedb::detail
