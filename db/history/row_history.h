#pragma once

#include <wakedb/history.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "history/log_tail.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// A row's kept changes after one revision and up to another. A reader goes in one direction only.
///
/// Each change names the one before, so going back in time is quick. Going forward, the next change
/// may be found sooner by reading the log, if the row is a busy one, or by following all its links
/// from the far end, if it is a quiet one. Both are tried at about the same pace, until they meet.
class RowHistory {
 public:
  RowHistory(std::shared_ptr<Engine> engine, TableRef table, const KeyRef& key, Revision after = 0,
             Revision to = UINT64_MAX);

  /// From the newest on.
  std::optional<RowVersion> next_older();
  /// From the oldest on.
  std::optional<RowVersion> next_newer();

 private:
  Link newest_change();
  std::optional<Link> change_in_record(Revision revision);
  /// Moves `link` to the change before. Empty if its own change was erased.
  std::optional<RowVersion> read(Link& link);
  Link previous(Link link);
  void follow_links(std::size_t count);
  Revision before_first_change();
  std::optional<RowVersion> read_log_on();

  const std::shared_ptr<Engine> engine_;
  const State now_;
  const StoredTable& table_;
  const std::shared_ptr<const Horizon> horizon_;
  std::string key_;
  /// No change up to this one is wanted any more.
  Revision after_;
  const Revision to_;
  /// The newest change that the links have not passed yet.
  Link link_;
  /// Going forward: the changes that the links have passed, newest first.
  std::vector<Link> passed_;
  std::optional<LogTail> log_;
  std::size_t changes_read_ = 0;
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace wakedb::detail
