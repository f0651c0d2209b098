#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "store/pages.h"
#include "store/tree_cursor.h"

namespace wakedb::detail {

/// Throws ErrorCode::damaged if a page that `version` lists as free is in use, since LMDB would
/// write over it. It reads the branches, and leaves until it has met all the overflow pages.
void check_free_pages_are_unused(const Pages& version);

/// LMDB trusts its file. This goes ahead of one write transaction, and checks the pages that LMDB
/// is about to rely on, in the version that the transaction starts from. Each call throws
/// ErrorCode::damaged unless LMDB can safely do that with a key, which is given in its stored form.
class WriteGuard {
 public:
  WriteGuard(const Pages& version, std::uint64_t database_id);

  void before_get(std::string_view key);
  void before_put(std::string_view key) { before_change(key, false); }
  void before_erase(std::string_view key) { before_change(key, true); }

 private:
  void check_search(std::string_view key);
  void before_change(std::string_view key, bool erases);
  void check_path(const TreeCursor& cursor);
  void check_value(const Page& leaf, std::size_t index);
  void check_surroundings();
  void check_cousins(const TreeCursor& cursor);

  const Pages& version_;
  const std::uint64_t database_id_;
  TreeCursor cursor_;
  /// The keys strictly within these lead to the cursor's place, and have no entry.
  std::optional<Bounds> gap_;
  bool checked_all_overflow_ = false;

  PageSet checked_;
  PageSet changed_;
  /// The pages whose neighbours have been checked.
  PageSet surrounded_;
  /// The leaves that were checked as the neighbours of another.
  PageSet margin_;
};

}  // namespace wakedb::detail
