#pragma once

#include <wakedb/database.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace wakedb::testing {

/// All that was ever committed to a database whose tables each have one string for a key, and what
/// its readers should see of that after trims, expiry and erasure. Rows are JSON, and empty if
/// absent. The comparisons report to GoogleTest.
class HistoryModel {
 public:
  /// A table's name, and a key.
  using RowName = std::pair<std::string, std::string>;
  using Rows = std::map<RowName, std::string>;

  struct Write {
    RowName row;
    std::string after;
  };

  /// Begins at revision 0 of `db`.
  explicit HistoryModel(const Database& db);

  /// Adds the last transaction of `db`, which made these writes, each to another row.
  void add(const Database& db, const std::string& actor, const std::vector<Write>& writes);
  /// Erases the pasts of these rows, and returns the images that no file may hold any more.
  std::vector<std::string> erase_pasts(const std::vector<RowName>& rows);
  /// Whether the row has had an image, at `floor` or since, other than its present one.
  bool has_past(const RowName& row, Revision floor) const;

  Revision revision() const { return log_.size() - 1; }
  Position position_of(Revision revision) const { return {revision, log_.at(revision).chain}; }
  Rows rows_at(Revision revision) const;
  /// The last revision that was committed by `time`, or 0.
  Revision revision_at(Time time) const;
  /// Whether a short-lived change comes after `after` and by `through`.
  bool has_short_lived(Revision after, Revision through) const;
  /// The images that only the log at or below the floors of `now` could tell.
  std::vector<std::string> images_gone(const Reader& now) const;

  /// The reader is of the present or the past.
  void compare_state(const Reader& reader) const;
  void compare_history(const Database& db, const RowName& row) const;
  void compare_diff(const Database& db, Revision from, Revision to) const;
  /// Reads up to `count` more transactions.
  void compare_log(const Database& db, LogReader& log, int count) const;

 private:
  struct Logged {
    RowName row;
    std::string before;
    std::string after;
    bool short_lived = false;
    bool erased = false;
    bool past_erased = false;
  };

  struct Committed {
    Time time;
    std::uint64_t chain = 0;
    std::string actor;
    std::vector<Logged> changes;
    /// Empty once an erasure has changed it.
    std::string record;
  };

  struct Link {
    Revision revision = 0;
    std::size_t ordinal = 0;
  };

  const Logged& change_at(Link link) const { return log_[link.revision].changes[link.ordinal]; }
  std::string row_at(const RowName& row, Revision revision) const;
  static bool has_expired(const Logged& change, Revision revision, const Reader& now);
  void compare_transaction(const Transaction& found, const Reader& now) const;

  std::vector<Committed> log_;
  /// Each row's changes, oldest first.
  std::map<RowName, std::vector<Link>> links_;
};

}  // namespace wakedb::testing
