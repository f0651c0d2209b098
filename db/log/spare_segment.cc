#include "log/spare_segment.h"

#include "os/attempt.h"

namespace wakedb::detail {
namespace {

/// The size of the spare at `path`, or 0 if there is none fit for use.
std::uint64_t usable_bytes(const Location& location, const std::string& path) {
  const auto file = location.files.open(path, FileSystem::Access::read);
  const std::uint64_t bytes = file ? file->size() : 0;
  if (bytes == 0) return 0;
  // An interrupted copy of the directory, say, may have left one that is cut short.
  const Mapping content = file->map(bytes);
  const bool whole = attempt([&] {
    FileHeader::read({content.get(), bytes}, FileKind::segment, path, location.database_id);
  });
  return whole ? bytes : 0;
}

}  // namespace

SpareSegment::SpareSegment(Directory& directory, Segments& segments)
    : directory_(directory),
      segments_(segments),
      lock_(directory.locks(), Lock::spare, "the making of the next file of the log"),
      path_(segments.directory() + "/spare") {}

void SpareSegment::prepare(std::uint64_t bytes) {
  const auto held = lock_.acquire(directory_.no_wait());
  prepare_locked(bytes);
}

void SpareSegment::install(Place start, std::uint64_t least_bytes, std::uint64_t bytes) {
  FileSystem& files = directory_.location().files;
  const auto held = lock_.acquire(directory_.lock_wait());
  if (usable_bytes(directory_.location(), path_) < least_bytes) prepare_locked(bytes);
  // A roll that was cut short may have left a segment here. Without a seal it holds no frames.
  files.remove(segments_.path_of(start));
  files.rename(path_, segments_.path_of(start));
  // Otherwise a power cut could keep the seal and drop the name that it leads to.
  files.sync_directory(segments_.directory());
}

bool SpareSegment::discard() {
  FileSystem& files = directory_.location().files;
  const auto held = lock_.acquire(directory_.lock_wait());
  const bool was_there = files.status(path_).has_value();
  files.remove(path_);
  // A process that was killed may have left this.
  files.remove(path_ + ".unfinished");
  return was_there;
}

void SpareSegment::prepare_locked(std::uint64_t bytes) {
  const Location& location = directory_.location();
  if (usable_bytes(location, path_) >= bytes) return;
  const std::string unfinished = path_ + ".unfinished";
  location.files.remove(path_);
  write_blank_segment(location, unfinished, bytes, blanking_);
  location.files.rename(unfinished, path_);
}

}  // namespace wakedb::detail
