#include "log/segment.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "log/frame.h"
#include "os/attempt.h"
#include "os/bytes.h"

namespace wakedb::detail {
namespace {

std::string name_of(Place start) { return fmt::format("{:016x}.log", start); }

}  // namespace

void write_blank_segment(const Location& location, const std::string& path, std::uint64_t bytes) {
  // Syncing in steps keeps the disk's queue short for the commits that run beside this.
  constexpr std::uint64_t step = std::uint64_t{2} << 20;
  location.files.remove(path);
  try {
    const auto file = location.files.create(path, location.permissions);
    file->write_bytes(0,
                      bytes_of(FileHeader::make(FileKind::segment, location.database_id, bytes)));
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

std::shared_ptr<const Segment> Segments::containing(Place place) {
  {
    const std::lock_guard guard(mutex_);
    const auto known = by_end_.upper_bound(place);
    if (known != by_end_.end() && known->second->contains(place)) return known->second;
  }
  auto segment = find(place);
  if (!segment) {
    throw Error(ErrorCode::damaged,
                fmt::format("the log is damaged: no file in {} holds place {:x}{}", directory(),
                            place, after_damaged_log));
  }
  const std::lock_guard guard(mutex_);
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

std::shared_ptr<const Segment> Segments::find(Place place) const {
  if (auto next_in_line = map(place)) return next_in_line;
  // While a run is being condensed, the nearest file may be one that is about to go.
  const std::vector<Place> starts = list();
  for (auto after = std::ranges::upper_bound(starts, place); after != starts.begin(); --after) {
    if (auto segment = map(*std::prev(after))) return segment->contains(place) ? segment : nullptr;
  }
  return nullptr;
}

std::shared_ptr<const Segment> Segments::map(Place start) const {
  std::string path = path_of(start);
  const auto file = location_.files.open(path, FileSystem::Access::read);
  if (!file) return nullptr;
  const std::uint64_t bytes = file->size();
  Mapping content = bytes > 0 ? file->map(bytes) : nullptr;
  FileHeader::read({content.get(), bytes}, FileKind::segment, path, location_.database_id);
  Segment segment{std::move(path), location_.database_id, start, start + bytes, std::move(content)};
  const auto first = frame_at(segment, segment.first_frame());
  segment.condensed = first && first->kind == FrameKind::seal && !first->bookkeeping.empty();
  return std::make_shared<const Segment>(std::move(segment));
}

std::vector<Place> Segments::list() const {
  std::vector<Place> starts;
  if (!location_.files.status(directory())) return starts;
  for (const std::string& name : location_.files.list(directory())) {
    Place start = 0;
    std::from_chars(name.data(), name.data() + name.size(), start, 16);
    if (name == name_of(start)) starts.push_back(start);
  }
  std::ranges::sort(starts);
  return starts;
}

void Segments::forget_below(Place place) {
  const std::lock_guard guard(mutex_);
  by_end_.erase(by_end_.begin(), by_end_.upper_bound(place));
}

bool Segments::forget_removed(Place folded) {
  const std::lock_guard releasing(release_mutex_);
  std::unique_lock guard(mutex_);
  // One that is mapped later may be newer than the list.
  const std::size_t count = lent_.size();
  guard.unlock();
  const std::vector<Place> starts = list();

  // They are unmapped after the lock is let go.
  std::vector<std::shared_ptr<const Segment>> removed;
  guard.lock();
  for (Lent& lent : std::span(lent_).first(count)) {
    auto segment = lent.segment.lock();
    if (!segment || lent.copied || segment->end > folded) continue;
    // The first of a run that was condensed keeps its name, but loses its successor.
    const bool is_there =
        std::ranges::binary_search(starts, segment->start) &&
        (segment->start == starts.back() || std::ranges::binary_search(starts, segment->end));
    if (is_there) continue;
    lent.removed = true;
    const auto known = by_end_.find(segment->end);
    if (known != by_end_.end() && known->second == segment) by_end_.erase(known);
    removed.push_back(std::move(segment));
  }
  guard.unlock();
  return !removed.empty();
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
    const std::uint64_t bytes = segment->end - segment->start;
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

std::string Segments::path_of(Place start) const { return directory() + "/" + name_of(start); }

}  // namespace wakedb::detail
