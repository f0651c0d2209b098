#include "copy/erasure.h"

#include <fmt/format.h>
#include <wakedb/detail/erasure.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/detail/in_quotes.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>

#include "copy/owed_erasures.h"
#include "handle.h"
#include "history/despite_trims.h"
#include "history/log_tail.h"
#include "history/record_finder.h"
#include "history/sieve.h"
#include "migrate/record_check.h"
#include "txn/consumer_keys.h"
#include "verify/log_walk.h"

namespace wakedb::detail {
namespace {

/// Whether some of a table's changes are short-lived and others are not.
bool has_mixed_history(Engine& engine, const State& state, const StoredTable& table) {
  for (StoreCursor schemas(state.view, KeyRange::starting_with(spaces::schemas)); schemas.valid();
       schemas.advance()) {
    const auto catalog = engine.catalogs().at(state.view, revision_in(schemas.key()));
    const TableDef* then = version_in(catalog->schema(), *table.definition);
    if (then != nullptr && then->history.has_value() != table.definition->history.has_value())
      return true;
  }
  return false;
}

/// Finds what an erasure must name, so that the links from there lead to all of each row's changes.
class RowsToErase {
 public:
  RowsToErase(Engine& engine, TableRef table, const std::vector<std::vector<Value>>& keys)
      : engine_(engine) {
    const State state = engine.published_state();
    const StoredTable& stored = state.catalog->table_in_history(table);
    table_ = stored.space;
    std::string key;
    for (const std::vector<Value>& parts : keys) keys_.emplace_back(row_key(stored, parts, key));
    if (has_mixed_history(engine, state, stored)) search_log(state, stored);
  }

  ErasureList in(const State& state) const {
    ErasureList list;
    for (const std::string& key : std::set(keys_.begin(), keys_.end())) {
      std::map<Link, bool> ends = ends_of(state, key);
      if (!ends.empty()) list.repeats += static_cast<std::uint32_t>(ends.size() - 1);
      list.rows.merge(ends);
    }
    return list;
  }

  ForgottenRows hashed(const State& state) const {
    ForgottenRows rows{table_, random_id()};
    const bool is_dropped = state.catalog->table_in(table_).dropped_at != 0;
    for (const std::string& key : keys_) {
      rows.add(key, is_dropped ? "" : state.view.find(key).value_or(Entry()).data);
    }
    return rows;
  }

  /// Fills in all that a dry run reports, but for the consumers.
  Forgotten count(const State& state) const {
    Forgotten result;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (!last_change_of(state.view, keys_[i]) && !cut_off_.contains(keys_[i])) {
        result.unknown_keys.push_back(i);
      }
    }
    const ErasureList list = in(state);
    result.rows = list.rows.size() - list.repeats;
    const Horizon horizon(state.view);
    for_each_change_to_erase(
        engine_, state, list.rows,
        [&](const format::Record& record, const format::Change& change, Link link, format::Fate) {
          if (horizon.has_expired(change, link.revision)) return;
          ++result.changes;
          const bool has_salt =
              record.salt() != nullptr || change.salt() != nullptr || change.short_lived();
          std::vector<Revision>& voided = result.voids_digests_at;
          if (!has_salt && (voided.empty() || voided.back() != link.revision))
            voided.push_back(link.revision);
        });
    std::ranges::reverse(result.voids_digests_at);
    return result;
  }

 private:
  /// The last change of each stretch of one row's past.
  std::map<Link, bool> ends_of(const State& state, const std::string& key) const {
    std::map<Link, bool> ends;
    if (const auto stretches = cut_off_.find(key); stretches != cut_off_.end()) {
      for (const Link link : stretches->second) ends[link] = false;
    }
    const auto last = last_change_of(state.view, key);
    if (!last) return ends;
    const Link link{last->modified, last->ordinal};
    const bool is_live = !last->data.empty() && state.catalog->table_in(table_).dropped_at == 0;
    if (!is_live || last->created != last->modified || tombstone_of(state.view, key)) {
      ends[link] = is_live;
    } else {
      ends.erase(link);
    }
    return ends;
  }

  /// Expiry breaks the links to changes that were made while the table kept its whole history. This
  /// finds the last of each stretch of those.
  void search_log(const State& state, const StoredTable& table) {
    const std::set<std::string, std::less<>> wanted(keys_.begin(), keys_.end());
    // What is overdue goes with the pack that ends an erasure.
    const Revision floor = std::max(state.head.floor, engine_.readable_state().head.floor);
    LogTail log(std::shared_ptr<Engine>(std::shared_ptr<void>(), &engine_), floor, {});
    std::string key;
    while (log.position().revision < state.head.revision) {
      const Transaction transaction = log.next({}).value();
      for_each_change_in(
          record_in(transaction.record()), [&](const format::Change& change, Link link) {
            if (change.table_id() != table_ || change.short_lived() || !has_image(change)) return;
            if (!wanted.contains(row_key(table, changed_row(change, table), key))) return;
            std::set<Link>& ends = cut_off_[key];
            ends.erase(link_before(change));
            ends.insert(link);
          });
    }
  }

  Engine& engine_;
  Space table_ = 0;
  std::vector<std::string> keys_;
  std::unordered_map<std::string, std::set<Link>> cut_off_;
};

std::vector<ConsumerPosition> consumers_behind(const State& state,
                                               const std::map<Link, bool>& rows) {
  std::vector<ConsumerPosition> behind = consumers_in(state.view);
  const Revision last = rows.empty() ? 0 : rows.rbegin()->first.revision;
  std::erase_if(behind, [&](const ConsumerPosition& consumer) {
    return consumer.position.revision >= last || consumer.position.revision < state.head.floor;
  });
  return behind;
}

void log_unless_held_back(Engine& engine, const RowsToErase& wanted, const ForgetOptions& options,
                          Forgotten& result) {
  const bool is_for_key_records =
      result.rows == 0 && despite_trims(engine, [&] {
        const State state = engine.published_state();
        return has_lost_history(state) && has_logged_key_records(engine, state);
      });
  Place end = 0;
  std::vector<ConsumerPosition> behind;
  {
    Engine::Writer writer(engine);
    const State& state = writer.state();
    end = state.head.end;
    ErasureList list = wanted.in(state);
    if (list.rows.empty() && is_for_key_records) list.rows[no_erased_change] = true;
    behind = consumers_behind(state, list.rows);
    if (behind.empty() || options.force) {
      if (!list.rows.empty()) result.revision = state.head.next_revision();
      owe_to_archives(engine.location(), state,
                      {result.revision.value_or(state.head.revision), result.revision.has_value(),
                       wanted.hashed(state)});
    }
    if (result.revision) {
      end = log_erasure(engine, writer, list, {.actor = options.actor, .reason = options.reason});
    }
  }
  engine.settle(end);
  if (!behind.empty() && !options.force) {
    std::string others;
    for (const ConsumerPosition& other : std::span(behind).subspan(1)) {
      others += fmt::format(", and {} through {}", in_quotes(other.name), other.position.revision);
    }
    throw Error(ErrorCode::conflict,
                fmt::format("nothing was erased, because consumer {0} has read only through "
                            "revision {1}{2}: wait for {3}, drop {3}, or force the erasure",
                            in_quotes(behind.front().name), behind.front().position.revision,
                            others, others.empty() ? "it" : "them"));
  }
  for (ConsumerPosition& consumer : behind) result.held_back_by.push_back(std::move(consumer.name));
}

}  // namespace

bool has_lost_history(const State& state) {
  return state.head.floor > 0 || Horizon(state.view).last_expired() > 0;
}

bool has_logged_key_records(Engine& engine, const State& state) {
  const Revision since = std::max(state.head.floor, last_erasure(state.view));
  const Place start = find_record(engine, state, since, no_change).place();
  bool found = false;
  for_each_frame(engine.segments(), start, state.head.end, [&](const Frame& frame) {
    const auto* settings =
        frame.bookkeeping.empty() ? nullptr : bookkeeping_in(frame.bookkeeping).settings();
    if (settings == nullptr) return;
    for (const format::Setting* setting : *settings) {
      found = found || is_key_record_entry(view_of(setting->key()));
    }
  });
  return found;
}

Place log_erasure(Engine& engine, Engine::Writer& writer, const ErasureList& list,
                  const TxnDescription& info) {
  std::vector<format::ErasedRow> listed;
  listed.reserve(list.rows.size());
  for (const auto& [link, keeps_image] : list.rows)
    listed.emplace_back(link.revision, link.ordinal, keeps_image ? 1 : 0);
  flatbuffers::FlatBufferBuilder record;
  finish_record(record, writer.state().head, info, engine.location().clock.now(),
                {.erasure = record.CreateVectorOfStructs(listed), .erasure_repeats = list.repeats});
  if (record.GetSize() > limits::transaction_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the erasure is over the limit of {} MiB: forget fewer rows at a time",
                            limits::transaction_bytes >> 20U));
  }
  return writer.append({.record = view_of(record)});
}

Forgotten erase_past(const Database& database, TableRef table,
                     const std::vector<std::vector<Value>>& keys, const ForgetOptions& options) {
  Engine& engine = Handle::engine_of(database);
  if (!options.dry_run) {
    engine.check_may_write();
    engine.directory().refuse_if_replica();
  }
  const RowsToErase wanted =
      despite_trims(engine, [&] { return RowsToErase(engine, table, keys); });
  Forgotten result = despite_trims(engine, [&] { return wanted.count(engine.published_state()); });
  if (options.dry_run) {
    const State state = engine.published_state();
    for (ConsumerPosition& consumer : consumers_behind(state, wanted.in(state).rows)) {
      result.held_back_by.push_back(std::move(consumer.name));
    }
    return result;
  }
  log_unless_held_back(engine, wanted, options, result);
  // Even with nothing to log: the files may have what was trimmed, or an unfinished erasure.
  pack(database, options.progress);
  return result;
}

}  // namespace wakedb::detail
