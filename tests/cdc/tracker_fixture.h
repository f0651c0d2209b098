#pragma once

#include <gtest/gtest.h>
#include <wakedb/subscription.h>

#include <chrono>
#include <string>
#include <vector>

#include "support/errors.h"
#include "support/files.h"
#include "tracker.wakedb.h"

namespace wakedb::testing {

using Lines = std::vector<std::string>;

/// Ends a wait that should have succeeded, so that a fault fails its test and does not hang it.
inline constexpr std::chrono::seconds patience(60);

/// Each event as "Topic Type op key".
inline Lines describe(const Batch& batch) {
  Lines lines;
  for (const Event& event : batch) {
    std::string& line = lines.emplace_back(event.topic());
    for (const auto word : {event.type(), to_string(event.op()), event.key()}) {
      line.append(" ").append(word);
    }
  }
  return lines;
}

/// The same for all the events that are there.
inline Lines drain(Subscription& feed) {
  Lines lines;
  while (const auto batch = feed.next(Wait::none())) {
    for (std::string& line : describe(*batch)) lines.push_back(std::move(line));
  }
  return lines;
}

inline Lines replay(const Database& db, SubscribeOptions options = {}) {
  options.start = Start::floor();
  Subscription feed = subscribe(db, options);
  return drain(feed);
}

/// A new database with the schema of tracker.fbs.
class TrackerTest : public ::testing::Test {
 protected:
  static Options buffered() { return {.durability = Durability::buffered}; }

  Revision edit(const Database::TxnFunction& function) const {
    return db.write({.type = tracker::Edit}, function).revision;
  }
  Revision put(const tracker::Task& task) const {
    return edit([&](WriteTxn& txn) { txn.put(tracker::tasks, task); });
  }
  Revision add_person(const std::string& name) const {
    return edit([&](WriteTxn& txn) { txn.put(tracker::people, {.name = name}); });
  }
  /// A commit that makes no event.
  Revision add_draft() const {
    return edit(
        [](WriteTxn& txn) { txn.put(tracker::drafts, {.name = std::to_string(txn.revision())}); });
  }

  TempDirectory directory;
  Database db = Database::open(directory / "db", tracker::schema(), buffered());
};

}  // namespace wakedb::testing
