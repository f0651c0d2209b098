#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace wakedb::autoscale {

/// A process that outlives its starter, known only by a file on which it holds a POSIX record lock.
/// The lock survives exec and ends with the process, and the kernel names its holder, so no process
/// id is stored that could come to mean another process. The process marks the file once it has the
/// lock, and so runs at most once, wherever its starter is killed.
///
/// The file's name must be unique on the machine. One thread at a time may use a given file.
/// Failures throw std::runtime_error.
class DetachedProcess {
 public:
  enum class State { unstarted, running, ended };

  explicit DetachedProcess(std::string lock_path) : lock_path_(std::move(lock_path)) {}

  State state() const;
  /// Empty unless it is running.
  std::optional<int> id() const;

  /// Makes the file, so that the name is taken before anything runs.
  void reserve() const;
  /// Runs `words`, whose first is a path, in a session of its own, with its output appended to
  /// `log_path`. It does nothing unless the file is reserved and unstarted.
  void start(const std::vector<std::string>& words, const std::string& log_path) const;
  /// Sends SIGTERM, and SIGKILL after `grace`, to its process group and to all else that it
  /// started, even if it has ended itself. Then it removes the file.
  void remove(std::chrono::milliseconds grace) const;

 private:
  /// The file's name, which marks its processes: see marked_processes.h.
  std::string name() const;
  /// Returns the group, if it is running.
  std::optional<int> signal_group(int signal) const;
  bool signal_and_wait(int signal, std::chrono::milliseconds patience) const;

  std::string lock_path_;
};

}  // namespace wakedb::autoscale
