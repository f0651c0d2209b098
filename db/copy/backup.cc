#include <wakedb/admin.h>

#include <algorithm>

#include "copy/pack_copy.h"
#include "copy/tables_copy.h"
#include "migrate/create.h"
#include "os/bytes.h"
#include "os/meter.h"
#include "txn/spare_schemas.h"
#include "verify/entry_names.h"

namespace wakedb {
namespace detail {
namespace {

/// Writes frames at the places that they had, so that marks and the floor still hold, but under the
/// new database's id, so that neither copy takes the other's files for its own.
class LogCopy {
 public:
  /// The log will end at `end`.
  LogCopy(const Location& target, Place end) : target_(target), segments_(target), end_(end) {}

  void add(const Frame& frame, const Segment& source) {
    begin(source);
    if (written_ < frame.place) file_->write_zeros(written_ - copy_.start, frame.place - written_);
    // All of it is synced before anyone can open it.
    write_frame(*file_, copy_, frame.place, frame, frame.place);
    written_ = frame.place + frame_bytes(frame);
  }

  /// `last` holds the end, and may have no frame yet.
  void finish(const Segment& last) {
    begin(last);
    end_file();
  }

 private:
  void begin(const Segment& source) {
    if (file_ && copy_.start == source.start) return;
    if (file_) end_file();
    // The last one keeps only enough room to be sealed, or to log a trim.
    const Place enough = (end_ / Segment::block_bytes + 2) * Segment::block_bytes;
    copy_ = {segments_.path_of(source.start), target_.database_id, source.start,
             std::min(source.end, enough), nullptr};
    copy_.condensed = source.condensed;
    file_ = target_.files.create(copy_.path, target_.permissions);
    file_->write_bytes(0, bytes_of(FileHeader::make(FileKind::segment, target_.database_id,
                                                    copy_.end - copy_.start)));
    written_ = copy_.first_frame();
  }

  void end_file() {
    // The rest of a condensed segment is never written, so it can stay a hole.
    const Place from = copy_.condensed ? copy_.end - 1 : written_;
    file_->write_zeros(from - copy_.start, copy_.end - from);
    file_->sync();
  }

  const Location& target_;
  const Segments segments_;
  const Place end_;
  Segment copy_;
  std::unique_ptr<File> file_;
  Place written_ = 0;
};

/// Where the files end that are packs, or must become packs to lose something.
Place end_of_packing(HeldDatabase& source, const Sieve& sieve) {
  const Head& head = source.state().head;
  Place end = head.floor_place;
  Revision next = 0;
  for (Place place = source.floor_record(); place < head.end; place = end) {
    const auto file = source.segments().containing(place);
    if (!file->pack && (sieve.reach() == 0 || next > sieve.reach())) break;
    end = std::min(file->end, head.end);
    if (file->pack) {
      next = file->pack->summary().last_revision + 1;
      continue;
    }
    for_each_frame(source.segments(), place, end, [&](const Frame& frame) {
      if (!frame.record.empty()) next = record_in(frame.record).revision() + 1;
    });
  }
  return end;
}

/// Returns where the copy's packs end.
Place copy_log(HeldDatabase& source, const Location& target, Meter& meter) {
  const Head& head = source.state().head;
  meter.begin(0.7, head.floor_place, head.end);
  source.walk({.end = source.floor_record()},
              [&](const Frame& frame, const Segment&) { meter.reach(frame.end); });
  const Sieve& sieve = source.sieve();
  const Place packed = PackCopy{source, sieve, target}.copy(end_of_packing(source, sieve));
  if (packed > head.end) {
    write_blank_segment(target, Segments(target).path_of(packed), Segment::block_bytes);
    return packed;
  }
  LogCopy copy(target, head.end);
  Revision next = 0;
  for (FrameReader frames(source.segments(), packed); frames.place() < head.end;) {
    const Frame frame = frames.next(next);
    if (!frame.record.empty()) next = record_in(frame.record).revision() + 1;
    copy.add(frame, *frames.segment());
  }
  copy.finish(*source.segments().containing(head.end));
  return packed;
}

void copy_tables(HeldDatabase& source, const Location& target, Place packed, const Options& options,
                 Meter& meter) {
  const std::string path = target / names::tables;
  Checkpoint::create(target, path, options);
  copy_entries(source, Checkpoint(target, path, options, nullptr), packed, meter, 0.99);
  keep_spare_schemas(target, source.state().view);
}

}  // namespace
}  // namespace detail

Revision backup(const std::string& source, const std::string& target, const AdminOptions& options) {
  detail::check_options(options.database);
  detail::HeldDatabase held(source, options.database, detail::HeldDatabase::Use::copy);
  // The copy needs floors that the source has not logged, and a replay writes its own.
  if (held.engine().hidden()) {
    return replay(source, target, {.progress = options.progress, .database = options.database});
  }
  const detail::Head& head = held.state().head;
  // The copy should hold nothing that the source could still lose.
  held.engine().syncer().sync_through(head.end);

  const auto made =
      detail::NewDatabase::copy_of(held.engine().location(), target, options.database);
  detail::Meter meter(options.progress);
  const detail::Place packed = detail::copy_log(held, made->location(), meter);
  detail::report_any_damaged_entry(held);
  detail::copy_tables(held, made->location(), packed, options.database, meter);
  made->finish();
  meter.finish();
  return head.revision;
}

}  // namespace wakedb
