#pragma once

#include <wakedb/options.h>

#include <cstddef>
#include <string>

namespace wakedb::bench {

enum class Distribution { uniform, zipfian };

/// What rows hold: random bytes, or the description of a device.
enum class Payloads { random, text };

/// The tables that workloads use.
enum class Table {
  /// As the options give it, with random payloads. Then ten times as many such rows.
  usual,
  large,
  /// The devices that send heartbeats, in rows of 1 KB of text.
  fleet,
  /// Ten and forty times the usual rows, of text.
  large_text,
  huge_text,
};

/// The most rows that any workload changes in one transaction, and so the smallest table.
inline constexpr std::size_t largest_transaction = 1000;

/// How much log wakedb lets gather before it starts a fold.
inline const std::size_t fold_bytes = Options().max_unfolded_bytes / 2;

/// What the command line chooses.
struct Settings {
  std::size_t rows = 200'000;
  std::size_t row_bytes = 256;
  Distribution distribution = Distribution::uniform;
  /// The length of a run that writes, and of one that reads.
  std::size_t changes = 150'000;
  std::size_t gets = 500'000;
  std::size_t threads = 16;
  /// The longer of the two logs that history is read from. The other is a tenth of it.
  std::size_t log_mebibytes = 200;
  /// Where the program makes a directory for its files.
  std::string directory = ".";
  /// The size of the fleet that sends heartbeats, and how many it sends in all.
  std::size_t heartbeat_rows = 5000;
  std::size_t heartbeats = 1'000'000;
  /// Leaves out the compressing that follows a run of a `write_` workload.
  bool skips_sizes = false;
  /// Chosen by the workload.
  Payloads payloads = Payloads::random;

  Settings with(Table table) const {
    Settings fitted = *this;
    if (table >= Table::fleet) fitted.payloads = Payloads::text;
    if (table == Table::large || table == Table::large_text) fitted.rows *= 10;
    if (table == Table::huge_text) fitted.rows *= 40;
    if (table == Table::fleet) {
      fitted.rows = heartbeat_rows;
      fitted.row_bytes = 1024;
      fitted.distribution = Distribution::uniform;
    }
    return fitted;
  }

  /// About what an update takes in wakedb's log: both images, and their framing.
  std::size_t logged_change_bytes() const { return 2 * row_bytes + 160; }
  /// The length of a run that reads rows or changes in order, which is much faster than gets.
  std::size_t sequential_reads() const { return 4 * gets; }
};

}  // namespace wakedb::bench
