#pragma once

#include <optional>
#include <string>

#include "history/net_bookkeeping.h"
#include "history/record_edit.h"
#include "history/sieve.h"
#include "log/pack_writer.h"

namespace wakedb::detail {

/// Writes a stretch of the log as a pack, without what a sieve catches. This is the one way in
/// which the log is compressed, and in which anything leaves a file of it.
///
/// Records that lose all their changes become one stand-in for each run of them. The bookkeeping
/// between two records is reduced to its net effect, which is all that a replay can ask for.
class SiftedPack {
 public:
  /// `next_revision` is that of the first record from `start` on.
  SiftedPack(const Sieve& sieve, const Location& location, std::string path, Place start,
             Revision next_revision);

  /// Takes the frames in order, from the floor's record on if the stretch has that.
  void add(const Frame& frame);
  /// Takes a frame that the source does not have, as it is.
  void add_bookkeeping(Place place, std::string_view bookkeeping);
  void finish(Place end);

  PackWriter& writer() { return writer_; }

 private:
  void add_record(const Frame& frame);
  void take_bookkeeping(std::string_view bookkeeping, NetBookkeeping& net);
  bool has_key_records(const format::Record& record);
  bool catches_note(std::string_view note);
  void write_waiting();

  const Sieve& sieve_;
  const FateOf fate_of_;
  PackWriter writer_;
  /// That of the last record that was taken.
  Revision revision_;

  // What waits to be joined by more: a stand-in with the bookkeeping that lay among its records,
  // and then the bookkeeping since the last record. Each has the place of its last frame.
  std::optional<StandIn> stand_in_;
  Place stand_in_place_ = 0;
  NetBookkeeping among_;
  NetBookkeeping since_;
  Place since_place_ = 0;

  flatbuffers::FlatBufferBuilder record_;
  flatbuffers::FlatBufferBuilder bookkeeping_;
};

}  // namespace wakedb::detail
