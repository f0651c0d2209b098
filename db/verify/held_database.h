#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "handle.h"
#include "history/sieve.h"
#include "log/log_pin.h"
#include "store/page_check.h"
#include "txn/engine.h"
#include "txn/horizon.h"
#include "verify/log_walk.h"

namespace wakedb::detail {

/// A database's state at one moment, with all the log that it then kept, whatever writers and trims
/// go on to do. It may be damaged in any way. One thread at a time may use it.
class HeldDatabase {
 public:
  /// Only for a replay does it take the floors that are overdue as if they were logged.
  enum class Use { check, copy, replay };

  /// Throws ErrorCode::damaged if it will not open, or LMDB cannot safely read its tables.
  HeldDatabase(const std::string& path, const Options& options, Use use = Use::check);

  Engine& engine() const { return Handle::engine_of(database_); }
  const State& state() const { return state_; }
  /// The tables' file alone, without the overlay.
  StoreView folded() const;
  const std::optional<DamagedEntry>& damaged_entry() const { return damaged_entry_; }
  std::shared_ptr<const Catalog> catalog_at(Revision schema_revision) const;

  /// The kept log begins at its `end`. After a trim, it may not know the record before.
  const Head& start() const { return start_; }
  /// Where the floor's record is, or 0 if there was no trim. Nothing before it is history.
  Place floor_record() const { return floor_record_; }
  /// Checks the log from `from`, which is start() or the floor's record.
  void walk(const Head& from, const std::function<void(const Frame&, const Segment&)>& visit);
  /// Visits the kept log up to `to`, once it has been checked.
  void for_each_frame(Place to, const std::function<void(const Frame&)>& visit);
  /// The same for each change that is history, with the key of its row in the store.
  struct LoggedChange {
    std::string_view key;
    Row row;
    /// Each is empty, with no revision, unless is_in_history().
    Entry before;
    Entry after;
    Revision revision = 0;
  };
  void for_each_change(Place from, Place to, const std::function<void(const LoggedChange&)>& visit,
                       const std::function<void(Place)>& reached = {});

  const Horizon& horizon() const { return horizon_; }
  const std::map<Link, bool>& erased_rows() const { return erased_rows_; }
  /// Whether the log should have the change that made this version of a row, and the tables its
  /// entry if it is the last.
  bool is_in_history(Space table, Link version) const;
  /// Notes an erased change whose successor an unfinished erasure has yet to reach.
  void note_severed(Link link) { severed_.insert(link); }

  Segments& segments() { return segments_; }
  /// What a copy of those files must leave out. It is not there for Use::check.
  const Sieve& sieve() const { return sieve_.value(); }

 private:
  void hold(Use use);
  /// Runs `read`, which may find segments gone if there were too many to hold.
  void unless_trimmed(const std::function<void()>& read);

  const std::optional<DamagedEntry> damaged_entry_;
  const Database database_;
  const LogPin pin_{engine().location()};
  Segments segments_;
  State state_;
  Horizon horizon_;
  std::map<Link, bool> erased_rows_;
  std::set<Link> severed_;
  Head start_;
  Place floor_record_ = 0;
  std::optional<Sieve> sieve_;
};

}  // namespace wakedb::detail
