#include "fuzz/chunked_input.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <string>
#include <utility>

#include "fuzz/target.h"

namespace wakedb::fuzz {
namespace {

std::string path_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

}  // namespace

ChunkedInput::ChunkedInput(std::string_view bytes, std::size_t chunk_bytes) : unsent_(bytes) {
  if (chunk_bytes == as_file) {
    writing_end_ = ::memfd_create("input", 0);
    text_.emplace(path_of(writing_end_), program::TextInput::Options{});
    send(bytes.size());
    return;
  }
  std::array<int, 2> ends{};
  require(::pipe(ends.data()) == 0);
  writing_end_ = ends[1];
  const auto feed = [this, chunk_bytes](bool will_wait) {
    if (will_wait) send(chunk_bytes);
  };
  text_.emplace(path_of(ends[0]), program::TextInput::Options{.before_read = feed});
  ::close(ends[0]);
}

ChunkedInput::~ChunkedInput() {
  if (writing_end_ >= 0) ::close(writing_end_);
}

void ChunkedInput::send(std::size_t count) {
  count = std::min(count, unsent_.size());
  require(::write(writing_end_, unsent_.data(), count) == static_cast<ssize_t>(count));
  unsent_.remove_prefix(count);
  if (unsent_.empty()) ::close(std::exchange(writing_end_, -1));
}

std::size_t chunk_bytes_for(std::string_view bytes) {
  return 1 + bytes.size() / 256 + std::hash<std::string_view>()(bytes) % 7;
}

}  // namespace wakedb::fuzz
