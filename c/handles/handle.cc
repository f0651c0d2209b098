#include "handles/handle.h"

#include <wakedb/detail/services.h>

#include <string>

#include "handles/connection.h"
#include "handles/patience.h"

namespace wakedb::c {

Handle::~Handle() {
  if (place_in_connection_) connection_->disown(*place_in_connection_);
}

void* Handle::publish() {
  if (connection_) {
    place_in_connection_ = connection_->adopt(weak_from_this());
    if (!place_in_connection_) {
      close();
      refuse_closed();
    }
  }
  published_ = shared_from_this();
  return &face_.value;
}

void Handle::release() noexcept {
  // Whoever wants to hear of a failure closes the handle before freeing it.
  guarded(nullptr, [this] {
    // A transaction that was closed with its database may still be waiting for a sync.
    const bool goes_on_alone = closing_.was_left_unfinished() || (holds_writer() && is_closed());
    if (!goes_on_alone) {
      close();
    } else if (holds_writer()) {
      interrupt();
    }
  });
  forget();
}

void Handle::forget() noexcept { const std::shared_ptr<Handle> last = std::move(published_); }

void Handle::close(const Deadline& deadline) {
  if (inherited()) return;
  interrupt();
  const auto work = [this] { return [self = shared_from_this()] { self->finish(); }; };
  if (shuts_slowly() && Callback::is_running()) {
    in_background(work());
  } else if (!shuts_slowly() && !holds_writer()) {
    finish();
  } else if (closing_.was_left_unfinished()) {
    // That closing may be waiting for a transaction which this thread has begun since.
    const std::uint64_t write = write_in_the_way();
    if (write == 0 || write == closed_in_write_) closing_.resume(deadline);
  } else {
    closed_in_write_ = write_in_the_way();
    closing_.run(connection_->runners(), deadline, work());
  }
}

void Handle::finish() {
  std::unique_lock lock(shutting_, std::try_to_lock);
  if (!lock) {
    // The thread that is shutting it may be waiting for this one's transaction.
    if (write_in_the_way() != 0) return;
    lock.lock();
  }
  if (!std::exchange(is_shut_, true)) shut();
}

std::uint64_t Handle::write_in_the_way() const {
  return shuts_slowly() ? detail::own_open_write(database()) : 0;
}

void Handle::refuse_closed() const {
  if (connection_ && connection_->is_closed()) {
    throw Refusal(WAKEDB_CLOSED, "the database " + connection_->path() + " was closed");
  }
  throw Refusal(WAKEDB_CLOSED, "this " + std::string(kind_) + " was closed");
}

const Database& Handle::database() const { return connection_->database(); }

void Handle::check_not_inherited() const {
  if (!inherited()) return;
  throw Error(ErrorCode::misuse, "this " + std::string(kind_) +
                                     " was opened before fork(); the child must open its own");
}

}  // namespace wakedb::c

wakedb_code wakedb_close(void* handle, wakedb_error** error) {
  return wakedb_close_within(handle, WAKEDB_FOREVER, nullptr, error);
}

wakedb_code wakedb_close_within(void* handle, int64_t timeout_us, wakedb_stop* stop,
                                wakedb_error** error) {
  using namespace wakedb::c;
  return guarded(error,
                 [&] { any_handle_of<Handle>(handle).close(deadline_of(timeout_us, stop)); });
}
