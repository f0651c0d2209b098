#pragma once

#include <cstddef>
#include <string>

#include "run.h"

namespace wakedb::bench {

/// The least that a durable commit can cost: one write of its size into a file that was zeroed
/// beforehand, and one fdatasync.
class BareLog {
 public:
  /// Makes room for so many commits of one change.
  BareLog(const Run& run, std::size_t commits);
  BareLog(const BareLog&) = delete;
  BareLog& operator=(const BareLog&) = delete;
  ~BareLog();

  void commit();
  /// Throws unless the file holds every commit.
  void check() const;

 private:
  void write_at(std::size_t offset, const std::string& bytes) const;

  int file_;
  std::string record_;
  std::size_t end_ = 0;
};

}  // namespace wakedb::bench
