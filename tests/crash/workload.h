#pragma once

#include <wakedb/database.h>

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "crash/skipping_clock.h"
#include "os/platform.h"

namespace wakedb::testing {

/// How far a database has come, in the four ways that it can move.
struct Progress {
  Revision revision = 0;
  /// A count that is kept in bookkeeping alone.
  std::uint64_t notes = 0;
  Revision floor = 0;
  /// That of the table with a short history.
  Revision pulse_floor = 0;
};

struct KeptDigest {
  Revision after = 0;
  Revision to = 0;
  std::string text;
};

/// What a database's calls have led their caller to expect of it.
struct Promises {
  Promises after_power_cut() const;

  bool created = false;
  /// What was acknowledged or seen, and the part of that which must survive a power cut.
  Progress at_least = {};
  Progress durable = {};
  /// It leaves out what was refused, and what a recovery discarded.
  Progress at_most = {};
  /// The last transaction that a reader saw, of those that must survive a power cut.
  std::optional<Position> seen = {};

  /// The last person and the last pulse of which no file may hold a trace, even after a power cut.
  std::int64_t person_gone = 0;
  std::int64_t pulse_gone = 0;
  /// It was taken before the last pack or erasure began.
  std::optional<KeptDigest> digest = {};
  /// How far the clock has been put forward.
  std::chrono::seconds skipped = {};
};

enum class Step {
  commit,
  commit_async,
  /// Several threads commit, while another reads the log.
  commit_from_threads,
  note,
  sync,
  fold,
  migrate,
  trim,
  /// These two replace the tables' file, beside the open handles.
  compact,
  rebuild,
  /// These two are those of people.h, and begin with a migration if the tables are not there yet.
  pulse,
  forget,
  /// Enough time passes for all the pulses so far to expire.
  skip_time,
  pack,
  close,
};
using Steps = std::vector<Step>;

/// Takes every kind of step but those with threads and a new tables' file, from creation to a
/// second close. With ledger_options() it rolls segments, packs some and trims some away.
Steps every_step();
/// Packs, lets pulses expire and forgets people: in segments and in packs, and beside a trim.
Steps ageing_steps();
Options ledger_options();

/// Runs the ledger of ledger.h through two handles in turn, and keeps track of what it is promised.
/// A broken promise throws std::logic_error.
class Workload {
 public:
  Workload(std::string path, const Options& options, const Promises& promises = {})
      : path_(std::move(path)), options_(options), promises_(promises) {
    clock_.skip(promises.skipped);
    // Each platform that is made slows later opens a little, and a long run makes very many of
    // these.
    detail::FileSystem& files = detail::Platform::of(options.clock).files;
    const bool is_real = &files == &detail::FileSystem::system();
    options_.clock = is_real ? &clock_ : detail::platform_with(files, &clock_);
  }

  /// Opens or creates the database unless it is open, and then checks it against the promises.
  void open();
  /// Opens if need be, and takes the step.
  void take(Step step);
  /// The same, but returns an error that a faulty disk may cause. It closes if that says to.
  std::optional<Error> attempt(Step step);

  /// Any thread may call it. What a reader can see at that moment counts as promised.
  Promises promises();

  void check_promises(const Database& db);
  /// Searches the files for what was promised to be gone. The database must be closed.
  void check_files();

 private:
  void close();
  void commit(const Database& db, const Database::TxnFunction& write);
  void commit_async(const Database& db);
  void commit_from_threads(const Database& db);
  void note(const Database& db);
  void migrate(const Database& db, bool adds_people = false);
  void trim(const Database& db);
  void replace_tables(Step step);
  void pulse(const Database& db);
  void forget(const Database& db);
  void pack(const Database& db);

  void keep_digest(const Database& db);
  /// Runs a call that may replace the tables' file.
  void with_witness_behind(const std::function<void()>& call);

  /// Runs a call that moves one part of the progress on by one, and returns what it returns.
  std::uint64_t advance(std::uint64_t Progress::* part, const std::function<std::uint64_t()>& call);
  void acknowledge(std::uint64_t Progress::* part, std::uint64_t value);
  /// These need `mutex_`.
  void note_seen(const Reader& reader);
  void note_seen(Position position);
  void note_synced();

  bool buffered() const { return options_.durability == Durability::buffered; }

  const std::string path_;
  SkippingClock clock_;
  Options options_;
  std::vector<Database> handles_;
  std::size_t turn_ = 0;

  std::mutex mutex_;
  Promises promises_;
  /// It reads past the file seam, so that a simulated disk may ask it in the middle of a call.
  std::optional<Database> witness_;
  /// It would have to open the new tables' file, and so wait for the call that asks it.
  bool witness_is_behind_ = false;
};

bool asks_to_reopen(const Error& error);

}  // namespace wakedb::testing
