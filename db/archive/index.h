#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "archive/contents.h"

namespace wakedb::detail::archiving {

/// An archive's newest index, and the files that it names. An archive changes only when a new index
/// is written, so readers never see half a change, and whatever no index names is garbage.
class Index {
 public:
  /// An empty store gives no lines. Throws ErrorCode::damaged if there are files but no index.
  explicit Index(ArchiveStore& store) : store_(store) { reload(); }

  /// Returns whether there is a newer index.
  bool reload();
  /// Throws ErrorCode::not_found if there are no lines.
  void require_lines() const;

  /// The content of a file. Empty if it is missing or damaged.
  std::optional<std::string> get(const std::string& file) const;
  /// Stores a new file of this kind, and returns its name.
  std::string put(std::string_view kind, std::string_view content);

  /// Makes `lines` the archive, and removes every other file of an archiver's. Throws
  /// ErrorCode::conflict, and changes nothing, if another has written an index since this was read.
  void commit();
  /// Throws that now, if it is so already.
  void check_unchanged() const;

  /// The files of `lines` that the store did not list when it was last asked.
  std::set<std::string> missing() const;
  /// Whether the store has anything but the files of `lines` and both copies of the index.
  bool is_untidy() const;
  /// The copy of the index that is missing or damaged, if one is.
  std::optional<std::string> lost_copy() const;

  Lines lines;
  /// Files that a commit must spare although `lines` does not name them yet.
  std::set<std::string> unlisted;

 private:
  std::set<std::string> list() const;
  bool read_newest();
  bool has_rival(const std::set<std::string>& listed, const std::string& own) const;
  std::vector<std::string> garbage(bool indexes) const;

  ArchiveStore& store_;
  /// Without the ending. It is empty until there is an index.
  std::string name_;
  std::set<std::string> listed_;
};

}  // namespace wakedb::detail::archiving
