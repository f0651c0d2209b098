#include <fmt/format.h>
#include <wakedb/detail/in_quotes.h>
#include <wakedb/json.h>
#include <wakedb/revert.h>

#include <algorithm>

#include "handle.h"
#include "revert/chosen_rows.h"
#include "txn/write_set.h"

namespace wakedb {
namespace detail {
namespace {

/// A row that is to change. Either version may be absent.
struct Restoration {
  const StoredTable* table;
  std::optional<RowBuffer> present;
  std::optional<RowBuffer> target;
  std::vector<Revision> undone;
  bool is_given_up = false;

  Row key() const { return present ? present->row() : target->row(); }
};

/// What the rows of the result's Diff point into.
struct Restorations {
  std::shared_ptr<const Catalog> catalog;
  std::map<ChosenRows::Trails::key_type, Restoration> rows;
};

std::optional<Row> row_in(const std::optional<RowBuffer>& buffer) {
  return buffer ? std::optional(buffer->row()) : std::nullopt;
}

RevertConflict conflict_of(const Row& row, const RowTrail::Clash& clash) {
  RevertConflict conflict{row.table->name, key_to_json(row), clash.path.name,
                          clash.revision,  clash.changed_at, {}};
  conflict.message = fmt::format(
      "{} {}: revision {} changed {}, and revision {}{} has changed it since", conflict.table,
      conflict.key, clash.revision,
      clash.path.name.empty() ? "the row" : '"' + clash.path.name + '"', clash.changed_at,
      clash.changed_by.empty() ? "" : " by " + in_quotes(clash.changed_by));
  return conflict;
}

/// Writes the undoing of the chosen changes into a transaction, except for what is in conflict.
class Undoing {
 public:
  Undoing(const ChosenRows& chosen, WriteTxn& txn) : txn_(txn), writes_(WriteSet::behind(txn)) {
    all_->catalog = chosen.catalog();
    result_.conflicts = chosen.losses();
    for (const auto& [key, trail] : chosen.trails()) plan(key, trail);
    // With all of them out of the way, rows can trade unique values back.
    for (const auto& [key, row] : all_->rows) txn_.erase(*row.table->definition, row.key());
    for (auto& [key, row] : all_->rows) {
      if (row.target && !row.is_given_up) put_target(row);
    }
  }

  Reverted result() && {
    std::vector<Change> changes;
    const std::shared_ptr<const Catalog> owner(all_, all_->catalog.get());
    for (const auto& [key, row] : all_->rows) {
      if (row.is_given_up) continue;
      changes.emplace_back(owner, row_in(row.present), row_in(row.target));
      result_.reverts.insert(result_.reverts.end(), row.undone.begin(), row.undone.end());
    }
    std::ranges::sort(result_.reverts);
    result_.reverts.erase(std::ranges::unique(result_.reverts).begin(), result_.reverts.end());
    result_.changes = Diff(std::move(changes));
    return std::move(result_);
  }

 private:
  void plan(const ChosenRows::Trails::key_type& key, const RowTrail& trail) {
    const TableDef& table = *trail.key().table;
    const std::optional<Row> present = txn_.get(table, trail.key());
    RowTrail::Outcome outcome = trail.undo(present);
    for (const RowTrail::Clash& clash : outcome.clashes) {
      result_.conflicts.push_back(conflict_of(trail.key(), clash));
    }
    if (present && outcome.row ? equal(*present, outcome.row->row()) : !present && !outcome.row) {
      return;
    }
    Restoration row{
        &writes_.catalog().table(table), {}, std::move(outcome.row), std::move(outcome.undone)};
    if (present) row.present.emplace(table, present->bytes);
    all_->rows.emplace(key, std::move(row));
  }

  void put_target(Restoration& row) {
    const std::optional<WriteSet::Rival> rival = writes_.rival_of(*row.table, row.target->row());
    if (!rival) return txn_.put(row.target->row());
    // A row that stays as it is needs its own values, which other rows may have been given by now.
    std::vector<Restoration*> staying{&row};
    give_up(row, *rival->index, rival->row);
    while (!staying.empty()) {
      const Restoration& stays = *staying.back();
      staying.pop_back();
      if (!stays.present) continue;
      while (const auto taker = writes_.rival_of(*stays.table, stays.present->row())) {
        ChosenRows::Trails::key_type key{stays.table->definition->ordinal, {}};
        encode_primary_key(taker->row, key.second);
        staying.push_back(&all_->rows.at(key));
        give_up(*staying.back(), *taker->index, stays.present->row());
        txn_.erase(*stays.table->definition, taker->row);
      }
      txn_.put(stays.present->row());
    }
  }

  void give_up(Restoration& row, const IndexDef& index, const Row& holder) {
    row.is_given_up = true;
    const std::string key = key_to_json(row.key());
    const Revision revision = std::ranges::min(row.undone);
    const std::string& table = row.table->definition->name;
    result_.conflicts.push_back(
        {table, key, "", revision, holder.modified <= txn_.revision() ? holder.modified : 0,
         fmt::format(R"({} {}: undoing revision {} needs a value of unique secondary )"
                     R"(index "{}" that {} has)",
                     table, key, revision, index.name, key_to_json(holder))});
  }

  WriteTxn& txn_;
  WriteSet& writes_;
  const std::shared_ptr<Restorations> all_ = std::make_shared<Restorations>();
  Reverted result_;
};

/// Thrown to leave the transaction without writing.
struct Withheld {};

/// Empty if a migration or an erasure came in between.
std::optional<Reverted> attempt_revert(const Database& database, const TxnInfo& info,
                                       const RevertOptions& options) {
  ChosenRows chosen(database, options);
  // Reading a long log takes a while, and what was written meanwhile need not hold up the writers.
  chosen.catch_up(database.revision());
  std::optional<Reverted> result;
  const auto undo = [&](WriteTxn& txn) {
    chosen.catch_up(txn.revision());
    if (chosen.is_outdated()) throw Withheld();
    result = Undoing(chosen, txn).result();
    if (!result->conflicts.empty() && !options.skip_conflicts) throw Withheld();
    WriteSet::behind(txn).set_reverts(result->reverts);
  };
  try {
    if (options.dry_run) {
      const State now = Handle::engine_of(database).readable_state();
      std::make_shared<WriteSet>(now, info, /*any_type=*/info.type.name.empty())->run(undo);
    } else if (const Commit commit = database.write(info, undo); commit.changes > 0) {
      result->revision = commit.revision;
    }
  } catch (const Withheld&) {
    return result;
  }
  return result;
}

}  // namespace

Reverted try_revert(const Database& database, const TxnInfo& info, const RevertOptions& options) {
  constexpr int most_tries = 5;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (auto result = attempt_revert(database, info, options)) return std::move(*result);
  }
  throw Error(ErrorCode::busy,
              "nothing was reverted, because a migration or an erasure came each time that the log "
              "was read: try again once those have ended");
}

}  // namespace detail

Reverted revert(const Database& database, const TxnInfo& info, const RevertOptions& options) {
  Reverted result = detail::try_revert(database, info, options);
  if (result.conflicts.empty() || options.skip_conflicts || options.dry_run) return result;
  const std::size_t more = result.conflicts.size() - 1;
  throw Error(ErrorCode::conflict,
              fmt::format("nothing was reverted: {}{}", result.conflicts.front().message,
                          more > 0 ? fmt::format("; a dry run lists {} more", more) : ""));
}

}  // namespace wakedb
