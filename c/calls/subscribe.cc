#include <wakedb/consumer.h>

#include "calls/feed.h"
#include "calls/readers.h"
#include "values/arguments.h"
#include "values/events.h"

namespace wakedb::c {
namespace {

class SubscriptionHandle final : public FeedHandle<Subscription> {
 public:
  static constexpr std::string_view argument = "subscription";
  SubscriptionHandle(std::shared_ptr<Connection> connection, Subscription feed)
      : FeedHandle(std::move(connection), "subscription", std::move(feed)) {}

  /// It needs the mutex.
  const wakedb_batch* show(const Batch& batch) {
    const wakedb_batch* shown =
        show_batch(batch, is_at_start_ && batch.is_snapshot(), connection()->tables());
    is_at_start_ = false;
    return shown;
  }

 private:
  bool is_at_start_ = true;
};

class ConsumerHandle final : public FeedHandle<Consumer> {
 public:
  static constexpr std::string_view argument = "consumer";
  ConsumerHandle(std::shared_ptr<Connection> connection, Consumer consumer)
      : FeedHandle(std::move(connection), "consumer", std::move(consumer)) {}

 private:
  bool shuts_slowly() const override { return true; }
};

Start start_of(const wakedb_subscribe_options& given, Start by_default) {
  if (given.start == WAKEDB_START_AFTER_REVISION) return Start::after(given.after.revision);
  if (given.start == WAKEDB_START_AFTER_POSITION) {
    return Start::after(Position{given.after.revision, given.after.chain});
  }
  if (given.after.revision != 0) refuse_argument("after", "is set, but start does not use it");
  if (given.start == WAKEDB_START_NOW) return Start::now();
  if (given.start == WAKEDB_START_FLOOR) return Start::floor();
  if (given.start == WAKEDB_START_SNAPSHOT) return Start::snapshot();
  if (given.start != WAKEDB_START_DEFAULT) refuse_argument("start", "is unknown");
  return by_default;
}

/// SubscribeOptions or ConsumerOptions.
template <typename Wanted>
Wanted feed_options_of(const wakedb_subscribe_options& given) {
  Wanted wanted;
  wanted.topics = topics_of(given.topics);
  wanted.namespaces = strings_of(given.namespaces);
  wanted.types = strings_of(given.types);
  wanted.start = start_of(given, wanted.start);
  wanted.complete = given.complete;
  if (given.has_to || given.to != 0) wanted.to = given.to;
  return wanted;
}

template <typename Kind>
wakedb_code give_descriptor(const void* feed, int* descriptor, wakedb_error** error) {
  const wakedb_code code =
      call<Kind>(feed, descriptor, error, [](Kind& handle) { return handle.descriptor(); });
  if (code != WAKEDB_OK && descriptor != nullptr) *descriptor = -1;
  return code;
}

}  // namespace
}  // namespace wakedb::c

using namespace wakedb;
using namespace wakedb::c;

wakedb_code wakedb_subscribe(wakedb_db* db, const wakedb_subscribe_options* options,
                             wakedb_subscription** subscription, wakedb_error** error) {
  return call<DatabaseHandle>(db, subscription, error, [&](const Handle& handle) {
    const auto wanted =
        feed_options_of<SubscribeOptions>(sized(options, &wakedb_subscribe_options::to));
    return publish<wakedb_subscription, SubscriptionHandle>(handle.connection(),
                                                            subscribe(handle.database(), wanted));
  });
}

wakedb_code wakedb_subscription_next(wakedb_subscription* subscription, int64_t timeout_us,
                                     wakedb_stop* stop, const wakedb_batch** batch,
                                     wakedb_error** error) {
  return call<SubscriptionHandle>(subscription, batch, error, [&](SubscriptionHandle& handle) {
    return handle.next(timeout_us, stop,
                       [&](const Subscription&, const Batch& found) { return handle.show(found); });
  });
}

wakedb_code wakedb_subscription_position(wakedb_subscription* subscription,
                                         wakedb_position* position, wakedb_error** error) {
  return call<SubscriptionHandle>(subscription, position, error, [](SubscriptionHandle& handle) {
    return handle.use([](const Subscription& feed) { return position_of(feed.position()); });
  });
}

wakedb_code wakedb_subscription_descriptor(wakedb_subscription* subscription, int* descriptor,
                                           wakedb_error** error) {
  return give_descriptor<SubscriptionHandle>(subscription, descriptor, error);
}

wakedb_code wakedb_consumer_open(wakedb_db* db, const char* name,
                                 const wakedb_subscribe_options* options, int64_t timeout_us,
                                 wakedb_stop* stop, wakedb_consumer** consumer,
                                 wakedb_error** error) {
  return call<DatabaseHandle>(db, consumer, error, [&](const Handle& handle) {
    const auto given = sized(options, &wakedb_subscribe_options::to);
    auto wanted = feed_options_of<ConsumerOptions>(given);
    wanted.name = required(name, "name");
    wanted.reposition = given.reposition;
    const Patience patience(&handle, timeout_us, stop);
    std::optional<Consumer> opened = patience.while_locking(
        [&] { return Consumer::open(handle.database(), wanted, patience.rest()); });
    if (!opened) patience.give_up();
    return publish<wakedb_consumer, ConsumerHandle>(handle.connection(), std::move(*opened));
  });
}

wakedb_code wakedb_consumer_next(wakedb_consumer* consumer, int64_t timeout_us, wakedb_stop* stop,
                                 const wakedb_batch** batch, wakedb_error** error) {
  return call<ConsumerHandle>(consumer, batch, error, [&](ConsumerHandle& handle) {
    return handle.next(timeout_us, stop, [&](const Consumer& feed, const Batch& found) {
      return show_batch(found, feed.starts_snapshot(), handle.connection()->tables());
    });
  });
}

wakedb_code wakedb_consumer_commit(wakedb_consumer* consumer, wakedb_txn* txn, int64_t timeout_us,
                                   wakedb_stop* stop, wakedb_committed* committed,
                                   wakedb_error** error) {
  return TxnHandle::commit(txn, timeout_us, stop, committed, error, [&](const Handle& writer) {
    return with<ConsumerHandle>(consumer, [&](ConsumerHandle& handle) {
      if (handle.connection() != writer.connection()) {
        refuse_argument("txn", "did not begin on the consumer's database handle");
      }
      return [feed = handle.lend()](detail::OpenWrite& write) { return feed->commit(write); };
    });
  });
}

wakedb_code wakedb_consumer_acknowledge(wakedb_consumer* consumer, wakedb_error** error) {
  return call<ConsumerHandle>(consumer, error, [](ConsumerHandle& handle) {
    handle.use([](Consumer& feed) { feed.acknowledge(); });
  });
}

wakedb_code wakedb_consumer_flush(wakedb_consumer* consumer, int64_t timeout_us, wakedb_stop* stop,
                                  wakedb_error** error) {
  return call<ConsumerHandle>(consumer, error, [&](ConsumerHandle& handle) {
    // It does what the consumer's own thread does at any time. With the mutex, it could wait for a
    // transaction whose commit is waiting for that.
    Patience(&handle, timeout_us, stop).while_locking([&] {
      handle.share([](Consumer& feed) { feed.flush(); });
    });
  });
}

wakedb_code wakedb_consumer_descriptor(wakedb_consumer* consumer, int* descriptor,
                                       wakedb_error** error) {
  return give_descriptor<ConsumerHandle>(consumer, descriptor, error);
}
