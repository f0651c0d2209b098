#include "reconcile/runtime.h"

#include <fmt/format.h>
#include <wakedb/detail/services.h>
#include <wakedb/detail/threads.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "events/resumption.h"

namespace wakedb::detail {
namespace {

// The reader hands over the keys of a backlog so many transactions, or keys, at a time.
constexpr std::size_t handover_size = 128;
constexpr Duration pause_after_failed_store = std::chrono::milliseconds(500);

constexpr std::string_view foreign_exception = "an exception that is not a std::exception";

thread_local const Runtime* runtime_of_this_thread = nullptr;

/// Whether forget() has taken an image from it, and so perhaps a key that it affected.
bool has_lost_images(const Batch& batch) {
  return !batch.erased_topics().empty() || std::ranges::any_of(batch, &Event::past_erased);
}

}  // namespace

Runtime::Runtime(Database db, ReconcilerOptions options)
    : db_(std::move(db)),
      options_(std::move(options)),
      types_(Filter({.types = options_.types}).types()),
      own_writes_(options_.wake_on_own_writes ? nullptr : track_own_writes(db_, options_.name)),
      bookkeeper_(db_.clock(), [this] { guarded([this] { store(); }); }),
      board_(db_.clock(), options_, bookkeeper_) {
  try {
    // A mistake in the topics must show before they are stored, and before it stands by.
    subscribe_at(Start::now());
    refuse_unknown_names({.topics = options_.topics, .types = options_.types, .complete = true},
                         db_.schema());
    if (!activate(Wait::none()) && !options_.stand_by) {
      throw Error(ErrorCode::busy,
                  fmt::format("another instance of reconciler \"{}\" is active", options_.name));
    }
    reader_ = std::thread([this] { lead(); });
  } catch (...) {
    bookkeeper_.stop();
    throw;
  }
}

Runtime::~Runtime() {
  if (is_in_own_write(db_)) {
    board_.end(nullptr);
    abandoned_.request_stop();
  }
  join();
}

void Runtime::guarded(const std::function<void()>& part) noexcept {
  runtime_of_this_thread = this;
  const LockInterruption interruption(abandoned_.get_token());
  const auto end_by = [this](const std::exception& error) {
    // Its other threads often meet the same error a moment later.
    if (!board_.end(std::current_exception()) || abandoned_.stop_requested()) return;
    report_error(db_, BackgroundTask::reconciler, options_.name, error);
  };
  try {
    part();
  } catch (const std::exception& error) {
    end_by(error);
  } catch (...) {
    end_by(std::runtime_error(std::string(foreign_exception)));
  }
}

void Runtime::join() {
  board_.end(nullptr);
  const std::lock_guard lock(join_mutex_);
  if (reader_.joinable()) reader_.join();
}

void Runtime::stop() {
  board_to_wait_on();
  join();
  board_.throw_any_error();
}

WorkBoard& Runtime::board_to_wait_on() {
  if (runtime_of_this_thread == this) {
    throw Error(
        ErrorCode::misuse,
        fmt::format("reconciler \"{}\" cannot wait for itself or stop itself", options_.name));
  }
  if (is_in_own_write(db_)) {
    throw Error(ErrorCode::misuse,
                fmt::format("reconciler \"{}\" cannot be waited for or stopped inside a write, "
                            "since it may be waiting to write itself",
                            options_.name));
  }
  return board_;
}

bool Runtime::wait_attempted(Tolerated tolerated, const Wait& wait) {
  board_to_wait_on().throw_any_error();
  const Deadline deadline(db_.clock(), wait);
  do {
    const Revision revision = db_.revision();
    if (!board_.wait_attempted(revision, tolerated, deadline.rest())) return false;
    if (db_.revision() == revision) return true;
  } while (!deadline.over());
  return false;
}

bool Runtime::activate(const Wait& wait) {
  const std::string& name = options_.name;
  const std::string scope = scope_of(options_.topics, options_.namespaces, options_.types);
  std::optional<Bookmark> bookmark;
  KeyRecords records;
  if (options_.durable) {
    if (!lock_) lock_ = db_.lock_consumer(name, wait);
    if (!lock_) return false;
    // Only a writer is sure to see the last commit of an instance that died before it was synced.
    db_.write({}, [&](WriteTxn& txn) {
      check_kind(txn, name, ConsumerKind::reconciler);
      if (txn.consumer_position(name)) mark_as_reconciler(txn, name, scope);
      bookmark = read_bookmark(txn, name);
      records = read_records(txn, name);
    });
  }
  if (!bookmark || !resume(bookmark->position)) {
    feed_ = subscribe_at(Start::now());
    bookmark = {feed_->position(), true};
    if (options_.durable) {
      db_.write({}, [&](WriteTxn& txn) {
        mark_as_reconciler(txn, name, scope);
        if (bookmark->position.revision >= txn.floor()) write_bookmark(txn, name, *bookmark);
      });
    }
  }
  if (options_.durable) {
    db_.write({}, [&](WriteTxn& txn) { Resumption::note_ignored_tables(*feed_, txn, name); });
  }
  if (bookmark->in_snapshot || options_.resync_on_start) {
    first_rows_ = subscribe_at(Start::snapshot());
  }
  for (const auto& [slot, record] : records) stored_slots_.insert(slot);
  board_.activate(*bookmark, records);
  return true;
}

bool Runtime::resume(Position position) {
  try {
    feed_ = subscribe_at(Resumption::after(options_.name, position));
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::trimmed) throw;
    return false;
  }
}

Subscription Runtime::subscribe_at(Start start) const {
  return subscribe(db_, {.topics = options_.topics,
                         .namespaces = options_.namespaces,
                         .start = start,
                         .complete = true});
}

void Runtime::lead() {
  std::vector<std::thread> threads;
  guarded([&] {
    bool active = feed_.has_value();
    if (!active) keep_trying([&] { active = activate(board_.ended()); });
    if (!active) return;
    threads.emplace_back([this] { guarded([this] { sweep(); }); });
    for (unsigned worker = 0; worker < options_.workers; ++worker) {
      threads.emplace_back([this] { guarded([this] { work(); }); });
    }
    read_events();
  });
  for (std::thread& thread : threads) thread.join();
  bookkeeper_.stop();
  board_.include_repeats();
  guarded([this] { store(); });
  first_rows_.reset();
  feed_.reset();
  lock_.reset();
}

void Runtime::store() {
  const std::optional<WorkBoard::Unstored> unstored = board_.begin_store();
  if (!unstored) return;
  if (options_.durable) keep_trying([&] { write(*unstored); });
  board_.finish_store();
}

void Runtime::keep_trying(const std::function<void()>& writing) {
  const std::stop_token ended = board_.ended();
  while (true) {
    try {
      return writing();
    } catch (const Error& error) {
      const bool may_pass =
          error.code() == ErrorCode::no_space || error.code() == ErrorCode::timed_out;
      if (!may_pass || ended.stop_requested()) throw;
      report_error(db_, BackgroundTask::reconciler, options_.name, error);
    }
    pause(db_.clock().real_wait(pause_after_failed_store), ended);
  }
}

void Runtime::write(const WorkBoard::Unstored& unstored) {
  db_.write({}, [&](WriteTxn& txn) {
    write_records(txn, options_.name, unstored.records, stored_slots_);
    // Below the floor, the position that is stored is trimmed too, so a restart will resync.
    if (unstored.bookmark.position.revision >= txn.floor()) {
      write_bookmark(txn, options_.name, unstored.bookmark);
    }
  });
  for (const auto& [slot, record] : unstored.records) {
    if (record) {
      stored_slots_.insert(slot);
    } else {
      stored_slots_.erase(slot);
    }
  }
}

// It polls and then sleeps apart, so that transactions which do not match count as progress too.
void Runtime::read_events() {
  const std::stop_token ended = board_.ended();
  while (!ended.stop_requested()) {
    if (!read_some_events()) db_.wait_past(feed_->position().revision, ended);
  }
}

bool Runtime::read_some_events() {
  const Wait poll(Duration::zero(), board_.ended());
  std::vector<WorkBoard::Affected> transactions;
  bool trimmed = false;
  std::size_t size = 0;
  while (size < std::min(handover_size, options_.max_queued)) {
    MaybeBatch batch;
    try {
      batch = feed_->next(poll);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed) throw;
      trimmed = true;
    }
    if (!batch) break;
    if (has_lost_images(*batch)) board_.resync_in_place_of_events(batch->revision());
    const bool own = own_writes_ && own_writes_->contains(batch->position());
    Keys keys = own ? Keys() : keys_of(*batch);
    size += std::max<std::size_t>(keys.size(), 1);
    if (!keys.empty()) transactions.push_back({std::move(keys), feed_->position_before_batch()});
  }
  if (own_writes_) own_writes_->forget_through(feed_->position().revision);
  board_.add_events(std::move(transactions), feed_->position());
  if (trimmed) {
    feed_ = subscribe_at(Start::now());
    board_.skip_to(feed_->position());
  }
  return size > 0;
}

void Runtime::sweep() {
  const std::stop_token ended = board_.ended();
  while (const std::optional<Revision> oldest = board_.begin_sweep()) {
    // Rows from before a trim cannot stand in for the events that it hid.
    if (first_rows_ && first_rows_->position().revision < *oldest) first_rows_.reset();
    std::unordered_set<std::string> swept;
    // A key that has failed for good is due another call even if no row leads to it any more.
    std::set<std::string> unswept_failures;
    for (const KeyFailure& failure : board_.failures()) {
      if (failure.terminal()) unswept_failures.insert(failure.key);
    }
    const auto add = [&](Keys keys) {
      for (const std::string& key : keys) unswept_failures.erase(key);
      if (options_.existing) swept.insert(keys.begin(), keys.end());
      board_.add_swept(std::move(keys));
    };
    add(options_.start_keys);
    Subscription rows = first_rows_ ? std::move(*first_rows_) : subscribe_at(Start::snapshot());
    first_rows_.reset();
    while (rows.in_snapshot()) {
      const MaybeBatch batch = rows.next(ended);
      if (!batch) return;
      add(keys_of(*batch));
    }
    add(Keys(unswept_failures.begin(), unswept_failures.end()));
    if (options_.existing) {
      {
        const std::lock_guard lock(swept_mutex_);
        swept_ = std::move(swept);
      }
      board_.add_swept({std::string(listing_key)});
    }
    board_.finish_sweep();
  }
}

// A delete counts whatever its type, or what belonged to the row would stay for good.
bool Runtime::leads_to_keys(const Event& event) const {
  return types_.contains(event.type()) || event.op() == Event::Op::erase ||
         event.op() == Event::Op::snapshot;
}

Runtime::Keys Runtime::keys_of(const Batch& batch) {
  Keys keys;
  std::unique_lock lock(keys_mutex_, std::defer_lock);
  if (options_.keys) lock.lock();
  for (const Event& event : batch) {
    if (!leads_to_keys(event)) continue;
    if (options_.keys) {
      std::ranges::move(options_.keys(event), std::back_inserter(keys));
    } else {
      if (event.previous_key() != event.key()) keys.emplace_back(event.previous_key());
      keys.emplace_back(event.key());
    }
  }
  return keys;
}

void Runtime::work() {
  const OwnWrites::Scope scope(own_writes_.get());
  const std::stop_token ended = board_.ended();
  while (const std::string* key = board_.take()) {
    const Outcome outcome = attempt(*key, ended);
    if (outcome.kind() == Outcome::Kind::fatal) {
      // The key is never finished, so what is stored does not pass it.
      throw Error(ErrorCode::fatal_outcome,
                  fmt::format(R"(reconciler "{}" stopped at key "{}": {})", options_.name, *key,
                              *outcome.failure()));
    }
    if (const std::optional<KeyFailure> failure = board_.finish(*key, outcome)) tell_of(*failure);
  }
}

void Runtime::tell_of(const KeyFailure& failure) const {
  if (options_.on_failure) return options_.on_failure(failure);
  // A slow call is asked to give up like this when the reconciler stops.
  if (board_.ended().stop_requested() && !failure.terminal()) return;
  const std::runtime_error error(
      fmt::format(R"(key "{}", attempt {}{}: {})", failure.key, failure.attempts,
                  failure.terminal() ? " (terminal)" : "", failure.reason));
  report_error(db_, BackgroundTask::reconciler, options_.name, error);
}

Outcome Runtime::attempt(const std::string& key, const std::stop_token& ended) {
  const bool listing = key == listing_key;
  std::string reason;
  try {
    if (!listing)
      return options_.reconcile(
          {db_, options_.name, key, ended, own_writes_, abandoned_.get_token()});
    list_orphans();
    return Outcome::done();
  } catch (const std::exception& error) {
    reason = error.what();
  } catch (...) {
    reason = foreign_exception;
  }
  return Outcome::retry(listing ? "cannot list what exists: " + reason : reason);
}

void Runtime::list_orphans() {
  // An earlier instance, which had the function, may have left its failure behind.
  if (!options_.existing) return;
  std::unordered_set<std::string> swept;
  {
    const std::lock_guard lock(swept_mutex_);
    swept.swap(swept_);
  }
  Keys keys = options_.existing();
  std::erase_if(keys, [&](const std::string& key) { return swept.contains(key); });
  board_.add_listed(std::move(keys));
}

}  // namespace wakedb::detail
