#pragma once

#include <cstddef>
#include <string>

#include "child.h"

namespace wakedb::bench {

/// Another process, in which threads subscribe to a wakedb database and read a field of each event.
class Subscribers {
 public:
  /// Returns once all `count` have subscribed. Each then reads until it has `changes` events.
  Subscribers(const std::string& directory, std::size_t count, std::size_t changes);

  /// Throws unless every one got its events, with no gap in their revisions.
  void wait() { process_.wait(); }

 private:
  Child process_;
};

}  // namespace wakedb::bench
