#include <fmt/format.h>

#include <array>
#include <unordered_map>

#include "migrate/record_check.h"
#include "os/attempt.h"
#include "os/bytes.h"
#include "verify/entry_names.h"
#include "verify/verify.h"

namespace wakedb::detail {
namespace {

constexpr std::size_t buckets = 4096;

using Change = HeldDatabase::LoggedChange;

std::size_t bucket_of(std::string_view key) { return hash(key) % buckets; }

/// Stands for one version of a row, or its tombstone.
std::uint64_t version_of(std::string_view key, const Entry& entry) {
  // An insert does not say when the deleted row before it was created.
  const std::array<std::uint64_t, 4> numbers{hash(key), entry.data.empty() ? 0 : entry.created,
                                             entry.modified, entry.ordinal};
  return hash(entry.data, hash(bytes_of(numbers)));
}

bool is_logged(const HeldDatabase& database, const StoredTable& table, const Entry& entry) {
  return database.is_in_history(table.space, {entry.modified, entry.ordinal});
}

/// Visits the entry or tombstone that each key was left with, under the key of its row.
template <typename Visit>
void for_each_stored(HeldDatabase& database, const StoreView& view, const Catalog& catalog,
                     const Visit& visit) {
  for (const StoredTable& table : catalog.tables_in_history()) {
    for (StoreCursor rows(view, KeyRange::starting_with(table.space)); rows.valid();
         rows.advance()) {
      if (rows.entry().data.empty()) report_entry(database, rows.key(), {}, "is empty");
      visit(table, rows.key(), rows.entry());
    }
    for (StoreCursor deleted(view, KeyRange::starting_with(spaces::tombstones_of(table.space)));
         deleted.valid(); deleted.advance()) {
      const std::string key = make_key(table.space, body_of(deleted.key()));
      const auto row = view.find(key);
      if (!row) {
        visit(table, key, deleted.entry());
      } else if (row->created <= deleted.entry().modified) {
        report_entry(database, key, row->data,
                     fmt::format("was deleted at revision {}", deleted.entry().modified));
      }
    }
  }
}

/// A row that the log no longer speaks of can only be checked in itself.
void check_old_row(HeldDatabase& database, const StoredTable& table, std::string_view key,
                   const Entry& entry) {
  std::string own_key;
  const bool is_sound = attempt([&] {
    verify_row(row_of(table, entry));
    row_key(table, row_of(table, entry), own_key);
  });
  if (!is_sound || own_key != key) report_entry(database, key, entry.data, "is not a valid row");
}

/// Follows the keys that are `wanted` one by one. It may find nothing wrong: a record from a copy
/// that was trimmed further lacks the link from an insert to the delete before it.
bool find_culprit(HeldDatabase& database, const StoreView& view, const Catalog& catalog,
                  KeyShare& share, const std::vector<bool>& suspect) {
  struct Last {
    std::uint64_t version = 0;
    Revision revision = 0;
    bool deleted = false;
  };
  const auto wanted = [&](std::string_view key) {
    return suspect[bucket_of(key)] && share.has(key);
  };
  std::unordered_map<std::string, Last> logged;
  database.for_each_change(database.start().end, view.place, [&](const Change& change) {
    if (share.too_large() || !wanted(change.key)) return;
    const auto [last, is_first] = logged.try_emplace(std::string(change.key));
    if (is_first) share.remember(change.key);
    const bool follows = is_first ? change.before.modified == 0
                                  : last->second.version == version_of(change.key, change.before) ||
                                        (last->second.deleted && change.before.modified == 0);
    if (!follows) {
      throw Error(
          ErrorCode::damaged,
          fmt::format(
              "the log is damaged at revision {}: its change to {} does not start "
              "from the row as it then was; run `wakedb replay` to save all that precedes it",
              change.revision, row_name(change.row)));
    }
    if (change.after.modified == 0) return static_cast<void>(logged.erase(last));
    last->second = {version_of(change.key, change.after), change.after.modified,
                    change.after.data.empty()};
  });
  if (share.too_large()) return false;

  const auto compare = [&](const StoredTable& table, std::string_view key, const Entry& entry) {
    if (!wanted(key)) return;
    const auto last = logged.extract(std::string(key));
    if (last ? last.mapped().version == version_of(key, entry) : !is_logged(database, table, entry))
      return;
    report_entry(database, key, entry.data,
                 last ? fmt::format("is not as revision {} left it", last.mapped().revision)
                      : "was never logged");
  };
  for_each_stored(database, view, catalog, compare);
  if (logged.empty()) return true;
  const auto& [key, last] = *logged.begin();
  report_entry(database, key, {},
               fmt::format("lacks {} of revision {}",
                           last.deleted ? "the trace of its deletion" : "its row", last.revision));
}

}  // namespace

RowCheck::RowCheck(HeldDatabase& database)
    : database_(database), reached_(database.start().end), sums_(buckets) {}

std::uint64_t RowCheck::compare(const StoreView& view, const Catalog& catalog, Meter& meter) {
  // Versions that have left the history are left out on both sides.
  const auto add = [&](const Change& change) {
    std::uint64_t& sum = sums_[bucket_of(change.key)];
    if (change.before.modified != 0) sum -= version_of(change.key, change.before);
    if (change.after.modified != 0) sum += version_of(change.key, change.after);
  };
  database_.for_each_change(std::exchange(reached_, view.place), view.place, add,
                            [&](Place place) { meter.reach(place); });

  std::vector<std::uint64_t> left = sums_;
  std::uint64_t rows = 0;
  const auto take = [&](const StoredTable& table, std::string_view key, const Entry& entry) {
    if (!entry.data.empty() && table.dropped_at == 0) ++rows;
    if (is_logged(database_, table, entry)) {
      left[bucket_of(key)] -= version_of(key, entry);
    } else if (entry.modified == 0) {
      report_entry(database_, key, entry.data, "was never logged");
    } else if (!entry.data.empty()) {
      check_old_row(database_, table, key, entry);
    }
  };
  for_each_stored(database_, view, catalog, take);

  if (const std::vector<bool> suspect(left.begin(), left.end());
      suspect != std::vector<bool>(buckets)) {
    KeyShare::for_each(
        [&](KeyShare& share) { return find_culprit(database_, view, catalog, share, suspect); });
  }
  return rows;
}

}  // namespace wakedb::detail
