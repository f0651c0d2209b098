#include <wakedb/admin.h>

#include <algorithm>

#include "migrate/create.h"
#include "os/bytes.h"
#include "verify/entry_names.h"
#include "verify/meter.h"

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
    file_ = target_.files.create(copy_.path, target_.permissions);
    file_->write_bytes(0, bytes_of(FileHeader::make(FileKind::segment, target_.database_id,
                                                    copy_.end - copy_.start)));
    written_ = copy_.first_frame();
  }

  void end_file() {
    file_->write_zeros(written_ - copy_.start, copy_.end - written_);
    file_->sync();
  }

  const Location& target_;
  const Segments segments_;
  const Place end_;
  Segment copy_;
  std::unique_ptr<File> file_;
  Place written_ = 0;
};

void copy_log(HeldDatabase& source, const Location& target, Meter& meter) {
  const Head& head = source.state().head;
  meter.begin(0.7, head.floor_place, head.end);
  LogCopy copy(target, head.end);
  source.walk({.end = head.floor_place}, [&](const Frame& frame, const Segment& segment) {
    copy.add(frame, segment);
    meter.reach(frame.end);
  });
  copy.finish(*source.segments().containing(head.end));
}

/// Visits, in order, the entries that a fold up to the state's place would leave.
template <typename Visit>
void for_each_needed(const State& state, const Visit& visit) {
  std::vector<Space> needed;
  for (Space space = spaces::head; space < spaces::first_table; ++space) needed.push_back(space);
  for (const StoredTable& table : state.catalog->tables()) {
    needed.insert(needed.end(), {table.space, spaces::tombstones_of(table.space)});
    needed.insert(needed.end(), table.index_spaces.begin(), table.index_spaces.end());
  }
  std::ranges::sort(needed);
  for (const Space space : needed) {
    for (StoreCursor cursor(state.view, KeyRange::starting_with(space)); cursor.valid();
         cursor.advance()) {
      const Entry& entry = cursor.entry();
      const bool is_trimmed =
          space == spaces::marks
              ? from_bytes<Place>(entry.data) < state.head.floor_place
              : space >= spaces::tombstones_of(0) && entry.modified <= state.head.floor;
      if (!is_trimmed) visit(cursor.key(), entry);
    }
  }
}

void copy_tables(HeldDatabase& source, const Location& target, const Options& options,
                 Meter& meter) {
  // LMDB keeps what a transaction writes on the heap.
  constexpr std::uint64_t commit_bytes = std::uint64_t{32} << 20;
  constexpr std::uint64_t entry_overhead_bytes = 32;
  meter.begin(0.99, 0, source.engine().checkpoint().live_bytes());

  const std::string path = target / names::tables;
  Checkpoint::create(target, path, options);
  const Checkpoint tables(target, path, options, nullptr);
  std::optional<CheckpointWriter> writer(std::in_place, tables);
  std::uint64_t copied = 0;
  std::uint64_t committed = 0;
  for_each_needed(source.state(), [&](std::string_view key, const Entry& entry) {
    if (copied - committed >= commit_bytes) {
      writer->commit();
      writer.emplace(tables);
      committed = copied;
    }
    writer->put(key, entry);
    copied += key.size() + entry.data.size() + entry_overhead_bytes;
    meter.reach(copied);
  });
  writer->commit();
}

}  // namespace
}  // namespace detail

Revision backup(const std::string& source, const std::string& target, const AdminOptions& options) {
  detail::check_options(options.database);
  detail::HeldDatabase held(source, options.database);
  const detail::Head& head = held.state().head;
  // The copy should hold nothing that the source could still lose.
  held.engine().syncer().sync_through(head.end);

  const auto made =
      detail::NewDatabase::copy_of(held.engine().location(), target, options.database);
  detail::Meter meter(options.progress);
  detail::copy_log(held, made->location(), meter);
  detail::report_any_damaged_entry(held);
  detail::copy_tables(held, made->location(), options.database, meter);
  made->finish();
  meter.finish();
  return head.revision;
}

}  // namespace wakedb
