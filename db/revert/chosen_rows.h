#pragma once

#include <wakedb/revert.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "revert/row_trail.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// Reads the log for a revert: it picks out the chosen transactions, and follows each row that they
/// changed. Failures throw as revert() does.
class ChosenRows {
 public:
  /// `options` must outlive it. It reads as far as the present.
  ChosenRows(const Database& database, const RevertOptions& options);

  /// Reads on to this revision.
  void catch_up(Revision head);

  /// Whether a migration or an erasure has come since it began, which makes what it holds useless.
  bool is_outdated() const { return is_outdated_; }

  /// By table and then by key.
  using Trails = std::map<std::pair<std::size_t, std::string>, RowTrail>;
  const Trails& trails() const { return trails_; }
  /// The chosen changes that were passed over because they were erased or have expired.
  const std::vector<RevertConflict>& losses() const { return losses_; }
  const std::shared_ptr<const Catalog>& catalog() const { return catalog_; }

 private:
  void set_range(const Database& database, const State& now);
  void read(const Transaction& transaction);
  bool is_chosen(const Transaction& transaction) const;
  bool reverts_only_chosen(const Transaction& transaction) const;
  bool wants(const TableDef& table) const;
  void check_expired(const Transaction& transaction, Revision first);
  void check_losses(const Transaction& transaction);
  /// Refuses a chosen change that is gone from the log, unless conflicts are to be skipped. `floor`
  /// is that of the table, if the change has expired.
  void lose(const TableDef& table, Revision revision, const std::string& message,
            std::optional<Revision> floor = {});
  void follow(const Transaction& transaction, bool chosen);

  const RevertOptions& options_;
  std::vector<Revision> revisions_;
  std::shared_ptr<const Catalog> catalog_;
  std::shared_ptr<Engine> engine_;
  Revision began_at_ = 0;
  Revision after_ = 0;
  Revision to_ = 0;
  std::optional<LogReader> log_;
  std::vector<Revision> chosen_;
  Trails trails_;
  std::vector<RevertConflict> losses_;
  std::set<std::pair<std::string, Revision>> told_losses_;
  std::size_t held_bytes_ = 0;
  bool is_outdated_ = false;
};

}  // namespace wakedb::detail
