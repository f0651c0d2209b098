#pragma once

#include <wakedb/detail/external_sort.h>
#include <wakedb/detail/key_codec.h>
#include <wakedb/snapshot.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace wakedb::cli {

/// Finds, in bounded memory, what would keep a file's rows from all being in a table together: a
/// repeated key, or a unique value that another row of the file or of the table would have too.
class ConflictFinder {
 public:
  /// `table` must outlive it. Temporary files go in `directory`.
  ConflictFinder(const TableDef& table, const std::string& directory)
      : table_(table), facts_(directory) {}

  /// Takes a row of the file. `tag` is the caller's own name for it, and `present` is the database.
  /// Throws ErrorCode::limit_exceeded for an indexed value that is too long.
  void add(const Row& row, std::uint64_t line, std::uint64_t tag, const Reader& present);

  /// Throws an Error that begins with a line if there is a conflict. Otherwise it returns the
  /// sorted tags of the rows that give up a unique value to another row. Once they are written
  /// together, the rest can follow in any order. It calls `on_step` now and then.
  std::vector<std::uint64_t> finish(
      const std::function<void(std::uint64_t, std::uint64_t)>& on_step);

 private:
  enum class Fact : std::uint8_t { given, must_yield };

  void note(std::uint64_t index, std::string_view key, Fact fact, std::uint64_t line,
            std::uint64_t detail);
  void note_holders(const IndexDef& index, const Row& row, std::uint64_t line,
                    const Reader& present);

  const TableDef& table_;
  detail::ExternalSort facts_;
  std::uint64_t fact_count_ = 0;
  detail::IndexEntries entries_;
  std::string record_;
};

}  // namespace wakedb::cli
