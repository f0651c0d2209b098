#pragma once

#include <wakedb/database.h>

#include <string>

// Changing which copy of a history is the primary. These calls act on one database, and leave it
// to the caller to see that there is only one primary. Any thread may make them, but not inside a
// write, and failures throw Error.
namespace wakedb {

/// Makes a replica writable in place and durably, through every handle that is open for writing.
/// From then on make_replica() refuses it with ErrorCode::conflict, so that a follower which is
/// started again cannot undo this. It does nothing to a database that is no replica.
void promote(const Database& database);

/// Makes a database a replica durably, even while other handles write to it. They refuse every
/// write that begins after this returns.
void demote(const Database& database);

/// Takes the replica at `path` back to revision `to`. All that it was, with the later commits, is
/// then at `saved`, which must be a new name on the same file system. It makes a replay() at
/// PATH.rewinding, and throws as that does. It throws ErrorCode::busy if the replica is open, and
/// conflict if it is no replica or an erasure came after `to`.
///
/// After a crash, `path` is whole in one state or the other, and the next call completes the work.
/// That is all that a call does to a replica which is at `to` already.
void rewind_replica(const std::string& path, Revision to, const std::string& saved,
                    const Options& options = {});

}  // namespace wakedb
