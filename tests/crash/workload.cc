#include "crash/workload.h"

#include <unistd.h>
#include <wakedb/admin.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <future>

#include "crash/ledger.h"
#include "crash/people.h"
#include "handle.h"
#include "support/child.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view note_keeper = "notes";

std::uint64_t notes_in(const Reader& reader) {
  const auto count = reader.note(note_keeper, "count");
  return count ? std::stoull(std::string(*count)) : 0;
}

Progress progress_of(const Reader& reader) {
  return {reader.revision(), notes_in(reader), reader.floor(),
          has_people(reader) ? reader.floor("pulses") : 0};
}

void raise(Progress& progress, const Progress& to) {
  progress = {std::max(progress.revision, to.revision), std::max(progress.notes, to.notes),
              std::max(progress.floor, to.floor), std::max(progress.pulse_floor, to.pulse_floor)};
}

}  // namespace

Promises Promises::after_power_cut() const {
  Promises left = *this;
  left.at_least = durable;
  return left;
}

Steps every_step() {
  using enum Step;
  return {commit, note,   commit_async, commit_async, fold,   commit_async, migrate, commit_async,
          close,  commit, commit_async, commit_async, note,   commit_async, trim,    migrate,
          commit, sync,   fold,         close,        commit, close};
}

Steps ageing_steps() {
  using enum Step;
  return {pulse, commit_async, pack,         forget, pulse, skip_time, pulse,  pack,
          close, commit_async, commit_async, trim,   pulse, skip_time, forget, close};
}

Options ledger_options() {
  return {.segment_bytes = 16 << 10, .max_table_bytes = 64 << 20, .max_unpacked_bytes = 16 << 10};
}

void Workload::open() {
  if (!handles_.empty()) return;
  const Database db = promises().created ? Database::open(path_, options_)
                                         : Database::open(path_, ledger_schema(), options_);
  check_promises(db);
  const Database second = Database::open(path_, options_);
  if (&detail::Platform::of(options_.clock).files != &detail::FileSystem::system()) {
    const Database witness = Database::open(path_, {.read_only = true});
    const std::lock_guard guard(mutex_);
    witness_ = witness;
    witness_is_behind_ = false;
  }
  handles_ = {db, second};
}

void Workload::check_promises(const Database& db) {
  const Snapshot snapshot = db.snapshot();
  const Progress found = progress_of(snapshot);
  const Promises promised = promises();
  require(found.revision >= promised.at_least.revision, "an acknowledged commit was lost");
  require(found.notes >= promised.at_least.notes, "acknowledged bookkeeping was lost");
  require(found.floor >= promised.at_least.floor, "an acknowledged trim was lost");
  require(found.pulse_floor >= promised.at_least.pulse_floor, "what had expired came back");
  require(found.revision <= promised.at_most.revision && found.notes <= promised.at_most.notes &&
              found.floor <= promised.at_most.floor,
          "something that was refused or discarded is there");
  // This throws if that revision now holds another transaction.
  if (promised.seen && promised.seen->revision >= found.floor) db.read_log(*promised.seen);
  check_ledger(db);
  check_ledger(db.snapshot_at(found.floor));
  if (const auto& kept = promised.digest; kept && kept->after >= found.floor) {
    require(digest(db, kept->after, kept->to).text == kept->text, "a digest has changed");
  }

  const std::lock_guard guard(mutex_);
  promises_.created = true;
  promises_.at_most = found;
  note_seen(snapshot);
  // Whoever opens alone makes all that it finds durable.
  note_synced();
}

void Workload::check_files() {
  const Promises promised = promises();
  check_no_trace(path_, promised.person_gone, promised.pulse_gone);
}

void Workload::take(Step step) {
  if (step == Step::close) return close();
  if (step == Step::skip_time) {
    const std::lock_guard guard(mutex_);
    clock_.skip(61min);
    promises_.skipped = clock_.skipped();
    return;
  }
  open();
  const Database& db = handles_[turn_++ % handles_.size()];
  switch (step) {
    case Step::commit:
      return commit(db, write_next_entry);
    case Step::commit_async:
      return commit_async(db);
    case Step::commit_from_threads:
      return commit_from_threads(db);
    case Step::note:
      return note(db);
    case Step::fold:
      return db.fold();
    case Step::migrate:
      return migrate(db);
    case Step::trim:
      return trim(db);
    case Step::compact:
    case Step::rebuild:
      return replace_tables(step);
    case Step::pulse:
      return pulse(db);
    case Step::forget:
      return forget(db);
    case Step::pack:
      return pack(db);
    default:
      db.sync();
      const std::lock_guard guard(mutex_);
      note_synced();
  }
}

std::optional<Error> Workload::attempt(Step step) {
  try {
    take(step);
    return std::nullopt;
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code != ErrorCode::io && code != ErrorCode::no_space && code != ErrorCode::outcome_unknown)
      throw;
    if (asks_to_reopen(error)) attempt(Step::close);
    return error;
  }
}

Promises Workload::promises() {
  const std::lock_guard guard(mutex_);
  if (witness_ && !witness_is_behind_) {
    // It stands for another process, but is asked in the middle of this thread's writes, where an
    // ordinary snapshot would first sync what they build on.
    detail::Engine& engine = detail::Handle::engine_of(*witness_);
    note_seen(detail::Handle::snapshot_of(engine.state_at(engine.control().published)));
  }
  return promises_;
}

void Workload::close() {
  // Closed outside the lock, and last, so that it watches the others close.
  std::optional<Database> witness;
  const auto dismiss_witness = [&] {
    const std::lock_guard guard(mutex_);
    witness.swap(witness_);
  };
  const bool was_open = !handles_.empty();
  try {
    for (const Database& db : std::exchange(handles_, {})) db.close();
  } catch (const Error&) {
    dismiss_witness();
    throw;
  }
  dismiss_witness();
  const std::lock_guard guard(mutex_);
  if (was_open) note_synced();
}

void Workload::commit(const Database& db, const Database::TxnFunction& write) {
  acknowledge(&Progress::revision,
              advance(&Progress::revision, [&] { return db.write({}, write).revision; }));
}

void Workload::commit_async(const Database& db) {
  std::optional<PendingCommit> last;
  for (int i = 0; i < 5; ++i) {
    advance(&Progress::revision, [&] {
      last = db.write_async({}, write_next_entry);
      return 0;
    });
  }
  acknowledge(&Progress::revision, last->wait().revision);
}

void Workload::commit_from_threads(const Database& db) {
  LogReader log = db.read_log(db.revision());
  std::array<std::future<void>, 3> writers;
  for (auto& writer : writers) {
    writer = std::async(std::launch::async, [&] {
      for (int i = 0; i < 2; ++i) commit(db, write_next_entry);
    });
  }
  for (auto& writer : writers) {
    while (writer.wait_for(0s) != std::future_status::ready) {
      const auto transaction = log.next(1ms);
      const std::lock_guard guard(mutex_);
      if (transaction) note_seen(transaction->position());
    }
    writer.get();
  }
}

void Workload::note(const Database& db) {
  acknowledge(&Progress::notes, advance(&Progress::notes, [&] {
    std::uint64_t count = 0;
    db.write({}, [&](WriteTxn& txn) {
      count = notes_in(txn) + 1;
      txn.set_note(note_keeper, "count", std::to_string(count));
      txn.set_consumer_position(note_keeper, txn.position());
    });
    return count;
  }));
}

void Workload::migrate(const Database& db, bool adds_people) {
  // A transaction also sees a migration whose outcome was unknown.
  int version = 0;
  bool had_people = false;
  db.write({}, [&](WriteTxn& txn) {
    version = ledger_version(txn);
    had_people = has_people(txn);
  });
  if (adds_people && had_people) return;
  acknowledge(&Progress::revision, advance(&Progress::revision, [&] {
    return migrate_ledger(db, version + 1, had_people || adds_people).revision;
  }));
}

void Workload::trim(const Database& db) {
  const Revision through = std::max<Revision>(db.revision(), 1) - 1;
  {
    const std::lock_guard guard(mutex_);
    raise(promises_.at_most, {.floor = through});
  }
  require(db.trim(through, {.force = true}).floor >= through, "a trim fell short");
  const std::lock_guard guard(mutex_);
  raise(promises_.at_least, {.floor = through});
  // Whatever the durability, since it removes files.
  note_synced();
}

void Workload::replace_tables(Step step) {
  with_witness_behind([&] {
    if (step == Step::compact) {
      compact(path_, {.database = options_});
    } else {
      rebuild(path_, {.database = options_});
    }
  });
}

void Workload::pulse(const Database& db) {
  migrate(db, true);
  for (int i = 0; i < 3; ++i) commit(db, write_next_pulse);
}

void Workload::forget(const Database& db) {
  migrate(db, true);
  do {
    commit(db, write_next_move);
  } while (moves_in(db.snapshot()) % 2 == 1);
  const std::int64_t last_person = moves_in(db.snapshot()) / 2;
  keep_digest(db);

  std::unique_lock guard(mutex_);
  // One that fails may have been logged.
  ++promises_.at_most.revision;
  const std::int64_t gone = promises_.person_gone;
  guard.unlock();
  with_witness_behind([&] {
    const Revision revision = forget_people(db, gone, last_person).value();
    const std::lock_guard again(mutex_);
    raise(promises_.at_least, {.revision = revision});
    promises_.person_gone = last_person;
    // Whatever the durability.
    note_synced();
  });
}

void Workload::pack(const Database& db) {
  keep_digest(db);
  const std::int64_t last_person = last_person_erased(db.snapshot());
  with_witness_behind([&] { wakedb::pack(db); });
  require(!db.stats().unfinished_erasure, "a pack left an erasure unfinished");
  const std::int64_t last_pulse = last_pulse_gone(db);
  const std::lock_guard guard(mutex_);
  promises_.person_gone = std::max(promises_.person_gone, last_person);
  promises_.pulse_gone = std::max(promises_.pulse_gone, last_pulse);
}

void Workload::keep_digest(const Database& db) {
  // This also settles any commit whose outcome was unknown.
  db.sync();
  const Snapshot now = db.snapshot();
  KeptDigest kept{now.floor(), now.revision(), digest(db, now.floor(), now.revision()).text};
  const std::lock_guard guard(mutex_);
  promises_.digest = std::move(kept);
}

void Workload::with_witness_behind(const std::function<void()>& call) {
  std::unique_lock guard(mutex_);
  witness_is_behind_ = true;
  guard.unlock();
  call();
  if (witness_) check_ledger(witness_->snapshot());
  guard.lock();
  witness_is_behind_ = false;
}

std::uint64_t Workload::advance(std::uint64_t Progress::* part,
                                const std::function<std::uint64_t()>& call) {
  std::unique_lock guard(mutex_);
  ++(promises_.at_most.*part);
  guard.unlock();
  try {
    return call();
  } catch (const Error& error) {
    guard.lock();
    if (error.code() != ErrorCode::outcome_unknown) --(promises_.at_most.*part);
    throw;
  }
}

void Workload::acknowledge(std::uint64_t Progress::* part, std::uint64_t value) {
  const std::lock_guard guard(mutex_);
  require(value <= promises_.at_most.*part, "something that was refused or discarded came back");
  Progress acknowledged;
  acknowledged.*part = value;
  raise(promises_.at_least, acknowledged);
  if (!buffered()) note_synced();
}

void Workload::note_seen(const Reader& reader) {
  raise(promises_.at_least, progress_of(reader));
  note_seen(reader.position());
}

void Workload::note_seen(Position position) {
  raise(promises_.at_least, {.revision = position.revision});
  if (buffered()) return;
  note_synced();
  if (!promises_.seen || promises_.seen->revision < position.revision) promises_.seen = position;
}

void Workload::note_synced() { promises_.durable = promises_.at_least; }

bool asks_to_reopen(const Error& error) {
  return std::string_view(error.what()).ends_with("open it again");
}

}  // namespace wakedb::testing
