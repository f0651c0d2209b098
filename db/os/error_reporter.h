#pragma once

#include <wakedb/stats.h>

#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "os/directory.h"

namespace wakedb::detail {

/// Where one handle's failures go when there is no caller to throw them to. It counts them in the
/// control file, for every process to see, and tells the program. Any thread may call it.
class ErrorReporter {
 public:
  ErrorReporter(const Directory& directory, const Options& options)
      : directory_(directory), handler_(options.on_error) {}

  /// `name` is that of the consumer or reconciler, if the task is one's.
  void report(BackgroundTask task, std::string_view name, const std::exception& error) noexcept;

  /// Runs housekeeping, reports its failure, and returns whether it succeeded. A timeout is not
  /// reported: it means that another handle is doing the work, or is in the way for now.
  template <typename Work>
  bool attempt(BackgroundTask task, const Work& work) noexcept {
    try {
      work();
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::timed_out) report(task, {}, error);
    } catch (const std::exception& error) {
      report(task, {}, error);
    }
    return false;
  }

  /// Fills in what all handles have reported.
  void describe(Stats& stats) const;

 private:
  /// The lines that one source has printed of late.
  struct Burst {
    Instant began;
    int lines = 0;
  };

  void print(const std::string& source, const BackgroundError& error);

  const Directory& directory_;
  const decltype(Options::on_error) handler_;
  std::mutex mutex_;
  std::map<std::string, Burst> bursts_;
};

}  // namespace wakedb::detail
