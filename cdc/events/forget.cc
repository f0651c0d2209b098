#include <fmt/format.h>
#include <wakedb/detail/erasure.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "events/consumer_notes.h"
#include "events/event_fields.h"

namespace wakedb {
namespace {

using RowKeys = std::vector<std::vector<Value>>;
using KeyNames = std::set<std::string>;

/// A reconciler that gets the events of the table.
struct Watcher {
  std::string name;
  Revision position = 0;
  detail::KeyRecords records;
};

std::vector<Watcher> watchers_of(const Snapshot& now, const TableDef& table) {
  std::vector<Watcher> watchers;
  if (table.topic.empty()) return watchers;
  for (const ConsumerPosition& consumer : now.consumers()) {
    if (!detail::reconciles_topic(now, consumer.name, table.topic)) continue;
    watchers.push_back(
        {consumer.name, consumer.position.revision, detail::read_records(now, consumer.name)});
  }
  return watchers;
}

/// The keys under which a reconciler may know some rows: the event key, which is the default, and
/// the primary key in its two forms.
struct RowNames {
  KeyNames ever;
  /// Those of the live rows as they are, which the erasure leaves in the database.
  KeyNames staying;
};

RowNames names_of(const Database& database, const Snapshot& now, const TableDef& table,
                  const RowKeys& keys) {
  RowNames names;
  detail::EventFields fields;
  const auto add_event_key = [&](KeyNames& into, const std::optional<Row>& image) {
    if (image && !image->table->topic.empty()) into.emplace(fields.key(*image));
  };
  for (const std::vector<Value>& key : keys) {
    const std::optional<Row> live = table.dropped ? std::nullopt : now.get(table, key);
    const RowBuffer bare = detail::row_with_key(table, key);
    KeyNames& into = live ? names.staying : names.ever;
    into.insert({key_text(bare.row()), key_to_json(bare.row())});
    add_event_key(into, live);
    database.walk_history(table, key, [&](const RowVersion& version) {
      const Change change = version.change();
      add_event_key(names.ever, change.before());
      add_event_key(names.ever, change.after());
      return true;
    });
  }
  names.ever.insert(names.staying.begin(), names.staying.end());
  return names;
}

/// For each reconciler that has any, the keys of its records about those rows.
std::map<std::string, KeyNames> records_about(const RowNames& names,
                                              const std::vector<Watcher>& watchers) {
  std::map<std::string, KeyNames> found;
  for (const Watcher& watcher : watchers) {
    for (const auto& [slot, record] : watcher.records) {
      // A timed requeue holds nothing but its key, while an error may quote any old value.
      const bool harmless = !record.failing() && names.staying.contains(record.key);
      if (!harmless && names.ever.contains(record.key)) found[watcher.name].insert(record.key);
    }
  }
  return found;
}

[[noreturn]] void refuse_to_forget(std::string_view reconciler, std::string_view obstacle) {
  throw Error(ErrorCode::conflict,
              fmt::format("reconciler \"{}\" {}: let it finish with that row, or force the erasure",
                          reconciler, obstacle));
}

// erase_past() refuses this too, but it looks later. By then a running reconciler may have moved
// past the change and left a record of its failure, which `now` does not show.
void refuse_work_in_progress(const Database& database, const Watcher& watcher,
                             const TableDef& table, const RowKeys& keys) {
  for (const std::vector<Value>& key : keys) {
    database.walk_history(table, key, [&](const RowVersion& version) {
      if (version.transaction.revision() <= watcher.position) return false;
      if (version.change().before()) {
        refuse_to_forget(watcher.name, "has yet to deal with a change to one of these rows");
      }
      return true;
    });
  }
}

}  // namespace

Forgotten forget(const Database& database, TableRef table, const RowKeys& keys,
                 const ForgetOptions& options) {
  const bool may_refuse = !options.dry_run && !options.force;
  std::map<std::string, KeyNames> records;
  {
    const Snapshot now = database.snapshot();
    const Schema schema = now.schema();
    const TableDef& stored =
        schema.table_in_history(table.definition != nullptr ? table.definition->name : table.name);
    const std::vector<Watcher> watchers = watchers_of(now, stored);
    if (std::ranges::any_of(watchers, [](const Watcher& one) { return !one.records.empty(); })) {
      records = records_about(names_of(database, now, stored, keys), watchers);
    }
    for (const Watcher& watcher : watchers) {
      if (!may_refuse) break;
      if (records.contains(watcher.name)) {
        refuse_to_forget(watcher.name, "has stored a failure or a requeue for one of these rows");
      }
      if (watcher.position < now.revision() && database.consumer_is_active(watcher.name)) {
        refuse_work_in_progress(database, watcher, stored, keys);
      }
    }
  }
  if (!records.empty() && !options.dry_run) {
    database.write({}, [&](WriteTxn& txn) {
      for (const auto& [name, its_keys] : records) detail::take_records_away(txn, name, its_keys);
    });
  }

  Forgotten forgotten = detail::erase_past(database, table, keys, options);
  KeyNames holders(forgotten.held_back_by.begin(), forgotten.held_back_by.end());
  for (const auto& [name, its_keys] : records) holders.insert(name);
  forgotten.held_back_by.assign(holders.begin(), holders.end());
  return forgotten;
}

}  // namespace wakedb
