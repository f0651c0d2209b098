#include "log/taken_segments.h"

namespace wakedb::detail {

bool is_in_place(const Directory& directory) {
  const Location& location = directory.location();
  return !location.files.has_left(location / names::identity, directory.device_and_inode().second);
}

bool was_taken(const Directory& directory, const Segment& segment) {
  return directory.location().files.has_left(segment.path, segment.inode) &&
         segment.end > directory.control().checkpoint;
}

void put_back_unfolded(const Directory& directory, Segments& segments) {
  if (!is_in_place(directory)) return;
  const Location& location = directory.location();
  FileSystem& files = location.files;
  files.create_directory(segments.directory(), location.permissions);
  const std::string unfinished = segments.directory() + "/segment.unfinished";
  for (Place place = directory.control().checkpoint; place <= directory.control().written;) {
    const auto segment = segments.containing(place);
    place = segment->end;
    // A rotation leaves an empty file. Any other may be a copy that a later handle has appended to.
    const bool is_there = files.status(segment->path).value_or(FileStatus()).size > 0;
    if (is_there || !was_taken(directory, *segment)) continue;
    files.remove(unfinished);
    const auto file = files.create(unfinished, location.permissions);
    file->write_bytes(0, segment->bytes(segment->start, segment->end));
    file->sync();
    files.replace(unfinished, segment->path);
    files.sync_directory(segments.directory());
    files.sync_directory(location.path);
  }
}

}  // namespace wakedb::detail
