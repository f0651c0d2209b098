#include <fmt/format.h>

#include "inspect/consumer_json.h"
#include "serve/paging.h"
#include "serve/routes.h"

namespace wakedb::serve {
namespace {

/// A consumer with a page of its failures, from the key of `start` on.
std::string consumer_page(const Call& call, ConsumerStatus consumer, std::size_t limit,
                          const Cursor& start) {
  std::vector<KeyFailure> all = std::move(consumer.failures);
  consumer.failures.clear();
  std::optional<Cursor> next;
  std::size_t bytes = 0;
  for (KeyFailure& failure : all) {
    if (failure.key < start.key) continue;
    if (consumer.failures.size() == limit || bytes >= page_bytes) {
      next = {.key = failure.key};
      break;
    }
    bytes += failure.key.size() + failure.reason.size();
    consumer.failures.push_back(std::move(failure));
  }
  // A reconciler does not store a failure that only repeats, so a retry time can go stale.
  return with_members(inspect::consumer_json(consumer, call.site.database.clock().now()),
                      fmt::format(R"("failure_count":{},"next":{})", all.size(), next_json(next)));
}

}  // namespace

Response get_consumers(const Call& call) {
  const Cursor start = Cursor::of(call.query).value_or(Cursor());
  Page page(page_limit(call.query));
  std::optional<Cursor> next;
  for (ConsumerStatus& consumer : consumer_statuses(call.site.database)) {
    if (consumer.name < start.key) continue;
    if (page.full()) {
      next = {.key = consumer.name};
      break;
    }
    page.add(consumer_page(call, std::move(consumer), default_page_items, {}));
  }
  return {fmt::format("{{\"consumers\":{},\"next\":{}}}\n", page.json(), next_json(next))};
}

Response get_consumer(const Call& call) {
  std::optional<ConsumerStatus> consumer = consumer_status(call.site.database, call.subject);
  if (!consumer) {
    throw Error(ErrorCode::not_found, fmt::format("there is no consumer \"{}\"", call.subject));
  }
  const Cursor start = Cursor::of(call.query).value_or(Cursor());
  return {consumer_page(call, std::move(*consumer), page_limit(call.query), start) + '\n'};
}

}  // namespace wakedb::serve
