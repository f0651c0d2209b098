#include "workloads/subscribers.h"

#include <wakedb/subscription.h>

#include "items.wakedb.h"
#include "require.h"
#include "threads.h"

namespace wakedb::bench {
namespace {

void read_updates(Subscription& feed, std::size_t changes) {
  for (std::size_t seen = 0; seen < changes;) {
    const Revision previous = feed.position().revision;
    const MaybeBatch next = feed.next(std::chrono::minutes(1));
    require(next.has_value(), "a subscriber waited in vain");
    const Batch& batch = *next;
    require(batch.revision() == previous + 1, "a subscriber missed a transaction");
    for (const Event& event : batch) {
      require(event.after(bench_schema::items).value().version() > 0, "an event is no update");
    }
    seen += batch.size();
  }
}

}  // namespace

Subscribers::Subscribers(const std::string& directory, std::size_t count, std::size_t changes)
    : process_([&](const Child::Send& send) {
        const Database database = Database::open(directory, {.read_only = true});
        std::vector<Subscription> feeds;
        while (feeds.size() < count) feeds.push_back(subscribe(database));
        send("subscribed");
        on_threads(count, [&](std::size_t i) { read_updates(feeds[i], changes); });
      }) {
  process_.expect();
}

}  // namespace wakedb::bench
