#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <wakedb/detail/spool.h>
#include <wakedb/error.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace wakedb::detail {
namespace {

constexpr std::size_t write_block_bytes = std::size_t{256} << 10;
constexpr std::size_t read_block_bytes = std::size_t{32} << 10;

int open_nameless(const std::string& directory) {
  const int nameless = ::open(directory.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (nameless >= 0) return nameless;
  // Not every file system can do that. This name is gone before anything is written.
  std::string path = directory + "/temporary-XXXXXX";
  const int named = ::mkostemp(path.data(), O_CLOEXEC);
  if (named >= 0 && ::unlink(path.c_str()) != 0) {
    ::close(named);
    return -1;
  }
  return named;
}

}  // namespace

Spool::Spool(std::string directory)
    : directory_(std::move(directory)), descriptor_(open_nameless(directory_)) {
  if (descriptor_ < 0) fail();
}

Spool::~Spool() { ::close(descriptor_); }

void Spool::append(std::string_view record) {
  append_sortable(pending_, record.size());
  pending_ += record;
  if (pending_.size() < write_block_bytes) return;
  flush();
  // Left alone, the kernel writes hundreds of megabytes at once, and every commit waits behind
  // them. This only starts the writing, so it may fail without harm.
  ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void Spool::flush() {
  for (std::string_view rest = pending_; !rest.empty();) {
    const ssize_t count = ::write(descriptor_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
  written_ += pending_.size();
  pending_.clear();
}

void Spool::fail() const {
  const int error = errno;
  throw Error(error == ENOSPC || error == EDQUOT ? ErrorCode::no_space : ErrorCode::io,
              fmt::format("cannot use a temporary file in {}: {}", directory_,
                          std::generic_category().message(error)));
}

Spool::Cursor::Cursor(Spool& spool, Offset begin, Offset end)
    : spool_(&spool), offset_(begin), end_(end) {
  spool.flush();
}

std::optional<std::string_view> Spool::Cursor::next() {
  if (offset_ == end_) return std::nullopt;
  std::string_view size = take(number_bytes);
  return take(take_last_number(size));
}

std::string_view Spool::Cursor::take(std::size_t bytes) {
  if (buffer_.size() - used_ < bytes) {
    buffer_.resize(std::min<Offset>(std::max(bytes, read_block_bytes), end_ - offset_));
    used_ = 0;
    for (std::size_t filled = 0; filled < buffer_.size();) {
      const ssize_t count = ::pread(spool_->descriptor_, buffer_.data() + filled,
                                    buffer_.size() - filled, static_cast<off_t>(offset_ + filled));
      if (count == 0) errno = EIO;
      if (count <= 0 && errno != EINTR) spool_->fail();
      if (count > 0) filled += static_cast<std::size_t>(count);
    }
  }
  offset_ += bytes;
  return std::string_view(buffer_).substr(std::exchange(used_, used_ + bytes), bytes);
}

void append_sortable(std::string& record, std::uint64_t number) {
  for (std::size_t byte = number_bytes; byte-- > 0;) {
    record += static_cast<char>(number >> (8 * byte));
  }
}

std::uint64_t take_last_number(std::string_view& record) {
  std::uint64_t number = 0;
  for (const char byte : record.substr(record.size() - number_bytes)) {
    number = number << 8U | static_cast<std::uint8_t>(byte);
  }
  record.remove_suffix(number_bytes);
  return number;
}

}  // namespace wakedb::detail
