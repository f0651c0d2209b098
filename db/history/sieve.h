#pragma once

#include <functional>
#include <map>

#include "txn/engine.h"
#include "txn/horizon.h"

namespace wakedb::detail {

/// Visits each change that is not yet as erased as it should be, newest first. It follows the links
/// back from `rows`, which are as erased_rows() gives them.
void for_each_change_to_erase(Engine& engine, const State& state, std::map<Link, bool> rows,
                              const std::function<void(const format::Record&, const format::Change&,
                                                       Link, format::Fate)>& visit);

/// Knows all that must leave the log in one state: what is trimmed, has expired or is erased.
class Sieve {
 public:
  Sieve(Engine& engine, const State& state);

  Revision floor() const { return horizon_.floor(); }
  /// Nothing after this revision loses anything.
  Revision reach() const { return std::max({floor(), horizon_.last_expired(), last_erasure_}); }

  format::Fate fate_of(const format::Change& change, Link link) const;
  /// Whether the reconcilers' records of keys go from the frames that follow this revision's
  /// record. Any of them may be about a row that is erased.
  bool catches_key_records_at(Revision revision) const { return revision < last_erasure_; }
  /// Whether the tables have a later trim, so that nothing needs this one.
  bool catches(const format::Trim& trim) const { return trim.floor() < folded_floor_; }

  bool catches_any_of(const LogFile& pack) const;
  /// Whether it catches enough to write the pack again without being asked.
  bool catches_much_of(const LogFile& pack) const;

 private:
  bool trims_in(const PackSummary& pack) const;
  bool erases_in(const PackSummary& pack) const;

  Horizon horizon_;
  Revision folded_floor_;
  Revision last_erasure_;
  std::map<Link, format::Fate> erased_;
};

}  // namespace wakedb::detail
