#pragma once

#include <wakedb/clock.h>
#include <wakedb/error.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wakedb {

/// Work that goes on outside any call, so that no caller can be told when it fails. Each is tried
/// again later, except that a consumer or reconciler which has ended must be opened anew.
enum class BackgroundTask : std::uint8_t {
  sync,        ///< Making buffered and asynchronous commits durable.
  fold,        ///< Moving commits from the log into the tables' file.
  retention,   ///< Trimming the log as the retention policy says, and keeping room on the disk.
  segment,     ///< Preparing the next file of the log.
  consumer,    ///< Storing the position of a consumer.
  reconciler,  ///< Reconciling a key, or storing the state of a reconciler.
  pack,        ///< Compressing old log.
};

inline constexpr std::array background_tasks = {
    BackgroundTask::sync,    BackgroundTask::fold,     BackgroundTask::retention,
    BackgroundTask::segment, BackgroundTask::consumer, BackgroundTask::reconciler,
    BackgroundTask::pack};

/// The enumerator's name.
std::string_view to_string(BackgroundTask task);

/// One failure of a BackgroundTask. See Options::on_error.
struct BackgroundError {
  BackgroundTask task = BackgroundTask::sync;
  /// Empty if wakedb did not raise the error, as when a reconciler's function fails at a key.
  std::optional<ErrorCode> code = {};
  /// A sentence on one line, which says what failed and why.
  std::string message = {};
  Time time = {};
};

}  // namespace wakedb
