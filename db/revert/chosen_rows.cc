#include "revert/chosen_rows.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/limits.h>
#include <wakedb/log_query.h>

#include <algorithm>

#include "handle.h"
#include "txn/positions.h"

namespace wakedb::detail {
namespace {

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return names.empty() || std::ranges::count(names, name) > 0;
}

/// An erasure that was cut short has left values in the log that must not come back.
void refuse_unfinished_erasure(const State& now) {
  const Revision erasure = last_erasure(now.view);
  if (erasure <= Scrubbed::stored_in(now.view).erasure) return;
  throw Error(ErrorCode::busy,
              fmt::format("the erasure of revision {} is not finished: wait for it or, if it was "
                          "interrupted, complete it with `wakedb pack`",
                          erasure));
}

}  // namespace

ChosenRows::ChosenRows(const Database& database, const RevertOptions& options)
    : options_(options),
      revisions_(options.revisions),
      engine_(Handle::shared_engine_of(database)) {
  if (revisions_.empty() && !options.after && options.actors.empty() && options.types.empty()) {
    throw Error(ErrorCode::invalid_argument,
                "choose the transactions to revert by revision, start, actor or type");
  }
  std::ranges::sort(revisions_);
  {
    const State now = engine_->readable_state();
    refuse_unfinished_erasure(now);
    catalog_ = now.catalog;
    began_at_ = now.head.revision;
    set_range(database, now);
  }
  log_ = database.read_log(after_);
  catch_up(to_);
  if (trails_.empty() && losses_.empty()) {
    throw Error(ErrorCode::not_found, "no transaction that changed a row fits that choice");
  }
  catch_up(began_at_);
}

void ChosenRows::set_range(const Database& database, const State& now) {
  // A query refuses mistyped names, and knows what a time before the first revision means.
  const auto start_of = [&](const std::optional<RevisionOrTime>& point) {
    return LogQuery(database, {.after = point, .tables = options_.tables, .types = options_.types})
        .position()
        .revision;
  };
  const auto exact = [&](const std::optional<RevisionOrTime>& point) {
    return point ? point->revision() : std::nullopt;
  };
  check_reached(now.head, exact(options_.after).value_or(0));
  after_ = start_of(options_.after);
  to_ = began_at_;
  if (options_.to)
    to_ = std::min(to_, exact(options_.to) ? *exact(options_.to) : start_of(options_.to));
  if (revisions_.empty()) return;

  check_reached(now.head, revisions_.back());
  if (revisions_.front() == 0) {
    throw Error(ErrorCode::invalid_argument, "revision 0 created the database, and changed no row");
  }
  if (revisions_.front() <= now.head.floor) {
    throw Error(
        ErrorCode::trimmed,
        fmt::format("revision {} cannot be reverted: the log is trimmed through revision {}",
                    revisions_.front(), now.head.floor),
        now.head.floor);
  }
  after_ = std::max(after_, revisions_.front() - 1);
  to_ = std::min(to_, revisions_.back());
}

void ChosenRows::catch_up(Revision head) {
  while (log_->position().revision < head && !is_outdated_) read(log_->next(Wait::none()).value());
}

void ChosenRows::read(const Transaction& transaction) {
  const Revision revision = transaction.revision();
  if (const std::uint64_t expired = transaction.expired_transactions(); expired > 0) {
    return check_expired(transaction, revision - expired + 1);
  }
  if (transaction.is_migration() || transaction.is_erasure() ||
      (transaction.changes().empty() && transaction.erased_changes().empty())) {
    is_outdated_ = revision > began_at_;
    if (!std::ranges::binary_search(revisions_, revision)) return;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("revision {} is {}, which cannot be reverted", revision,
                            transaction.is_migration() ? "a migration" : "an erasure"));
  }
  const bool chosen = is_chosen(transaction) || reverts_only_chosen(transaction);
  if (chosen) {
    check_losses(transaction);
    chosen_.push_back(revision);
  }
  if (transaction.has_expired_changes() && (chosen || revision > to_)) {
    check_expired(transaction, revision);
  }
  if (chosen || !trails_.empty()) follow(transaction, chosen);
}

bool ChosenRows::is_chosen(const Transaction& transaction) const {
  const Revision revision = transaction.revision();
  return revision <= to_ &&
         (revisions_.empty() || std::ranges::binary_search(revisions_, revision)) &&
         lists(options_.actors, transaction.actor()) && lists(options_.types, transaction.type());
}

// An earlier undo of some of the same is no later work. Taking it along leads back to the same
// state.
bool ChosenRows::reverts_only_chosen(const Transaction& transaction) const {
  const std::vector<Revision> reverts = transaction.reverts();
  return !reverts.empty() && std::ranges::all_of(reverts, [this](Revision reverted) {
    return std::ranges::binary_search(chosen_, reverted);
  });
}

bool ChosenRows::wants(const TableDef& table) const {
  return options_.tables.empty() ||
         std::ranges::any_of(options_.tables,
                             [&](const std::string& name) { return table.is_called(name); });
}

// Of a transaction that has expired whole, not even the actor is known, so it may be a chosen one.
void ChosenRows::check_expired(const Transaction& transaction, Revision first) {
  first = std::max(first, after_ + 1);
  const auto listed = std::ranges::lower_bound(revisions_, first);
  if (listed != revisions_.end()) first = *listed;
  const bool may_be_chosen = first <= std::min(to_, transaction.revision());

  const Horizon horizon(engine_->readable_state());
  for (const StoredTable& table : catalog_->tables()) {
    const Revision floor = horizon.expired_through(table.space);
    // Otherwise it matters only if it went while the log was being read, and hides a conflict.
    const auto trail = trails_.lower_bound({table.definition->ordinal, {}});
    const bool is_followed =
        trail != trails_.end() && trail->second.key().table == table.definition;
    const bool hides_conflict = is_followed && floor >= transaction.revision();
    const bool hides_choice = may_be_chosen && floor >= first && wants(*table.definition);
    if (!hides_conflict && !hides_choice) continue;
    const bool is_unknown = transaction.expired_transactions() > 0 && revisions_.empty();
    const std::string message = fmt::format(
        R"(revision {}{} cannot be reverted: the changes to table "{}" have expired through )"
        "revision {}",
        first, is_unknown ? " may be among those chosen, and" : "", table.definition->name, floor);
    if (hides_conflict) throw Error(ErrorCode::trimmed, message + "; try again", floor);
    lose(*table.definition, first, message, floor);
  }
}

void ChosenRows::check_losses(const Transaction& transaction) {
  const Revision revision = transaction.revision();
  const auto lose_erased = [&](const TableDef& table) {
    if (!wants(table)) return;
    lose(table, revision,
         fmt::format(R"(revision {} cannot be wholly reverted: a change that it made to table )"
                     R"("{}" was erased)",
                     revision, table.name));
  };
  for (const TableDef* table : transaction.erased_changes()) lose_erased(*table);
  for (const Change& change : transaction.changes()) {
    if (change.past_erased()) lose_erased(change.table());
    if (wants(change.table()) && version_in(catalog_->schema(), change.table())->dropped) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format(R"(revision {} cannot be reverted: table "{}" has been dropped; )"
                              "leave it out, or name only other tables",
                              revision, change.table().name));
    }
  }
}

void ChosenRows::lose(const TableDef& table, Revision revision, const std::string& message,
                      std::optional<Revision> floor) {
  if (!options_.skip_conflicts) {
    throw Error(ErrorCode::trimmed,
                message +
                    "; to undo the rest, name only other tables (--table), start later "
                    "(--after), or pass over what is gone (--skip-conflicts)",
                floor);
  }
  // An erasure is told of once for each transaction. An expiry, under revision 0, stands for its
  // whole table.
  if (told_losses_.emplace(table.name, floor ? 0 : revision).second) {
    losses_.push_back({table.name, "", "", revision, 0, message});
  }
}

void ChosenRows::follow(const Transaction& transaction, bool chosen) {
  for (const Change& change : transaction.changes()) {
    const TableDef& table = *version_in(catalog_->schema(), change.table());
    // What is left of an erased past reads as an insert, and undoing that would delete the row.
    if (table.dropped || !wants(table) || change.past_erased()) continue;
    // With the start of the story gone, undoing its end could bring the mistake back.
    if (!losses_.empty() && told_losses_.contains({table.name, 0})) continue;
    Trails::key_type key{table.ordinal, {}};
    encode_primary_key(change.row(), key.second);
    if (!chosen) {
      const auto trail = trails_.find(key);
      if (trail != trails_.end()) trail->second.add_other(change, transaction);
      continue;
    }
    RowTrail& trail = trails_.try_emplace(std::move(key), table).first->second;
    held_bytes_ -= trail.held_bytes();
    trail.add_chosen(change, transaction.revision());
    held_bytes_ += trail.held_bytes();
    if (held_bytes_ <= limits::transaction_bytes) continue;
    throw Error(
        ErrorCode::limit_exceeded,
        fmt::format("the chosen changes are over the limit of {} MiB for one transaction, "
                    "counting each row before and after; revert them in parts, newest first",
                    limits::transaction_bytes >> 20U));
  }
}

}  // namespace wakedb::detail
