#pragma once

#include <chrono>
#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "program/call_lock.h"

namespace wakedb::program {

struct RunOptions {
  /// All of the program's standard input.
  std::string_view input = {};
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  std::stop_token stop = {};
  /// More standard output than this is a failure: part of an answer must not pass for all of it.
  std::size_t max_output_bytes = std::size_t{16} << 20;
  /// If there is one, the program gets a share of it as descriptor 101.
  CallLock* lock = nullptr;
};

struct RunResult {
  /// As a shell gives it: 128 plus the number of a signal that ended the program.
  int exit_code = 0;
  std::string out;
  /// The last 4 KiB of standard error.
  std::string err;

  /// For messages: "exited with 2: no such zone".
  std::string describe() const;
};

/// Runs arguments[0] to its end, without a shell. A name with no slash is looked up in PATH. The
/// program gets a process group of its own, default signal handling and only the three standard
/// streams. What it leaves running in the background is not waited for. Any thread may call this.
///
/// Throws Error: io if the program cannot be started; timed_out at the timeout or on a stop
/// request, and limit_exceeded for too much output, in each case after killing its process group.
RunResult run_process(const std::vector<std::string>& arguments, const RunOptions& options = {});

/// The path of the executable file that run_process() would find by this name. Throws
/// ErrorCode::not_found if there is none.
std::string check_runnable(const std::string& name);

}  // namespace wakedb::program
