#include "history/condense.h"

#include <string>
#include <utility>
#include <vector>

#include "history/net_bookkeeping.h"
#include "history/packer.h"
#include "log/frame_reader.h"
#include "log/record.h"
#include "os/attempt.h"
#include "os/bytes.h"

namespace wakedb::detail {
namespace {

/// Neighbouring segments without a record or a trim, and what they do to the settings.
class BookkeepingRun {
 public:
  /// Adds the segment that follows the others. False if it does not belong in a run.
  bool add(Segments& log, std::shared_ptr<const Segment> segment, Revision next_revision) {
    if (segment->pack) return false;
    NetBookkeeping found;
    for (FrameReader frames(log, segment->start); frames.place() < segment->end;) {
      const Frame frame = frames.next(next_revision);
      if (frame.bookkeeping.empty()) continue;
      // The tables keep the last trim's frame byte for byte.
      if (bookkeeping_in(frame.bookkeeping).trim() != nullptr) return false;
      found.add(bookkeeping_in(frame.bookkeeping));
    }
    net_.add(std::move(found));
    segments_.push_back(std::move(segment));
    return true;
  }

  /// Returns whether there was anything to replace.
  bool replace(Engine& engine) const {
    if (segments_.size() < 2) return false;
    const Location& location = engine.location();
    const Segment whole{segments_.front()->path, location.database_id, segments_.front()->start,
                        segments_.back()->end, nullptr};
    flatbuffers::FlatBufferBuilder builder;
    const Payload seal{.kind = FrameKind::seal, .bookkeeping = net_.encode(builder)};
    if (whole.first_frame() + frame_bytes(seal) >= whole.end) return false;

    const std::string unfinished = engine.segments().directory() + "/condensed.unfinished";
    const auto put_in_place = [&] {
      try {
        write_condensed(location, unfinished, whole, seal);
        // Whoever finds the new file in place of the old ones can tell why.
        ++engine.control().removals;
        location.files.replace(unfinished, whole.path);
      } catch (const Error&) {
        attempt([&] { location.files.remove(unfinished); });
        throw;
      }
    };
    if (!attempt(put_in_place)) engine.reserve().lend_part(frame_bytes(seal), put_in_place);
    // Otherwise a power cut could keep the removals and take back the replacement.
    location.files.sync_directory(engine.segments().directory());
    for (const Place start : engine.segments().list()) {
      if (start > whole.start && start < whole.end)
        location.files.remove(engine.segments().path_of(start));
    }
    return true;
  }

 private:
  static void write_condensed(const Location& location, const std::string& path,
                              const Segment& segment, const Payload& seal) {
    const std::uint64_t bytes = segment.end - segment.start;
    location.files.remove(path);
    const auto file = location.files.create(path, location.permissions);
    file->write_bytes(0,
                      bytes_of(FileHeader::make(FileKind::segment, location.database_id, bytes)));
    write_frame(*file, segment, segment.first_frame(), seal, segment.start);
    // It keeps the places of the whole run, but all after the seal is a hole.
    file->write_zeros(bytes - 1, 1);
    file->sync();
  }

  std::vector<std::shared_ptr<const Segment>> segments_;
  NetBookkeeping net_;
};

/// The writer lock keeps out a new record, and so any trim of these segments.
bool condense_as_writer(Engine& engine) {
  const Engine::Writer writer(engine);
  const Head& head = writer.state().head;
  const Place folded = writer.state().view.checkpoint->head().end;
  Segments& log = engine.segments();
  // Another handle may have condensed some of those that are mapped.
  log.forget_removed(folded);

  bool replaced = false;
  BookkeepingRun run;
  for (Place place = log.containing(head.record_place)->end; place < folded;) {
    const auto segment = log.containing(place);
    place = segment->end;
    if (place > folded) break;
    if (!run.add(log, segment, head.next_revision()))
      replaced = std::exchange(run, {}).replace(engine) || replaced;
  }
  return run.replace(engine) || replaced;
}

}  // namespace

void condense_bookkeeping(Engine& engine) {
  const Place checkpoint = engine.control().checkpoint;
  if (checkpoint < engine.control().record_end + 2 * Segment::block_bytes) return;
  const auto packing = try_to_be_packer(engine);
  if (packing && condense_as_writer(engine)) engine.releaser().announce_removal();
}

}  // namespace wakedb::detail
