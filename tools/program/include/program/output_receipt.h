#pragma once

#include <cstddef>
#include <stop_token>

#include "program/descriptor.h"

namespace wakedb::program {

/// Learns when the bytes that were written to standard output have arrived. A write that succeeds
/// has only handed them to the kernel, which drops them if the reader dies or the power fails.
///
/// What "arrived" means depends on the output:
///
///     a pipe or Unix socket   its reader has read them
///     a network socket        the machine at the other end has acknowledged them
///     a file                  they are on the disk
///     a terminal or device    they are written
///
/// One thread at a time may use it. Failures of the system throw std::system_error.
class OutputReceipt {
 public:
  OutputReceipt();
  /// Gives a pipe back its size, which wait() cuts to one page.
  ~OutputReceipt();
  OutputReceipt(const OutputReceipt&) = delete;
  OutputReceipt& operator=(const OutputReceipt&) = delete;

  /// How many lines may share one wait(), and so how many a failure may repeat. A pipe gets one at
  /// a time. Most readers take all that it holds into a buffer of their own, where any further
  /// lines would count as read and yet be lost with the reader.
  std::size_t unconfirmed_limit() const { return is_slow() ? 4096 : 1; }

  /// Sleeps until all that was written has arrived, so call Output::flush() first. After a stop
  /// request the reader has one more second, and then it returns false. Throws OutputClosed if the
  /// reader has gone and left some of it unread.
  bool wait(const std::stop_token& stop);

 private:
  enum class Kind { pipe, unix_socket, network_socket, file, device };

  static Kind kind_of_output();
  /// Whether wait() takes a trip to a disk or over a network, so that many writes should share one.
  bool is_slow() const { return kind_ == Kind::file || kind_ == Kind::network_socket; }
  bool has_arrived() const;

  Kind kind_;
  Descriptor progress_;
  int former_pipe_bytes_ = -1;
  bool shrunk_ = false;
};

}  // namespace wakedb::program
