#include "log/segment.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "log/frame.h"
#include "os/attempt.h"
#include "os/bytes.h"
#include "os/mapping_watch.h"

namespace wakedb::detail {
namespace {

std::string name_of(Place place, std::string_view suffix) {
  return fmt::format("{:016x}{}", place, suffix);
}

}  // namespace

Mapping map_log_file(const File& file, std::uint64_t bytes, const std::string& path) {
  const std::string fault =
      path + " was cut short while in use, or the disk cannot read it; run `wakedb verify`";
  return MappingWatch::watched(file.map(bytes), bytes, MappingWatch::Ending::damaged(fault));
}

void write_blank_segment(const Location& location, const std::string& path, std::uint64_t bytes,
                         Blanking blanking) {
  constexpr std::uint64_t step = background_step_bytes;
  location.files.remove(path);
  try {
    const auto file = location.files.create(path, location.permissions);
    file->write_bytes(0,
                      bytes_of(FileHeader::make(FileKind::segment, location.database_id, bytes)));
    if (blanking == Blanking::allocated && file->allocate(bytes)) return file->sync();
    for (std::uint64_t done = sizeof(FileHeader); done < bytes;) {
      const std::uint64_t next = std::min(bytes, (done / step + 1) * step);
      file->write_zeros(done, next - done);
      file->sync();
      done = next;
    }
  } catch (const Error&) {
    attempt([&] { location.files.remove(path); });
    throw;
  }
}

void Segments::keep_up() {
  const std::uint32_t now = generation();
  if (std::exchange(generation_, now) == now) return;
  packs_ = nullptr;
  // Only what is folded is ever replaced.
  const auto unfolded = by_end_.upper_bound(control_->checkpoint);
  for (auto known = by_end_.begin(); known != unfolded; known = by_end_.erase(known)) {
    retired_.push_back(std::move(known->second));
  }
}

std::shared_ptr<const Segment> Segments::containing(Place place) {
  std::unique_lock guard(mutex_);
  keep_up();
  if (const auto known = by_end_.upper_bound(place);
      known != by_end_.end() && known->second->contains(place)) {
    return known->second;
  }
  const std::uint32_t before = generation_;
  guard.unlock();
  auto segment = find_listed_pack(place);
  if (!segment) segment = find(place);
  if (!segment) {
    throw Error(ErrorCode::damaged,
                fmt::format("the log is damaged: no file in {} holds byte {} of the whole log{}",
                            directory(), place, after_damaged_log));
  }
  guard.lock();
  // It may be one that was replaced meanwhile.
  if (generation() != before) {
    guard.unlock();
    return containing(place);
  }
  if (by_end_.size() >= max_mapped) by_end_.erase(by_end_.begin());
  // Either another thread has mapped it meanwhile, or this one has replaced some that are known.
  const auto known = by_end_.find(segment->end);
  if (known != by_end_.end() && known->second->start == segment->start) return known->second;
  by_end_.erase(by_end_.upper_bound(segment->start), by_end_.upper_bound(segment->end));
  by_end_.emplace(segment->end, segment);
  if (const std::unique_lock idle(release_mutex_, std::try_to_lock);
      idle && lent_.size() >= 2 * by_end_.size()) {
    std::erase_if(lent_, [](const Lent& lent) { return lent.segment.expired(); });
  }
  lent_.push_back({segment});
  return segment;
}

// The files that a pack has replaced stay for a moment, or after a crash for longer. A place that
// was read from the pack may mean nothing in them.
std::shared_ptr<const Segment> Segments::find_listed_pack(Place place) {
  if (control_ == nullptr || place >= control_->checkpoint) return nullptr;
  const auto listed = packs();
  const auto pack = std::ranges::upper_bound(*listed, place, {}, &LogFile::end);
  const auto found = pack != listed->end() && pack->start <= place ? map(pack->start) : nullptr;
  return found && found->contains(place) ? found : nullptr;
}

std::shared_ptr<const Segment> Segments::find(Place place) const {
  if (auto next_in_line = map(place)) return next_in_line;
  // While a run of files is being replaced by one, the nearest may be one that is about to go.
  const std::vector<Place> starts = list();
  for (auto after = std::ranges::upper_bound(starts, place); after != starts.begin(); --after) {
    if (auto segment = map(*std::prev(after)); segment && segment->contains(place)) return segment;
  }
  return nullptr;
}

std::shared_ptr<const Segment> Segments::map(Place start) const {
  Segment segment{path_of(start), location_.database_id, start, start, nullptr};
  const std::string& path = segment.path;
  segment.inode = location_.files.status(path).value_or(FileStatus()).inode;
  const auto file = location_.files.open(path, FileSystem::Access::read);
  if (!file) return nullptr;
  const std::uint64_t bytes = file->size();
  segment.content = bytes > 0 ? map_log_file(*file, bytes, path) : nullptr;
  const std::string_view content(segment.content.get(), bytes);
  const bool is_pack = from_bytes<FileHeader>(content).kind == FileKind::pack;
  FileHeader::read(content, is_pack ? FileKind::pack : FileKind::segment, path,
                   location_.database_id);
  if (is_pack) {
    segment.pack = std::make_shared<const Pack>(path, segment.content, bytes, cache_);
    if (segment.pack->summary().start != start) segment.pack->report_damage("it has another name");
    segment.end = segment.pack->summary().end;
  } else {
    segment.end = start + bytes;
    const auto first = frame_at(segment, segment.first_frame());
    segment.condensed = first && first->kind == FrameKind::seal && !first->bookkeeping.empty();
  }
  return std::make_shared<const Segment>(std::move(segment));
}

std::map<Place, std::uint64_t> Segments::disk_bytes() const {
  std::map<Place, std::uint64_t> sizes;
  for (const Place start : list()) {
    if (const auto status = location_.files.status(path_of(start))) {
      sizes[start] = status->size - status->hole_bytes;
    }
  }
  return sizes;
}

std::vector<LogFile> Segments::survey(const std::function<bool(const Segment&)>& is_last) const {
  const std::vector<Place> starts = list();
  std::vector<LogFile> files;
  Place covered = 0;
  bool goes_on = true;
  for (std::size_t i = 0; i < starts.size() && (goes_on || starts[i] < covered); ++i) {
    const auto status = location_.files.status(path_of(starts[i]));
    if (!status) continue;
    LogFile file{starts[i], i + 1 < starts.size() ? starts[i + 1] : starts[i] + status->size,
                 status->size - status->hole_bytes};
    try {
      const auto segment = map(file.start);
      if (!segment) continue;
      file.end = segment->end;
      if (file.start >= covered && is_last(*segment)) goes_on = false;
      if (segment->pack) {
        file.pack = segment->pack->summary();
        file.short_spans = segment->pack->short_spans();
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
    }
    file.is_superseded = file.start < covered;
    if (!file.is_superseded) covered = file.end;
    files.push_back(std::move(file));
  }
  return files;
}

std::shared_ptr<const std::vector<LogFile>> Segments::packs(bool afresh) {
  std::unique_lock guard(mutex_);
  keep_up();
  if (packs_ && !afresh) return packs_;
  const std::uint32_t before = generation_;
  guard.unlock();
  std::vector<LogFile> files = survey([](const Segment& segment) { return !segment.pack; });
  std::erase_if(files, [](const LogFile& file) { return !file.pack || file.is_superseded; });
  auto found = std::make_shared<const std::vector<LogFile>>(std::move(files));
  guard.lock();
  if (generation_ == before) packs_ = found;
  return found;
}

std::vector<Place> Segments::list(std::string_view suffix) const {
  std::vector<Place> starts;
  if (!location_.files.status(directory())) return starts;
  for (const std::string& name : location_.files.list(directory())) {
    Place start = 0;
    std::from_chars(name.data(), name.data() + name.size(), start, 16);
    if (name == name_of(start, suffix)) starts.push_back(start);
  }
  std::ranges::sort(starts);
  // A name that is replaced while the directory is read may come twice.
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  return starts;
}

void Segments::forget_below(Place place) {
  const std::lock_guard guard(mutex_);
  by_end_.erase(by_end_.begin(), by_end_.upper_bound(place));
  retired_.clear();
}

bool Segments::forget_removed(Place folded) {
  const std::lock_guard releasing(release_mutex_);
  {
    std::vector<std::shared_ptr<const Segment>> to_unmap;
    const std::lock_guard guard(mutex_);
    to_unmap.swap(retired_);
  }
  std::unique_lock guard(mutex_);
  bool found_any = false;
  // NOLINTNEXTLINE(modernize-loop-convert): `lent_` may grow while the mutex is released.
  for (std::size_t i = 0; i < lent_.size(); ++i) {
    auto segment = lent_[i].segment.lock();
    if (!segment || lent_[i].copied || segment->end > folded) continue;
    guard.unlock();
    const auto status = location_.files.status(segment->path);
    guard.lock();
    if (status && status->inode == segment->inode) continue;
    found_any = lent_[i].removed = true;
    const auto known = by_end_.find(segment->end);
    if (known != by_end_.end() && known->second == segment) by_end_.erase(known);
    // Unmapping takes long.
    guard.unlock();
    segment.reset();
    guard.lock();
  }
  return found_any;
}

void Segments::move_removed_to_memory() {
  const std::lock_guard releasing(release_mutex_);
  std::unique_lock guard(mutex_);
  std::uint64_t copied_bytes = 0;
  // Those that are copied already come first, or nearly so, as the oldest are removed first.
  // NOLINTNEXTLINE(modernize-loop-convert): `lent_` may grow while the mutex is released.
  for (std::size_t i = 0; i < lent_.size(); ++i) {
    auto segment = lent_[i].removed ? lent_[i].segment.lock() : nullptr;
    // A condensed one takes next to no space, and on a full tmpfs reading its hole is a crash.
    if (!segment || segment->condensed) continue;
    const std::uint64_t bytes =
        segment->pack ? segment->pack->content().size() : segment->end - segment->start;
    copied_bytes += bytes;
    if (lent_[i].copied || copied_bytes > max_copied_bytes) continue;
    guard.unlock();
    const bool copied = attempt([&] { location_.files.move_to_memory(segment->content, bytes); });
    segment.reset();
    guard.lock();
    lent_[i].copied = copied;
  }
}

std::unique_ptr<File> Segments::open(const Segment& segment, FileSystem::Access access) const {
  auto file = location_.files.open(segment.path, access);
  if (!file)
    throw Error(ErrorCode::damaged,
                fmt::format("{} is missing{}", segment.path, after_damaged_log));
  return file;
}

std::string Segments::path_of(Place start, std::string_view suffix) const {
  return directory() + "/" + name_of(start, suffix);
}

}  // namespace wakedb::detail
