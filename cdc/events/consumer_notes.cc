#include "events/consumer_notes.h"

#include <fmt/format.h>
#include <wakedb/detail/log_reader_name.h>

#include <bit>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <type_traits>

namespace wakedb::detail {
namespace {

constexpr std::string_view snapshot_note = "wakedb/snapshot";
constexpr std::string_view reconciler_note = "wakedb/reconciler";
constexpr std::string_view record_prefix = "wakedb/key/";

/// A record's note is this, the key, and the reason.
struct RecordHeader {
  std::uint32_t version = 1;
  /// 0 if it has no time, 1 if it has one, or else 2 more than its delay in seconds.
  std::uint32_t has_due = 0;
  std::int64_t due_microseconds = 0;
  std::uint64_t failures = 0;
  std::uint64_t since = 0;
  std::uint64_t key_bytes = 0;
};

// Its bytes are stored as they lie in memory.
static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(RecordHeader) == 40 && offsetof(RecordHeader, version) == 0 &&
              offsetof(RecordHeader, has_due) == 4 &&
              offsetof(RecordHeader, due_microseconds) == 8 &&
              offsetof(RecordHeader, failures) == 16 && offsetof(RecordHeader, since) == 24 &&
              offsetof(RecordHeader, key_bytes) == 32);
static_assert(std::is_same_v<Time::duration, std::chrono::microseconds>);

std::string encode(const KeyRecord& record) {
  const std::int64_t has_due = record.delay ? record.delay->count() + 2 : 1;
  const RecordHeader header{
      .has_due = record.due ? static_cast<std::uint32_t>(has_due) : 0U,
      .due_microseconds = record.due.value_or(Time()).time_since_epoch().count(),
      .failures = record.failures,
      .since = record.since,
      .key_bytes = record.key.size()};
  std::string bytes(sizeof header, '\0');
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes + record.key + record.reason;
}

std::optional<KeyRecord> decode(std::string_view bytes) {
  RecordHeader header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes.remove_prefix(sizeof header);
  if (header.version != RecordHeader().version || header.key_bytes > bytes.size()) {
    return std::nullopt;
  }
  KeyRecord record{.key = std::string(bytes.substr(0, header.key_bytes)),
                   .failures = header.failures,
                   .reason = std::string(bytes.substr(header.key_bytes)),
                   .since = header.since};
  if (header.has_due != 0) record.due = Time(Time::duration(header.due_microseconds));
  if (header.has_due >= 2) record.delay = std::chrono::seconds(header.has_due - 2);
  return record;
}

std::string note_of(Slot slot) { return fmt::format("{}{}", record_prefix, slot); }

}  // namespace

KeyFailure KeyRecord::as_failure() const {
  return {key == listing_key ? "" : key, failures, reason, due, since};
}

ConsumerKind kind_of(const Reader& reader, std::string_view name) {
  return reader.note(name, reconciler_note) ? ConsumerKind::reconciler : ConsumerKind::plain;
}

bool reconciles_topic(const Reader& reader, std::string_view name, std::string_view topic) {
  const std::optional<std::string_view> scope = reader.note(name, reconciler_note);
  if (!scope) return false;
  const auto has = [&](std::string_view text) { return scope->find(text) != scope->npos; };
  return !has("\ntopic ") || has("\ntopic *:") || has(fmt::format("\ntopic {}:", topic));
}

std::optional<Bookmark> read_bookmark(const Reader& reader, std::string_view name) {
  const std::optional<Position> position = reader.consumer_position(name);
  if (!position) return std::nullopt;
  return Bookmark{*position, reader.note(name, snapshot_note).has_value()};
}

KeyRecords read_records(const Reader& reader, std::string_view name) {
  KeyRecords records;
  for (const Note& note : reader.notes(name, record_prefix)) {
    const std::string_view number = std::string_view(note.key).substr(record_prefix.size());
    Slot slot = 0;
    std::optional<KeyRecord> record = decode(note.value);
    if (!record || std::from_chars(number.begin(), number.end(), slot).ec != std::errc()) {
      throw Error(ErrorCode::unsupported_format,
                  fmt::format(R"(consumer "{}" has a note "{}" that this version cannot read)",
                              name, note.key));
    }
    records.emplace(slot, std::move(*record));
  }
  return records;
}

void check_kind(const Reader& reader, std::string_view name, ConsumerKind kind) {
  refuse_log_readers_name(reader, name);
  // A replay stores an empty position for a name of which it knows nothing more.
  if (reader.consumer_position(name).value_or(Position()) == Position() ||
      kind_of(reader, name) == kind)
    return;
  throw Error(ErrorCode::conflict,
              fmt::format("the name \"{}\" belongs to a {}: choose another, or drop it", name,
                          kind == ConsumerKind::plain ? "reconciler" : "consumer"));
}

std::string scope_of(const std::vector<TopicFilter>& topics,
                     const std::vector<std::string>& namespaces,
                     const std::vector<std::string>& types) {
  std::set<std::string> lines;
  for (const TopicFilter& filter : topics) {
    lines.insert(fmt::format("topic {}:{}\n", filter.topic, filter.key));
  }
  for (const std::string& name : namespaces) lines.insert(fmt::format("namespace {}\n", name));
  for (const std::string& name : types) lines.insert(fmt::format("type {}\n", name));
  std::string scope = "scope\n";
  for (const std::string& line : lines) scope += line;
  return scope;
}

void mark_as_reconciler(WriteTxn& txn, std::string_view name, std::string_view scope) {
  if (txn.note(name, reconciler_note) == scope) return;
  txn.set_note(name, reconciler_note, scope);
  txn.set_note(name, snapshot_note, "1");
}

void write_bookmark(WriteTxn& txn, std::string_view name, const Bookmark& bookmark) {
  txn.set_consumer_position(name, bookmark.position);
  if (bookmark.in_snapshot) {
    txn.set_note(name, snapshot_note, "1");
  } else {
    txn.erase_note(name, snapshot_note);
  }
}

void write_records(WriteTxn& txn, std::string_view name, const RecordChanges& changes,
                   const std::set<Slot>& stored) {
  for (const auto& [slot, record] : changes) {
    const std::string key = note_of(slot);
    if (!record) {
      txn.erase_note(name, key);
    } else if (!stored.contains(slot) || txn.note(name, key)) {
      txn.set_note(name, key, encode(*record));
    }
  }
}

void take_records_away(WriteTxn& txn, std::string_view name, const std::set<std::string>& keys) {
  const std::optional<std::string_view> scope = txn.note(name, reconciler_note);
  if (!scope) return;
  // A running instance would clear the mark of a snapshot, but only a start compares the scope.
  constexpr std::string_view stale = "stale\n";
  if (!scope->ends_with(stale)) {
    txn.set_note(name, reconciler_note, fmt::format("{}{}", *scope, stale));
  }
  for (const auto& [slot, record] : read_records(txn, name)) {
    if (keys.contains(record.key)) txn.erase_note(name, note_of(slot));
  }
}

}  // namespace wakedb::detail
