#include <fmt/format.h>
#include <wakedb/relay_wait.h>
#include <wakedb/replica.h>

namespace wakedb {

bool wait_for_relay(const Database& db, std::string_view relay, Revision revision,
                    const Wait& wait) {
  const auto is_in_stream = [&](const Snapshot& now) {
    const auto position = now.consumer_position(relay);
    if (position && position->revision >= revision) return true;
    if (!is_replica(db)) return false;
    throw Error(ErrorCode::read_only, fmt::format("the database is no longer the primary, and "
                                                  "revision {} may not have reached the stream",
                                                  revision));
  };
  return db.wait_until(is_in_stream, wait);
}

}  // namespace wakedb
