#pragma once

#include <map>
#include <set>
#include <string>

#include "archive/index.h"
#include "archive/log_cut.h"

namespace wakedb::detail::archiving {

/// Adds runs to the newest line of an index, and joins the small ones.
class RunSender {
 public:
  explicit RunSender(Index& index) : index_(index) {}

  /// Returns whether the line has changed.
  bool send(LogCut cut);

  /// Files that were found to be missing or damaged when they were to be joined.
  std::set<std::string> unreadable;

 private:
  Line& line() { return index_.lines.back(); }
  bool join_earlier_runs(std::string& content, std::uint64_t level);

  Index& index_;
  /// The content of small runs, which spares fetching them to be joined.
  std::map<std::string, std::string> recent_;
};

}  // namespace wakedb::detail::archiving
