#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "archive/claim.h"
#include "archive/index.h"

// Turning a line's files into a database, and a database into a base.
namespace wakedb::detail::archiving {

/// The archive no longer has something that its reader had counted on, which must begin again.
class Replaced : public std::exception {};

/// Reads one line, while an archiver may be joining and pruning its files.
class LineReader {
 public:
  LineReader(Index& index, Line line) : index_(index), line_(std::move(line)) {}

  /// Throws Replaced if the file was joined or pruned, and otherwise ErrorCode::damaged.
  std::string fetch(const std::string& file);

  /// Makes the directory `path` the database that the base holds.
  void unpack(const Base& base, const std::string& path);
  /// The same, and then takes it on to `revision` through the runs that follow the base.
  void assemble(const Base& base, Revision revision, const std::string& path);

 private:
  std::string fetch_run_after(Revision revision);

  Index& index_;
  Line line_;
};

/// Such a handle neither trims nor lets anything expire.
Database open_without_chores(const std::string& path, const Clock* clock = nullptr);

/// Sets the position of each archive's consumer, and its note if one is given.
void set_archive_consumers(const Database& database, Position position,
                           const std::optional<Claim>& claim);
/// A base has aged, so its history would be overdue if no consumer held it back.
void hold_all_history(const Database& database);

/// Stores the files of a finished backup, which `index` then spares as unlisted.
Base store_base(Index& index, const std::string& backup, const std::function<void()>& after_part);

}  // namespace wakedb::detail::archiving
