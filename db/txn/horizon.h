#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "log/record.h"
#include "store/store_view.h"

// What the store knows of the history that has left it: by a trim, by expiry or by an erasure.
namespace wakedb::detail {

struct State;

/// How far back the log reaches, as a whole and for each table with a short history.
class Horizon {
 public:
  Horizon() = default;
  /// As it is logged.
  explicit Horizon(const StoreView& view);
  /// With all that the state hides as overdue.
  explicit Horizon(const State& state);
  /// `setting` is the value under key().
  Horizon(Revision floor, std::string_view setting);

  static std::string key() { return make_key(spaces::settings, expired_setting); }
  std::string setting() const;

  Revision floor() const { return floor_; }
  /// The table's short-lived changes up to this revision have expired.
  Revision expired_through(Space table) const;
  Revision floor_of(Space table) const { return std::max(floor_, expired_through(table)); }
  /// The highest of any table, or 0.
  Revision last_expired() const { return last_expired_; }
  const std::map<Space, Revision>& tables() const { return tables_; }
  /// No change of the table that has expired is later than this. A table that is left alone has a
  /// floor that goes on rising, but this stays.
  Revision last_lost(Space table) const;

  /// Whether the table, which that revision dropped, has no past left that needs its rows.
  bool has_let_go(Space table, Revision dropped_at) const {
    return dropped_at != 0 && dropped_at <= floor_of(table);
  }

  bool has_expired(const format::Change& change, Revision revision) const {
    return change.short_lived() && revision <= expired_through(change.table_id());
  }

  void raise_floor(Revision floor) { floor_ = std::max(floor_, floor); }
  /// Lowers nothing.
  void raise(Space table, Revision expired_through, Revision last_lost);
  /// Raises each table's floor to that of `other`, but to no more than `limit`.
  void raise_tables(const Horizon& other, Revision limit = UINT64_MAX);

  bool operator==(const Horizon&) const = default;

 private:
  Revision floor_ = 0;
  Revision last_expired_ = 0;
  std::map<Space, Revision> tables_;
  std::map<Space, Revision> last_lost_;
};

/// Throws ErrorCode::trimmed for a read of a table at a revision below its own floor.
[[noreturn]] void report_expired(std::string_view table, Revision revision, Revision floor);

/// The last changes of the rows that the erasures after `after` name, and whether each keeps its
/// image. If a row was named twice, the later erasure counts.
std::map<Link, bool> erased_rows(const StoreView& view, Revision after = 0);
/// The revision of the last erasure, or 0.
Revision last_erasure(const StoreView& view);
/// The value under which spaces::erasures has that record.
std::string_view erasure_entry(const format::Record& record);

/// What had left the history when all of the database's files were last cleared of it.
struct Scrubbed {
  static std::string key() { return make_key(spaces::settings, scrubbed_setting); }
  static Scrubbed stored_in(const StoreView& view);
  /// What a pack would clear them of now.
  static Scrubbed due_in(const StoreView& view);

  bool operator==(const Scrubbed&) const = default;

  Revision erasure = 0;
  Revision floor = 0;
  /// The sum of the tables' own floors.
  std::uint64_t expired = 0;
};

/// Tells the tombstones that no history needs, or that would give an erased key away.
class NeedlessTombstones {
 public:
  NeedlessTombstones(Horizon horizon, std::map<Link, bool> erased)
      : horizon_(std::move(horizon)), erased_(std::move(erased)) {}
  explicit NeedlessTombstones(const StoreView& view)
      : NeedlessTombstones(Horizon(view), erased_rows(view)) {}

  /// The rows of a dropped table cannot be deleted, so an erasure takes their last images too.
  bool has_erased(const Entry& row) const {
    const auto found = erased_.find({row.modified, row.ordinal});
    return found != erased_.end() && !found->second;
  }

  /// `key` is the tombstone's, or its row's.
  bool has(std::string_view key, const Entry& tombstone) const {
    const auto table = static_cast<Space>(space_of(key) & ~spaces::tombstones_of(0));
    return tombstone.modified <= horizon_.floor_of(table) ||
           erased_.contains({tombstone.modified, tombstone.ordinal});
  }

 private:
  Horizon horizon_;
  std::map<Link, bool> erased_;
};

}  // namespace wakedb::detail
