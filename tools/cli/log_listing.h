#pragma once

#include <wakedb/log_query.h>

#include <cstdint>
#include <vector>

#include "commands.h"

// What `log` and `history` share: their filters, and how they print.
namespace wakedb::cli {

/// `own`, followed by the parameters of both.
std::vector<Parameter> with_listing_parameters(std::vector<Parameter> own);

/// The filter that those ask for, apart from --after and --to.
LogFilter listing_filter(const Arguments& arguments);

/// Prints transactions as --csv, --reveal and --limit say.
class LogListing {
 public:
  /// The heading of CSV is printed at once, unless the output has one already.
  LogListing(const Arguments& arguments, Output& output, bool has_heading = false);

  bool is_full() const { return room_ == 0; }
  void add(const LogEntry& entry);

 private:
  Output& output_;
  Hide hide_;
  bool is_csv_;
  std::uint64_t room_;
};

}  // namespace wakedb::cli
