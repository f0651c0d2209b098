#include "values/events.h"

#include <utility>

#include "handles/errors.h"

namespace wakedb::c {
namespace {

static_assert(static_cast<int>(Event::Op::update) == WAKEDB_OP_UPDATE &&
              static_cast<int>(Event::Op::erase) == WAKEDB_OP_DELETE &&
              static_cast<int>(Event::Op::snapshot) == WAKEDB_OP_SNAPSHOT &&
              static_cast<int>(Change::Op::update) == WAKEDB_OP_UPDATE &&
              static_cast<int>(Change::Op::erase) == WAKEDB_OP_DELETE);

/// Saves a look-up for each change, as most are to the same table as the one before.
class LastTable {
 public:
  explicit LastTable(Tables& tables) : tables_(tables) {}

  const wakedb_table* show(const TableDef& table) {
    if (std::exchange(last_, &table) != &table) shown_ = tables_.show(table);
    return shown_;
  }

 private:
  Tables& tables_;
  const TableDef* last_ = nullptr;
  const wakedb_table* shown_ = nullptr;
};

struct BatchResult final : Object {
  BatchResult(Batch source, bool starts_snapshot, Tables& all)
      : tables(all.shared_from_this()), batch(std::move(source)), events(batch.size()) {
    LastTable last(all);
    pointers.reserve(batch.size());
    for (const Event& event : batch) {
      pointers.push_back(events[pointers.size()].show(event, last.show(event.table())));
    }
    for (const std::string_view topic : batch.erased_topics()) erased_topics.add(topic);
    face.tag.source = &batch;
    face.value = {.position = position_of(batch.position()),
                  .index = batch.index(),
                  .time_us = microseconds_of(batch.time()),
                  .actor = bytes_of(batch.actor()),
                  .reason = bytes_of(batch.reason()),
                  .is_snapshot = batch.is_snapshot(),
                  .starts_snapshot = starts_snapshot,
                  .ends_snapshot = batch.ends_snapshot(),
                  .count = pointers.size(),
                  .events = pointers.data(),
                  .erased_topics = erased_topics.finish()};
  }

  const std::shared_ptr<Tables> tables;
  const Batch batch;
  std::vector<ShownEvent> events;
  std::vector<const wakedb_event*> pointers;
  Names erased_topics;
  Face<wakedb_batch> face;
};

struct EntryResult final : Object {
  struct ShownChange {
    Face<wakedb_change> face;
    Images images;
  };

  EntryResult(LogEntry source, Tables& all)
      : tables(all.shared_from_this()), entry(std::move(source)), changes(entry.changes.size()) {
    LastTable last(all);
    pointers.reserve(changes.size());
    for (const Change& change : entry.changes) {
      ShownChange& shown = changes[pointers.size()];
      shown.face.tag.source = &change;
      shown.face.value.op = static_cast<std::int32_t>(change.op());
      shown.face.value.past_erased = change.past_erased();
      shown.images.show(change, last.show(change.table()), shown.face.value);
      pointers.push_back(&shown.face.value);
    }
    for (const std::string& sentence : entry.schema_changes) schema_changes.add(sentence);
    for (const TableDef* table : entry.erased_changes) erased_changes.add(table->name);
    const Transaction& transaction = entry.transaction;
    face.value = {.position = position_of(transaction.position()),
                  .time_us = microseconds_of(transaction.time()),
                  .type = bytes_of(transaction.type()),
                  .actor = bytes_of(transaction.actor()),
                  .reason = bytes_of(transaction.reason()),
                  .has_index = transaction.index().has_value(),
                  .index = transaction.index().value_or(0),
                  .count = pointers.size(),
                  .changes = pointers.data(),
                  .schema_changes = schema_changes.finish(),
                  .erased_changes = erased_changes.finish()};
  }

  const std::shared_ptr<Tables> tables;
  const LogEntry entry;
  std::vector<ShownChange> changes;
  std::vector<const wakedb_change*> pointers;
  Names schema_changes;
  Names erased_changes;
  Face<wakedb_log_entry> face;
};

}  // namespace

const wakedb_event* ShownEvent::show(const Event& event, const wakedb_table* table) {
  for (const std::string_view key : event.filter_keys()) filter_keys_.push_back(bytes_of(key));
  wakedb_event& shown = face_.value;
  shown.op = static_cast<std::int32_t>(event.op());
  shown.past_erased = event.past_erased();
  images_.show(event, table, shown);
  shown.type = bytes_of(event.type());
  shown.key = bytes_of(event.key());
  shown.previous_key = bytes_of(event.previous_key());
  shown.event_namespace = bytes_of(event.event_namespace());
  shown.filter_key_count = filter_keys_.size();
  shown.filter_keys = filter_keys_.data();
  shown.revision = event.revision();
  shown.index = event.index();
  return &shown;
}

const wakedb_batch* show_batch(const Batch& batch, bool starts_snapshot, Tables& tables) {
  return hand_over<BatchResult>(batch, starts_snapshot, tables);
}

const wakedb_log_entry* show_entry(const LogEntry& entry, Tables& tables) {
  return hand_over<EntryResult>(entry, tables);
}

}  // namespace wakedb::c

using namespace wakedb::c;

wakedb_code wakedb_batch_json(const wakedb_batch* batch, const wakedb_bytes** json,
                              wakedb_error** error) {
  return guarded(json, error, [&] {
    const auto* source = static_cast<const wakedb::Batch*>(tag_of(required(batch, "batch")).source);
    return hand_over<TextResult>(to_json(*source));
  });
}

wakedb_code wakedb_change_json(const wakedb_change* change, bool reveal, const wakedb_bytes** json,
                               wakedb_error** error) {
  return guarded(json, error, [&] {
    const auto* source =
        static_cast<const wakedb::Change*>(tag_of(required(change, "change")).source);
    return hand_over<TextResult>(
        to_json(*source, reveal ? wakedb::Hide::nothing : wakedb::Hide::secrets));
  });
}
