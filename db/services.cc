#include <wakedb/detail/services.h>

#include <utility>

#include "handle.h"
#include "history/record_finder.h"
#include "history/time_search.h"
#include "txn/commit.h"
#include "txn/write_claim.h"

namespace wakedb::detail {

void report_error(const Database& database, BackgroundTask task, std::string_view name,
                  const std::exception& error) noexcept {
  Handle::any_engine_of(database).errors().report(task, name, error);
}

bool is_in_own_write(const Database& database) noexcept {
  return Handle::any_engine_of(database).is_in_own_write();
}

std::uint64_t own_open_write(const Database& database) {
  const auto write = WriteClaim::of_this_thread(Handle::any_engine_of(database).directory());
  return write ? write->number : 0;
}

std::function<void()> for_another_thread(std::function<void()> work) {
  return [work = std::move(work), principal = WriteClaim::Proxy::principal(),
          own_writes = OwnWrites::of_this_thread()] {
    const WriteClaim::Proxy proxy(principal);
    const OwnWrites::Scope scope(own_writes.get());
    work();
  };
}

std::uint64_t database_id_of(const Database& database) {
  return Handle::any_engine_of(database).location().database_id;
}

void close_beside_own_write(const Database& database) { Handle::any_engine_of(database).close(); }

PendingCommit write_ahead_of_readers(const Database& database, const TxnInfo& info,
                                     const Database::TxnFunction& function) {
  Engine& engine = Handle::engine_of(database);
  const LoggedCommit logged = log_transaction(engine, info, function);
  engine.promise_to_readers(logged.end);
  engine.settle_later(logged.end);
  return Handle::pending(database, logged.commit, logged.end);
}

RevisionRange revisions_stamped(const Database& database, Time first, Time last) {
  Engine& engine = Handle::engine_of(database);
  return revisions_stamped(engine, engine.readable_state(), first, last);
}

std::optional<std::uint64_t> recorded_index(const Database& database, Revision revision) {
  Engine& engine = Handle::engine_of(database);
  const FoundRecord found = find_record(engine, engine.readable_state(), revision, no_change);
  return record_in(found.frame().record).index();
}

Milestones milestones_of(const Database& database) {
  const State now = Handle::engine_of(database).readable_state();
  return {now.head.schema_revision, last_erasure(now.view), Scrubbed::stored_in(now.view).erasure};
}

std::shared_ptr<OwnWrites> track_own_writes(const Database& database, std::string actor) {
  return std::make_shared<OwnWrites>(Handle::any_engine_of(database).directory().device_and_inode(),
                                     std::move(actor));
}

}  // namespace wakedb::detail
