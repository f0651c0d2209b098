#include "copy/pack_copy.h"

#include "history/sifted_pack.h"

namespace wakedb::detail {
namespace {

void copy_as_it_is(const Pack& pack, const Location& target, const std::string& path) {
  pack.check_blocks();
  const auto file = target.files.create(path, target.permissions);
  const FileHeader header =
      FileHeader::make(FileKind::pack, target.database_id, pack.content().size());
  file->write(0, std::array{bytes_of(header), pack.content().substr(sizeof header)});
  file->sync();
}

}  // namespace

Place PackCopy::copy(Place to) const {
  const Segments copies(target);
  Revision next = source.state().head.floor;
  Place end = source.state().head.floor_place;
  for (Place from = source.floor_record(); from < to; from = end) {
    const auto file = source.segments().containing(from);
    const std::string path = copies.path_of(file->start);
    end = file->end;
    if (const auto& pack = file->pack;
        pack && !edit &&
        !sieve.catches_any_of({.pack = pack->summary(), .short_spans = pack->short_spans()})) {
      copy_as_it_is(*pack, target, path);
      next = pack->summary().last_revision + 1;
      continue;
    }

    SiftedPack pack(sieve, target, path, file->start, next);
    for (FrameReader frames(source.segments(), from); frames.place() < std::min(to, end);) {
      Frame frame = frames.next(next);
      if (!frame.record.empty()) next = record_in(frame.record).revision() + 1;
      if (edit) edit(frame);
      pack.add(frame);
    }
    if (to < end || (to == end && last_frames)) {
      // A pack needs only a place for each frame, and no room.
      Place place = to;
      if (last_frames) {
        for (const std::string& bookkeeping : last_frames())
          pack.add_bookkeeping(place += 8, bookkeeping);
      }
      end = (place / Segment::block_bytes + 2) * Segment::block_bytes;
    }
    pack.finish(end);
  }
  return end;
}

}  // namespace wakedb::detail
