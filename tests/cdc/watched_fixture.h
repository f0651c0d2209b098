#pragma once

#include <wakedb/consumer.h>

#include <atomic>

#include "cdc/tracker_fixture.h"
#include "os/platform.h"
#include "support/hooked_files.h"
#include "support/manual_clock.h"

namespace wakedb::testing {

/// A base of its own, so that these outlive the database.
struct Instruments {
  ManualClock clock;
  HookedFiles files;
  std::atomic<int> records_written = 0;
  /// One refusal is a clean failure. If the cleaning up is refused too, the outcome is unknown.
  std::atomic<int> writes_to_refuse = 0;
  /// Every write is refused, but not the cleaning up after it.
  std::atomic<bool> disk_stays_full = false;
  std::atomic<bool> just_refused = false;
};

/// A TrackerTest on a clock that is moved by hand, whose writes are counted and can be refused.
class WatchedTest : protected Instruments, public TrackerTest {
 protected:
  WatchedTest() {
    files.on_write = [this](const HookedFiles::Call& call) {
      // Larger writes are the zeroing of segments.
      if (call.bytes < 4096) {
        ++records_written;
        if (disk_stays_full && !just_refused.exchange(!just_refused)) writes_to_refuse = 1;
        if (writes_to_refuse-- > 0) throw Error(ErrorCode::no_space, "the disk is full");
      }
      call.proceed();
    };
    db.close();
    db = Database::open(directory / "db", {.durability = Durability::buffered,
                                           .segment_bytes = 64 << 10,
                                           .clock = detail::platform_with(files, &clock)});
  }

  ConsumerStatus status(std::string_view name) const { return consumer_status(db, name).value(); }
  Revision remove_person(const std::string& name) const {
    return edit([&](WriteTxn& txn) { txn.erase(tracker::people, name); });
  }
};

}  // namespace wakedb::testing
