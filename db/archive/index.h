#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "archive/contents.h"

namespace wakedb::detail::archiving {

/// A file that was needed is missing or damaged. An archiver may just have replaced it.
class Unreadable : public Error {
 public:
  explicit Unreadable(const std::string& name);

  std::string file;
};

/// An archive's newest index, and the files that it names. An archive changes only when a new index
/// is written, so readers never see half a change, and whatever no index names is garbage.
class Index {
 public:
  /// An empty store gives no lines. Throws ErrorCode::damaged if there are files but no index, and
  /// invalid_argument if the store holds a database instead.
  explicit Index(ArchiveStore& store, const Clock& clock = Clock::system())
      : store_(store), clock_(clock) {
    reload();
  }

  /// Returns whether there is a newer index.
  bool reload();
  /// Throws ErrorCode::not_found if there are no lines.
  void require_lines() const;
  /// What the earlier indexes that are still there list, newest first.
  std::vector<Lines> earlier_lines() const;

  /// The content of a file. Empty if it is missing or damaged.
  std::optional<std::string> get(const std::string& file) const;
  /// The same, but it throws Unreadable.
  std::string fetch(const std::string& file) const;
  /// Stores a new file of this kind, and returns its name.
  std::string put(std::string_view kind, std::string_view content);

  /// Makes `lines` the archive. Changes nothing and throws ErrorCode::conflict if another has
  /// written an index since this was read, or io if the archive has vanished.
  void commit();
  /// Throws that now, if it is so already.
  void check_unchanged();

  /// Removes the files that were replaced so long ago that no power cut can bring them back into
  /// use. It does not use the store unless there are some.
  void sweep();
  /// Removes every file that the index does not need, once the caller has waited for the
  /// store to settle.
  void sweep_all() { remove_all_before(name_); }
  /// How many indexes have been committed.
  std::uint64_t count() const;
  /// The same as sweep_all() was for the index of that count, without a wait. False if it is too
  /// soon, because that index has yet to settle.
  bool sweep_all_before(std::uint64_t count);

  /// The files of `lines` that the store did not list when it was last asked.
  std::set<std::string> missing() const;
  /// Whether a kill or damage has left something that only a commit mends.
  bool is_untidy() const;
  /// The copy of the index that is missing or damaged, if one is.
  std::optional<std::string> lost_copy() const;

  Lines lines;
  /// Files that a commit must spare although `lines` does not name them yet.
  std::set<std::string> unlisted;

 private:
  std::set<std::string> list() const;
  bool read_newest();
  void check_listing(const std::set<std::string>& listed, const std::string& own);
  std::optional<std::string> unreadable_copy() const;
  bool is_older_than(const std::string& stem, std::chrono::seconds age) const;
  bool remove_all_before(const std::string& stem);
  void remove(const std::vector<std::string>& files);

  ArchiveStore& store_;
  const Clock& clock_;
  /// Without the ending. It is empty until there is an index.
  std::string name_;
  std::set<std::string> listed_;
};

}  // namespace wakedb::detail::archiving
