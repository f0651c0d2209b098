#pragma once

#include <wakedb/database.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "crash/skipping_clock.h"

namespace wakedb::testing {

/// The parts that processes play on one ledger, and what they have told each other. It lives in
/// shared memory. Each part runs until its process is killed, and throws if it meets a wrong.
class Crowd {
 public:
  /// `id` is different for each process, and not 0.
  void write(const std::string& path, std::uint64_t id);
  /// Goes on from where the last subscriber was killed.
  void subscribe(const std::string& path);
  /// Counts entries into a row, exactly once, or stands by while another does.
  void consume(const std::string& path);
  /// Folds, migrates and trims.
  void maintain(const std::string& path);
  /// Compacts the tables, and now and then rebuilds them.
  void replace_tables(const std::string& path);
  /// Makes pulses and lets them expire, forgets people, and packs.
  void age(const std::string& path);
  /// Opens, checks and closes, over and over.
  void visit(const std::string& path);

  /// While all are dead: searches the files for what should be gone.
  void check_files(const std::string& path) const;
  /// Once all are dead: catches the subscriber and the consumer up, and checks everything.
  void conclude(const std::string& path);

  std::atomic<std::uint64_t> acknowledged = 0;
  std::atomic<std::uint64_t> trims = 0;
  std::atomic<std::uint64_t> switches = 0;
  std::atomic<std::uint64_t> visits = 0;
  std::atomic<std::uint64_t> packs = 0;
  /// The last person whose erasure has returned.
  std::atomic<std::int64_t> forgotten = 0;
  /// The revision up to which pulses have been seen to expire, ahead of any trim.
  std::atomic<Revision> expired = 0;
  /// The number of the last entry that the subscriber got, and that the consumer counted.
  std::uint64_t delivered() const { return subscriber_.load() >> 32U; }
  std::atomic<std::uint64_t> tallied = 0;

 private:
  /// What the first process to know of a revision found. All the others must find the same.
  struct Testimony {
    std::atomic<std::uint64_t> chain;
    std::atomic<std::uint64_t> writer;
  };

  Options options() const;
  Database open(const std::string& path) const;
  /// Packs, which must complete any erasure that is in the log.
  void pack(const Database& db);
  void witness(Position position);
  void witness_writer(Revision revision, std::uint64_t writer);
  /// Checks the log from the floor to `through` against the testimony.
  void audit(const Database& db, Revision through);
  /// These return when `wait` ends with nothing more to read.
  void subscribe(const Database& db, const Wait& wait);
  void consume(const Database& db, const Wait& wait);
  Revision subscriber_revision() const { return subscriber_.load() & UINT32_MAX; }

  SkippingClock clock_;
  /// An entry's number and its revision, in one word so that no kill comes between them.
  std::atomic<std::uint64_t> subscriber_ = 0;
  std::array<Testimony, 1 << 21> by_revision_;
};

}  // namespace wakedb::testing
