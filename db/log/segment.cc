#include "log/segment.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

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
    throw Error(
        ErrorCode::damaged,
        fmt::format("the log is damaged: no file in {} holds place {:x}", directory(), place));
  }
  const std::lock_guard guard(mutex_);
  if (by_end_.size() >= max_mapped) by_end_.erase(by_end_.begin());
  return by_end_.try_emplace(segment->end, segment).first->second;
}

std::shared_ptr<const Segment> Segments::find(Place place) const {
  if (auto next_in_line = map(place)) return next_in_line;
  const std::vector<Place> starts = list();
  const auto after = std::ranges::upper_bound(starts, place);
  auto segment = after == starts.begin() ? nullptr : map(*std::prev(after));
  return segment && segment->contains(place) ? segment : nullptr;
}

std::shared_ptr<const Segment> Segments::map(Place start) const {
  std::string path = path_of(start);
  const auto file = location_.files.open(path, FileSystem::Access::read);
  if (!file) return nullptr;
  const std::uint64_t bytes = file->size();
  Mapping content = bytes > 0 ? file->map(bytes) : nullptr;
  FileHeader::read({content.get(), bytes}, FileKind::segment, path, location_.database_id);
  return std::make_shared<const Segment>(
      Segment{std::move(path), location_.database_id, start, start + bytes, std::move(content)});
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

std::unique_ptr<File> Segments::open(const Segment& segment, FileSystem::Access access) const {
  auto file = location_.files.open(segment.path, access);
  if (!file) throw Error(ErrorCode::damaged, fmt::format("{} is missing", segment.path));
  return file;
}

std::string Segments::path_of(Place start) const { return directory() + "/" + name_of(start); }

}  // namespace wakedb::detail
