#include <fmt/format.h>
#include <wakedb/database.h>

#include <algorithm>

#include "handle.h"
#include "history/diff.h"
#include "history/housekeeping.h"
#include "history/log_tail.h"
#include "history/overdue.h"
#include "history/packer.h"
#include "history/past.h"
#include "history/record_finder.h"
#include "history/retention.h"
#include "history/row_history.h"
#include "history/time_search.h"
#include "history/trim.h"
#include "migrate/create.h"
#include "migrate/migrate.h"
#include "os/attempt.h"
#include "stats.h"
#include "txn/commit.h"
#include "txn/consumer_keys.h"
#include "txn/source.h"

namespace wakedb {
namespace {

constexpr detail::Engine::Chores chores{detail::keep_house, detail::pack_what_is_due,
                                        detail::keep_hiding};

detail::Lock lock_of(std::string_view consumer) {
  detail::check_consumer_name(consumer);
  return detail::consumer_lock(detail::hash(consumer));
}

bool is_of_older_format(const std::string& path, const Options& options) {
  const detail::Location location(path, options);
  const std::string identity = location / detail::names::identity;
  bool older = false;
  // Whatever is wrong with the file, opening the database will say.
  detail::attempt([&] {
    const auto file = location.files.open(identity, detail::FileSystem::Access::read);
    older = file && detail::FileHeader::read(file->read_start(sizeof(detail::FileHeader)),
                                             detail::FileKind::identity, identity)
                            .version < detail::format_version;
  });
  return older;
}

/// An upgrade locks the old release out, so an open that is going to be refused must not make one.
void rehearse_upgrade(const std::string& path, const Schema* schema, Options options) {
  if (options.read_only || !is_of_older_format(path, options)) return;
  options.read_only = true;
  const auto engine = detail::Engine::open(path, options, chores);
  if (schema != nullptr && !options.migrate) detail::admit_program(*engine, *schema, options);
}

}  // namespace

bool PendingCommit::ready() const { return engine_->is_settled(end_); }

Commit PendingCommit::wait() const {
  engine_->fork_guard().check();
  engine_->settle(end_);
  return commit_;
}

Database Database::open(const std::string& path, const Schema& schema, const Options& options) {
  detail::check_options(options);
  const bool may_create = options.create && !options.read_only;
  if (const auto made = may_create ? detail::NewDatabase::begin(path, options) : nullptr) {
    detail::create_database(*made, schema);
  }
  rehearse_upgrade(path, &schema, options);
  Database database(detail::Engine::open(path, options, chores));
  detail::admit_program(database.engine(), schema, options);
  detail::hide_overdue(database.engine());
  return database;
}

Database Database::open(const std::string& path, const Options& options) {
  detail::check_options(options);
  rehearse_upgrade(path, nullptr, options);
  Database database(detail::Engine::open(path, options, chores));
  detail::hide_overdue(database.engine());
  return database;
}

Database Database::create(const std::string& path, const Schema& schema, const Options& options) {
  detail::create_database(*detail::NewDatabase::require(path, options), schema);
  return open(path, schema, options);
}

detail::Engine& Database::engine() const { return *shared_engine(); }

const std::shared_ptr<detail::Engine>& Database::shared_engine() const {
  if (!engine_) throw Error(ErrorCode::misuse, "this database handle was moved from");
  engine_->check_open();
  return engine_;
}

Commit Database::write(const TxnInfo& info, const TxnFunction& function) const {
  const detail::LoggedCommit logged = detail::log_transaction(engine(), info, function);
  engine_->settle(logged.end);
  return logged.commit;
}

PendingCommit Database::write_async(const TxnInfo& info, const TxnFunction& function) const {
  const detail::LoggedCommit logged = detail::log_transaction(engine(), info, function);
  engine_->settle_later(logged.end);
  return {engine_, logged.commit, logged.end};
}

Snapshot Database::snapshot() const {
  return detail::Handle::snapshot_of(engine().readable_state());
}

Snapshot Database::snapshot_at(RevisionOrTime point) const {
  return detail::Handle::snapshot_of(detail::snapshot_at(shared_engine(), revision_at(point)));
}

std::vector<RowVersion> Database::history(TableRef table, const KeyRef& key) const {
  std::vector<RowVersion> versions;
  walk_history(table, key, [&](RowVersion version) {
    versions.push_back(std::move(version));
    return true;
  });
  std::ranges::reverse(versions);
  return versions;
}

void Database::walk_history(TableRef table, const KeyRef& key,
                            const std::function<bool(RowVersion)>& visit) const {
  detail::RowHistory versions(shared_engine(), table, key);
  while (std::optional<RowVersion> version = versions.next_older()) {
    if (!visit(std::move(*version))) return;
  }
}

Diff Database::diff(RevisionOrTime from, RevisionOrTime to) const {
  return detail::diff(engine(), revision_at(from), revision_at(to));
}

LogReader Database::read_log(Revision after) const {
  return LogReader(std::make_unique<detail::LogTail>(shared_engine(), after, std::nullopt));
}

LogReader Database::read_log(Position after) const {
  return LogReader(std::make_unique<detail::LogTail>(shared_engine(), after.revision, after.chain));
}

Revision Database::revision_at(RevisionOrTime point) const {
  const std::optional<Time> time = point.time();
  return time ? detail::find_revision(engine(), engine().readable_state(), *time)
              : *point.revision();
}

bool Database::wait_past(Revision seen, const Wait& wait) const {
  return engine().wait(engine().control().on_record, {clock(), wait},
                       [&] { return revision() > seen; });
}

bool Database::wait_until(const std::function<bool(const Snapshot&)>& condition,
                          const Wait& wait) const {
  return engine().wait(engine().control().on_frame, {clock(), wait},
                       [&] { return condition(snapshot()); });
}

std::optional<ConsumerLock> Database::lock_consumer(std::string_view consumer,
                                                    const Wait& wait) const {
  const detail::Lock lock = lock_of(consumer);
  engine().check_writable();
  // A description of its own, so that it also excludes the other threads of this handle.
  auto file =
      std::make_shared<detail::LockFile>(engine().location() / detail::names::identity, true);
  if (!file->exclusive(lock, {clock(), wait}, "another instance")) return std::nullopt;
  return ConsumerLock(std::move(file));
}

bool Database::consumer_is_active(std::string_view consumer) const {
  return engine().directory().locks().held_by_another(lock_of(consumer));
}

Migration Database::migrate(const Schema& schema, const MigrationOptions& options) const {
  return detail::migrate(engine(), schema, options);
}

Trimmed Database::trim(Revision through, const TrimOptions& options) const {
  const Trimmed trimmed = detail::trim(engine(), through, options);
  // The background would free a dropped table in time, but this may be a command that ends here.
  engine().errors().attempt(BackgroundTask::fold, [this] { engine().folds().sweep(); });
  return trimmed;
}

void Database::set_retention(const RetentionPolicy& policy) const {
  detail::store_policy(engine(), policy);
  detail::apply_policy(engine());
  detail::stop_hiding(engine());
}

RetentionPolicy Database::retention() const {
  return detail::stored_policy(engine().published_state().view);
}

void Database::sync() const { engine().syncer().sync_through(engine().control().written); }

void Database::fold() const {
  engine().check_writable();
  engine().folds().fold();
}

Stats Database::stats() const { return detail::gather_stats(engine()); }

std::optional<TornTail> Database::torn_tail() const { return engine().torn_tail(); }

const std::string& Database::path() const { return engine().location().path; }

const Clock& Database::clock() const { return engine().location().clock; }

void Database::close() const {
  if (!engine_) return;
  if (engine_->is_in_own_write()) {
    throw Error(ErrorCode::misuse,
                "this thread is in a write to the database, so it cannot close it");
  }
  engine_->close();
}

}  // namespace wakedb
