#pragma once

#include <wakedb/snapshot.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "events/event_plan.h"

namespace wakedb::detail {

/// Tells whether a subscriber would miss changes that have left a table's short history. The log
/// does not say which table an expired change belonged to, so this goes by the tables' floors.
class ExpiryGuard {
 public:
  /// What has expired by `now` is not missed, since the subscriber asked only for what is kept.
  /// That does not hold for the tables in `ignored`, a note of ignored_tables.h.
  void excuse(const Reader& now, std::string_view ignored = {});
  /// A table of which the subscriber, at `after`, has not come to any change yet may as well begin
  /// at its floor of now. That of a busy table rises every second.
  void excuse_unreached(const Reader& now, Revision after);

  /// Whether the revisions through `to` could have lost a wanted change that is not excused. It is
  /// quick, and spares most subscribers the snapshot that find_loss() takes.
  bool may_have_lost(const EventPlan& plan, Revision to) const;
  /// The ErrorCode::trimmed for a wanted table that has expired anywhere in (after, to], if any.
  std::optional<Error> find_loss(const Reader& now, const EventPlan& plan, Revision after,
                                 Revision to) const;

 private:
  Revision excused_through(const TableDef& table) const;

  std::map<std::string, Revision, std::less<>> excused_;
};

}  // namespace wakedb::detail
