#include "handles/connection.h"

#include <wakedb/detail/threads.h>

#include <utility>

#include "handles/handle.h"

namespace wakedb::c {

Connection::Connection(Database database, std::optional<Schema> schema, bool shared_threads)
    : database_(std::move(database)),
      path_(database_.path()),
      schema_(std::move(schema)),
      shared_threads_(shared_threads) {}

std::shared_ptr<Connection> Connection::make(Database database, std::optional<Schema> schema,
                                             bool shared_threads) {
  const auto destroy = [](const Connection* connection) {
    // A collector may free the last handle on one of the threads that closing joins.
    if (Callback::is_running()) {
      guarded(nullptr, [&] { in_background([connection] { delete connection; }); });
    } else {
      delete connection;
    }
  };
  return {new Connection(std::move(database), std::move(schema), shared_threads), destroy};
}

std::optional<Connection::Place> Connection::adopt(std::weak_ptr<Handle> handle) {
  const std::lock_guard lock(mutex_);
  if (is_closed()) return std::nullopt;
  return handles_.insert(handles_.end(), std::move(handle));
}

void Connection::disown(Place place) {
  const std::lock_guard lock(mutex_);
  handles_.erase(place);
}

std::vector<std::shared_ptr<Handle>> Connection::seal() {
  std::vector<std::shared_ptr<Handle>> alive;
  closed_.request_stop();
  const std::lock_guard lock(mutex_);
  alive.reserve(handles_.size());
  for (const std::weak_ptr<Handle>& handle : handles_) {
    if (auto held = handle.lock()) alive.push_back(std::move(held));
  }
  return alive;
}

void in_background(std::function<void()> work) {
  detail::start_quiet_thread([work = std::move(work)](const std::stop_token&) {
    guarded(nullptr, work);
  }).detach();
}

}  // namespace wakedb::c
