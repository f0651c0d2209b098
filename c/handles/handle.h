#pragma once

#include <wakedb/database.h>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>

#include "handles/errand.h"
#include "handles/errors.h"
#include "handles/object.h"

namespace wakedb::c {

class Connection;

/// What stands behind an opaque pointer. Closing gives up what it holds, and freeing gives up the
/// program's reference, so that a call on a closed handle still has something to look at.
class Handle : public Object, public std::enable_shared_from_this<Handle> {
 public:
  /// How a message names an argument of this kind.
  static constexpr std::string_view argument = "handle";

  ~Handle() override;

  /// Gives the program its reference. If the database was closed meanwhile, it closes this too and
  /// throws.
  void* publish();
  void release() noexcept override;

  /// Any thread may call it, and more than once. If the deadline comes first, it throws
  /// WAKEDB_UNFINISHED.
  void close(const Deadline& deadline = {Clock::system(), {}});
  /// The two halves of that. The first ends its waits and refuses new calls.
  virtual void interrupt() { closed_.request_stop(); }
  void finish();

  bool is_closed() const { return closed_.stop_requested(); }
  std::stop_token closed_token() const { return closed_.get_token(); }
  /// Throws WAKEDB_CLOSED.
  void check_open() const {
    if (is_closed()) refuse_closed();
  }
  [[noreturn]] void refuse_closed() const;
  /// Throws ErrorCode::misuse.
  void check_not_inherited() const;

  /// A database closes these first, since the others may have to write as they close.
  virtual bool holds_writer() const { return false; }
  /// Whether closing may wait for one of the program's functions, or for the writer's lock.
  virtual bool shuts_slowly() const { return false; }

  const std::shared_ptr<Connection>& connection() const { return connection_; }
  const Database& database() const;

 protected:
  /// `kind` is its name in messages.
  Handle(std::shared_ptr<Connection> connection, std::string_view kind)
      : connection_(std::move(connection)), kind_(kind) {}

  /// Gives up what it holds. It is called once, while other calls may still be under way.
  virtual void shut() = 0;
  /// Drops the program's reference, and so perhaps destroys this.
  void forget() noexcept;

 private:
  /// The number of this thread's transaction if closing could wait for that, or else 0.
  std::uint64_t write_in_the_way() const;

  const std::shared_ptr<Connection> connection_;
  const std::string_view kind_;
  Face<char> face_{{this}};
  std::shared_ptr<Handle> published_;
  std::optional<std::list<std::weak_ptr<Handle>>::iterator> place_in_connection_;
  std::stop_source closed_;
  Errand closing_;
  std::atomic<std::uint64_t> closed_in_write_ = 0;
  std::mutex shutting_;
  bool is_shut_ = false;
};

/// The handle behind a pointer. Throws if that is NULL, or points to something else of wakedb's.
template <typename Kind>
Kind& any_handle_of(const void* given) {
  auto* handle = dynamic_cast<Kind*>(tag_of(required(given, Kind::argument)).owner);
  if (handle == nullptr) refuse_argument(Kind::argument, "is the wrong kind of thing");
  return *handle;
}

/// The same, and if it came through fork().
template <typename Kind>
Kind& handle_of(const void* given) {
  Kind& handle = any_handle_of<Kind>(given);
  handle.check_not_inherited();
  return handle;
}

/// Runs `body` with an open handle. What C++ reports of a close during that becomes WAKEDB_CLOSED.
template <typename Kind, typename Body>
auto with(const void* given, const Body& body) {
  Kind& handle = handle_of<Kind>(given);
  handle.check_open();
  try {
    return body(handle);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::misuse || error.code() == ErrorCode::timed_out) {
      handle.check_open();
    }
    throw;
  }
}

template <typename Kind, typename Body>
wakedb_code call(const void* given, wakedb_error** error, const Body& body) noexcept {
  return guarded(error, [&] { with<Kind>(given, body); });
}

template <typename Kind, typename Result, typename Body>
wakedb_code call(const void* given, Result* result, wakedb_error** error,
                 const Body& body) noexcept {
  return guarded(result, error, [&] { return with<Kind>(given, body); });
}

template <typename Public, typename Kind, typename... Arguments>
Public* publish(Arguments&&... arguments) {
  return static_cast<Public*>(
      std::make_shared<Kind>(std::forward<Arguments>(arguments)...)->publish());
}

}  // namespace wakedb::c
