#pragma once

#include "log/segment.h"
#include "os/directory.h"

// A program that tidies up or rotates logs may delete or rename segments that are in use. Writes
// and syncs then go on succeeding, and save nothing.
namespace wakedb::detail {

/// Whether the database's path still leads to this database.
bool is_in_place(const Directory& directory);

/// Whether the segment's name no longer leads to it, although it is not folded yet. wakedb removes
/// only folded ones, but may raise the checkpoint late. So this is certain only under the sync
/// lock, of the segment that holds `Control::synced`.
bool was_taken(const Directory& directory, const Segment& segment);

/// Writes such segments again from their mappings, which have the only copy of their commits. The
/// caller holds the sync lock.
void put_back_unfolded(const Directory& directory, Segments& segments);

}  // namespace wakedb::detail
