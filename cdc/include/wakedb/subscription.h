#pragma once

#include <wakedb/clock.h>
#include <wakedb/database.h>
#include <wakedb/event.h>
#include <wakedb/log.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace wakedb {

namespace detail {
class Feed;
struct Resumption;
}  // namespace detail

/// Matches the events of a topic that have `key` as their key or as one of their filter keys.
/// Either may be "*", which matches anything.
struct TopicFilter {
  TopicFilter(const char* topic_name) : topic(topic_name) {}
  TopicFilter(std::string topic_name) : topic(std::move(topic_name)) {}
  TopicFilter(std::string_view topic_name, std::string_view wanted_key = "*")
      : topic(topic_name), key(wanted_key) {}

  /// From "TOPIC" or "TOPIC:KEY". The key may hold more colons.
  static TopicFilter parse(std::string_view text);

  std::string topic;
  std::string key = "*";
};

/// Where a subscription begins.
class Start {
 public:
  /// With the next commit.
  static Start now() { return Start(Place::now); }
  /// With the oldest transaction that the log still has. A table with a short history begins with
  /// the oldest of its changes that has not expired when the subscription comes to it.
  static Start floor() { return Start(Place::floor); }
  /// With an event for each matching row that exists, and then every commit after those rows.
  static Start snapshot() { return Start(Place::snapshot); }
  /// With the transaction that follows. A Position is also checked to be of this history.
  static Start after(Revision revision) { return Start(revision); }
  static Start after(Position position) { return Start(position); }

 private:
  friend class detail::Feed;
  friend struct detail::Resumption;
  enum class Place { now, floor, snapshot };
  struct Stored {
    std::string_view name;
    Position position;
  };
  using Where = std::variant<Place, Revision, Position, Stored>;
  explicit Start(Where where) : where_(where) {}

  Where where_;
};

/// An event must match all three lists. An empty list, or one with "*", matches every event.
struct SubscribeOptions {
  std::vector<TopicFilter> topics = {};
  /// An event whose namespace is empty matches any list.
  std::vector<std::string> namespaces = {};
  /// Event types. Snapshot events match any list.
  std::vector<std::string> types = {};
  Start start = Start::now();
  /// Also gives the changes that `silent_deletes` or a message type without `event` would hide, the
  /// latter typed by the message type's name, and matches keys and namespaces in either image.
  bool complete = false;
  /// The last revision to deliver. By default there is no end.
  std::optional<Revision> to = {};
};

/// An optional Batch that leaves no view dangling when it is a temporary: `*feed.next()` is a Batch
/// of its own, which a loop keeps alive, and `feed.next()->` does not compile.
class MaybeBatch : public std::optional<Batch> {
 public:
  using optional::optional;

  const Batch& operator*() const& { return optional::operator*(); }
  Batch operator*() && { return std::move(optional::operator*()); }
  const Batch& value() const& { return optional::value(); }
  Batch value() && { return std::move(optional::value()); }
  const Batch* operator->() const& { return optional::operator->(); }
  void operator->() const&& = delete;
};

/// Gives every matching event once, in order, a whole transaction at a time. It reads the log when
/// asked and buffers nothing, so a slow one holds up nobody. Until its snapshot's last batch is
/// taken it keeps a Snapshot open. One thread at a time may use it. It keeps its Database open.
class Subscription {
 public:
  Subscription(Subscription&&) noexcept;
  Subscription& operator=(Subscription&&) noexcept;
  ~Subscription();

  /// The next batch, sleeping until any process commits a transaction that matches. Empty if `wait`
  /// ends first, or if finished(). Wait::none() never sleeps, and is empty only once all that was
  /// committed before the call has been read. A stop request ends it even when there is more.
  ///
  /// Throws ErrorCode::trimmed if a trim has passed it, or if it comes to changes that have expired
  /// and wants a table whose short history has passed it; damaged at a bad record; and misuse once
  /// the database is closed. Every later call then throws the same, so that no event is skipped.
  MaybeBatch next(const Wait& wait = {});

  /// The last transaction read, matching or not, or where reading began. Start::after() resumes
  /// there, except that it refuses a position that was taken while in_snapshot().
  Position position() const;
  /// Where to resume to get the last batch again, if that was a transaction's.
  Position position_before_batch() const;
  /// The batch that ends its snapshot is still to come.
  bool in_snapshot() const;
  /// Everything up to SubscribeOptions::to has been delivered.
  bool finished() const;

  /// A descriptor for poll() and event loops, owned by the subscription. It is readable from the
  /// start, and whenever there may be more: call next(Wait::none()) until that is empty. Stop
  /// watching it once finished().
  int descriptor();

 private:
  friend struct detail::Resumption;
  friend Subscription subscribe(const Database& db, const SubscribeOptions& options);
  explicit Subscription(std::unique_ptr<detail::Feed> feed);

  std::unique_ptr<detail::Feed> feed_;
};

/// Any thread may call it. Throws ErrorCode::invalid_argument for a topic or event type that the
/// schema does not have, or a `to` before its snapshot; trimmed for a start below the floor; and
/// other_history for a start that this database never reached.
Subscription subscribe(const Database& db, const SubscribeOptions& options = {});

}  // namespace wakedb
