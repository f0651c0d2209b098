#pragma once

#include <wakedb/database.h>
#include <wakedb/detail/own_writes.h>
#include <wakedb/detail/revision_range.h>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

// What consumers, reconcilers and tools need of a database, beyond its public calls. Any thread may
// use these, also after a close.
namespace wakedb::detail {

/// Counts a failure of the consumer or reconciler `name`, and tells Options::on_error.
void report_error(const Database& database, BackgroundTask task, std::string_view name,
                  const std::exception& error) noexcept;

/// Tells a database from its backups and replicas. A plain copy of its files has the same.
std::uint64_t database_id_of(const Database& database);

/// Whether this thread is in a write to the database, through any handle.
bool is_in_own_write(const Database& database) noexcept;

/// A number for the OpenWrite to the database that this thread is in, or 0 if there is none.
std::uint64_t own_open_write(const Database& database);

/// Lets another thread do `work` in this one's place. It then counts as being in this thread's
/// OpenWrite, and what it commits is a reconciler's own if this thread's commits are.
std::function<void()> for_another_thread(std::function<void()> work);

/// As Database::close(), but this thread may be in a write through another handle.
void close_beside_own_write(const Database& database);

/// As Database::write_async(), but a snapshot that this handle takes later waits for the commit,
/// and so has it. The database must be open.
PendingCommit write_ahead_of_readers(const Database& database, const TxnInfo& info,
                                     const Database::TxnFunction& function);

/// The shortest range that has every kept transaction whose time is from `first` to `last`,
/// whatever the clock did. The database must be open.
RevisionRange revisions_stamped(const Database& database, Time first, Time last);

/// Transaction::index() of a revision, even of the floor, which no LogReader gives. A snapshot of
/// the present may have a higher one, from a later commit that changed no row. Throws as
/// Database::read_log() does.
std::optional<std::uint64_t> recorded_index(const Database& database, Revision revision);

/// The revisions of the last events that change how earlier history reads. Each is 0 if there is
/// none.
struct Milestones {
  Revision schema = 0;
  Revision erasure = 0;
  /// An erasure is logged first, and its values leave the log only afterwards.
  Revision finished_erasure = 0;
};
Milestones milestones_of(const Database& database);

std::shared_ptr<OwnWrites> track_own_writes(const Database& database, std::string actor);

}  // namespace wakedb::detail
