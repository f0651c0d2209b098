#pragma once

#include <wakedb/database.h>

#include <latch>
#include <string>
#include <thread>

namespace wakedb::testing {

/// Holds a database's writer lock for as long as it lives.
class StoppedWriter {
 public:
  explicit StoppedWriter(const std::string& path)
      : writer_([this, path] {
          Database::open(path).write({}, [this](WriteTxn&) {
            inside_.count_down();
            released_.wait();
          });
        }) {
    inside_.wait();
  }
  ~StoppedWriter() { released_.count_down(); }
  StoppedWriter(const StoppedWriter&) = delete;
  StoppedWriter& operator=(const StoppedWriter&) = delete;

 private:
  std::latch inside_{1};
  std::latch released_{1};
  std::jthread writer_;
};

}  // namespace wakedb::testing
