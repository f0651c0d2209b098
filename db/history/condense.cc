#include "history/condense.h"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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
    std::vector<const format::Bookkeeping*> found;
    for (FrameReader frames(log, segment->start); frames.place() < segment->end;) {
      const Frame frame = frames.next(next_revision);
      if (frame.bookkeeping.empty()) continue;
      found.push_back(&bookkeeping_in(frame.bookkeeping));
      // The tables keep the last trim's frame byte for byte.
      if (found.back()->trim() != nullptr) return false;
      if (held_.empty() || held_.back() != frames.segment()) held_.push_back(frames.segment());
    }
    for (const format::Bookkeeping* bookkeeping : found) {
      if (bookkeeping->index()) index_ = bookkeeping->index();
      if (bookkeeping->settings() == nullptr) continue;
      for (const format::Setting* setting : *bookkeeping->settings()) {
        settings_.try_emplace(view_of(setting->key()), Ends{setting, setting}).first->second.last =
            setting;
      }
    }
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
    const Payload seal{.kind = FrameKind::seal, .bookkeeping = encode(builder)};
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
  /// The first and the last change to one key.
  struct Ends {
    const format::Setting* first;
    const format::Setting* last;
  };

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

  std::string_view encode(flatbuffers::FlatBufferBuilder& builder) const {
    std::vector<flatbuffers::Offset<format::Setting>> settings;
    for (const auto& [key, ends] : settings_) {
      if (ends.first->is_new() && ends.last->value() == nullptr) continue;
      const auto value = add_optional_bytes(builder, optional_view_of(ends.last->value()));
      const auto before = add_optional_bytes(builder, optional_view_of(ends.first->before()));
      settings.push_back(format::CreateSetting(builder, add_bytes(builder, key), value, before,
                                               ends.first->is_new()));
    }
    const auto list = builder.CreateVector(settings);
    format::BookkeepingBuilder bookkeeping(builder);
    bookkeeping.add_settings(list);
    if (index_) bookkeeping.add_index(*index_);
    builder.Finish(bookkeeping.Finish());
    return view_of(builder);
  }

  std::vector<std::shared_ptr<const Segment>> segments_;
  /// What `settings_` points into.
  std::vector<std::shared_ptr<const Segment>> held_;
  std::map<std::string_view, Ends> settings_;
  std::optional<std::uint64_t> index_;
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
  if (condense_as_writer(engine)) engine.releaser().announce_removal();
}

}  // namespace wakedb::detail
