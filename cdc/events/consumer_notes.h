#pragma once

#include <wakedb/consumer.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::detail {

// All that consumers and reconcilers keep in the database: a position, and notes under "wakedb/".

/// How far one has come.
struct Bookmark {
  Position position;
  /// The rows that existed at that position have not all been dealt with.
  bool in_snapshot = false;

  bool operator==(const Bookmark&) const = default;
};

/// The key that stands for a call of ReconcilerOptions::existing. No event's key is like it, since
/// those are UTF-8.
inline constexpr std::string_view listing_key = "\xff\xfe existing";

/// A reconciler's key that is failing, or that waits for a timed requeue.
struct KeyRecord {
  std::string key;
  /// Zero for a timed requeue.
  std::uint64_t failures = 0;
  std::string reason = {};
  /// Empty after a terminal failure.
  std::optional<Time> due = {};
  /// The first revision that no success has covered.
  Revision since = 0;
  /// What a timed requeue asked for, which bounds its wait whatever the time of day has done since.
  std::optional<std::chrono::seconds> delay = {};

  bool failing() const { return failures > 0; }
  KeyFailure as_failure() const;
};

/// Records are stored by number, so that keys may have any length.
using Slot = std::uint64_t;
using KeyRecords = std::map<Slot, KeyRecord>;
/// An empty value erases its slot.
using RecordChanges = std::map<Slot, std::optional<KeyRecord>>;

enum class ConsumerKind { plain, reconciler };

ConsumerKind kind_of(const Reader& reader, std::string_view name);
/// Whether it is a reconciler that subscribes to the topic.
bool reconciles_topic(const Reader& reader, std::string_view name, std::string_view topic);
std::optional<Bookmark> read_bookmark(const Reader& reader, std::string_view name);
/// Throws ErrorCode::unsupported_format for a record that it cannot read.
KeyRecords read_records(const Reader& reader, std::string_view name);

/// Throws ErrorCode::conflict if the name is stored as the other kind.
void check_kind(const Reader& reader, std::string_view name, ConsumerKind kind);
/// What a reconciler subscribes to: the same text for the same filters, in any order.
std::string scope_of(const std::vector<TopicFilter>& topics,
                     const std::vector<std::string>& namespaces,
                     const std::vector<std::string>& types);
/// If its scope has changed, it is marked as in a snapshot.
void mark_as_reconciler(WriteTxn& txn, std::string_view name, std::string_view scope);
/// Throws ErrorCode::trimmed for a position below the floor.
void write_bookmark(WriteTxn& txn, std::string_view name, const Bookmark& bookmark);
/// `stored` is the slots that this instance has found or filled. One of them that is empty was
/// taken away, and stays empty.
void write_records(WriteTxn& txn, std::string_view name, const RecordChanges& changes,
                   const std::set<Slot>& stored);
/// Erases the records of these keys behind a reconciler's back. Its next start is then a resync,
/// which finds those of the keys that still have a row.
void take_records_away(WriteTxn& txn, std::string_view name, const std::set<std::string>& keys);

}  // namespace wakedb::detail
