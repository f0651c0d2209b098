#pragma once

#include <wakedb/archive.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

// What an archive holds, as its index tells. Times are microseconds since 1970.
namespace wakedb::detail::archiving {

/// The time of a revision's record.
struct Stamp {
  Revision revision = 0;
  std::int64_t time = 0;
};

/// Those of the first and the last record of some history, and of the two records at each point
/// where its clock went back. So from one stamp to a later time in the next, no time goes back.
using Stamps = std::vector<Stamp>;

/// An image of the database. It has the history from `first` to `revision`.
struct Base {
  /// No run goes on from such a base, and every restore from it is a replay.
  bool is_rewritten() const { return surplus > 0; }

  Revision first = 0;
  Revision revision = 0;
  Stamps stamps = {};
  std::int64_t made_at = 0;
  /// How many records follow `revision` in the image, which only carry out erasures.
  std::uint64_t surplus = 0;
  std::uint64_t content_bytes = 0;
  std::vector<std::string> files = {};
};

/// A RunFrame for each revision after `after`, through `last`.
struct Run {
  Revision after = 0;
  Revision last = 0;
  Stamps stamps = {};
  std::uint64_t content_bytes = 0;
  /// How many times its frames have been joined.
  std::uint64_t level = 0;
  std::string file = {};
};

/// What one database has sent. Its bases and its runs are in order of revision.
struct Line {
  std::uint64_t number = 0;
  /// Random, and the same in all lines of an archive.
  std::uint64_t archive_id = 0;
  std::uint64_t database_id = 0;
  std::string consumer = {};
  std::int64_t begun_at = 0;
  /// The last erasure that has reached the archive.
  Revision erasure = 0;
  /// The salts of the OwedErasures that it has carried out, whose files may still be there.
  std::vector<std::uint64_t> paid = {};
  /// The salvage_setting of the tables that its last base is of.
  std::uint64_t salvage = 0;
  /// How many times an erasure has replaced one of its bases.
  std::uint64_t rewrites = 0;
  /// Where the next run begins.
  Position tip = {};
  /// The net bookkeeping since the record of `tip`.
  std::string tail = {};
  std::vector<Base> bases = {};
  std::vector<Run> runs = {};

  /// The run that goes on from this revision, or null.
  const Run* run_after(Revision revision) const;
  /// How far the runs lead from this revision without a gap.
  Revision reach_from(Revision revision) const;
  /// The last revision that can be restored from one of its bases.
  Revision reach_of(const Base& base) const;
  /// The same, but no further than the next base. `base` must be an element of `bases`.
  Revision end_of(const Base& base) const;
  /// The best base from which to restore this revision, or null.
  const Base* base_for(Revision revision) const;
};

/// Oldest first.
using Lines = std::vector<Line>;

std::string encode_lines(const Lines& lines);
Lines decode_lines(std::string_view content);

std::set<std::string> files_of(const Lines& lines);
std::vector<ArchivedRange> ranges_of(const Lines& lines);

/// Drops what no restore to `cutoff` or later needs.
void prune(Lines& lines, std::int64_t cutoff);
/// Drops the bases and runs that have any of these files.
void drop_files(Lines& lines, const std::set<std::string>& files);

}  // namespace wakedb::detail::archiving
