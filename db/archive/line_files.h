#pragma once

#include <functional>
#include <optional>
#include <string>

#include "archive/claim.h"
#include "archive/index.h"

// Turning a line's files into a database, and a database into a base.
namespace wakedb::detail::archiving {

/// Reads one line. Its calls throw Unreadable.
class LineReader {
 public:
  /// Gives the line as it is by now, unless it is gone.
  using Renew = std::function<std::optional<Line>()>;

  /// With `renew`, it goes on while an archiver joins the line's runs.
  LineReader(const Index& index, Line line, Renew renew = {})
      : index_(index), line_(std::move(line)), renew_(std::move(renew)) {}

  /// Makes the directory `path` the database that the base holds.
  void unpack(const Base& base, const std::string& path);
  /// The same, and then takes it on to `revision` through the runs that follow the base.
  void assemble(const Base& base, Revision revision, const std::string& path);

 private:
  std::string fetch_run_after(Revision revision);

  const Index& index_;
  Line line_;
  Renew renew_;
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
/// `content` has at least one frame.
Run store_run(Index& index, std::string_view content, std::uint64_t level);

}  // namespace wakedb::detail::archiving
