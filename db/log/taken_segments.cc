#include "log/taken_segments.h"

namespace wakedb::detail {

bool is_in_place(const Directory& directory) {
  const Location& location = directory.location();
  return !location.files.has_left(location / names::identity, directory.device_and_inode().second);
}

bool was_taken(const Directory& directory, const Segment& segment) {
  // In this order, since the checkpoint passes a segment before that is removed.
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
    const std::string_view content = segment->bytes(segment->start, segment->end);
    // A whole copy in its place may have been appended to by a handle that opened later.
    const bool is_there = files.status(segment->path).value_or(FileStatus()).size == content.size();
    if (is_there || !was_taken(directory, *segment)) continue;
    files.remove(unfinished);
    const auto file = files.create(unfinished, location.permissions);
    file->write_bytes(0, content);
    file->sync();
    files.replace(unfinished, segment->path);
    files.sync_directory(segments.directory());
    files.sync_directory(location.path);
  }
}

}  // namespace wakedb::detail
