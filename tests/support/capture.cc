#include "support/capture.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/files.h"

namespace wakedb::testing {
namespace {

/// Sends a stream to a new file for as long as it lives.
class Redirection {
 public:
  Redirection(std::FILE* stream, const std::string& path)
      : stream_(stream), original_(::dup(::fileno(stream))) {
    const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    point_at(file);
  }
  ~Redirection() { point_at(original_); }
  Redirection(const Redirection&) = delete;
  Redirection& operator=(const Redirection&) = delete;

 private:
  void point_at(int descriptor) const {
    std::fflush(stream_);
    ::dup2(descriptor, ::fileno(stream_));
    ::close(descriptor);
  }

  std::FILE* const stream_;
  const int original_;
};

}  // namespace

std::string captured(std::FILE* stream, const std::function<void()>& action) {
  const TempDirectory directory;
  {
    const Redirection redirection(stream, directory / "output");
    action();
  }
  return read_file(directory / "output");
}

}  // namespace wakedb::testing
