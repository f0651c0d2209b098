#include "crash/system_faults.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <string_view>
#include <vector>

namespace wakedb::testing {
namespace {

std::atomic<bool> armed = false;
std::mutex mutex;
Fault planned;
std::uint64_t calls = 0;
const char* first_struck = nullptr;

enum class Verdict { proceed, fail, cut_short };

/// Counts a call. If it is to fail, this sets errno.
Verdict judge(const char* name, bool writes) {
  if (!armed) return Verdict::proceed;
  const std::lock_guard guard(mutex);
  if (!planned.only.empty() && planned.only != name) return Verdict::proceed;
  using enum Fault::Kind;
  if (planned.kind == stutter) {
    first_struck = name;
    errno = EINTR;
    return ++calls % 3 == 0 ? Verdict::fail : Verdict::cut_short;
  }

  const std::uint64_t number = calls++;
  if (number < planned.after) return Verdict::proceed;
  if (number == planned.after) {
    first_struck = name;
    if (planned.kind == short_write && writes) return Verdict::cut_short;
  } else if (!planned.persistent) {
    const bool ends_short_write = planned.kind == short_write && number == planned.after + 1 &&
                                  writes && first_struck == name;
    if (!ends_short_write) return Verdict::proceed;
  }
  errno = planned.kind == io_error ? EIO : ENOSPC;
  return Verdict::fail;
}

template <typename Result, typename... Arguments>
Result call_real(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

template <typename Result, typename... Arguments>
Result call_or_fail(const char* name, Result failure, Arguments... arguments) {
  if (judge(name, false) == Verdict::fail) return failure;
  return call_real<Result>(name, arguments...);
}

template <typename... Offset>
ssize_t gathered_write(const char* name, int file, const iovec* parts, int count,
                       Offset... offset) {
  const Verdict verdict = judge(name, true);
  if (verdict == Verdict::fail) return -1;
  if (verdict == Verdict::proceed) return call_real<ssize_t>(name, file, parts, count, offset...);
  std::vector<iovec> shorter(parts, parts + count);
  std::size_t bytes = 0;
  for (const iovec& part : shorter) bytes += part.iov_len;
  std::size_t left = (bytes + 1) / 2;
  for (iovec& part : shorter) {
    part.iov_len = std::min(part.iov_len, left);
    left -= part.iov_len;
  }
  return call_real<ssize_t>(name, file, shorter.data(), count, offset...);
}

}  // namespace

SystemFaults::SystemFaults(const Fault& fault) {
  const std::lock_guard guard(mutex);
  planned = fault;
  calls = 0;
  first_struck = nullptr;
  armed = true;
}

SystemFaults::~SystemFaults() { armed = false; }

std::string SystemFaults::struck() const {
  const std::lock_guard guard(mutex);
  return first_struck != nullptr ? first_struck : "";
}

// Each of these takes the place of the C library's function that its label names.

ssize_t faulty_pwritev(int file, const iovec* parts, int count, off_t offset) __asm__("pwritev");
ssize_t faulty_pwritev(int file, const iovec* parts, int count, off_t offset) {
  return gathered_write("pwritev", file, parts, count, offset);
}

ssize_t faulty_writev(int file, const iovec* parts, int count) __asm__("writev");
ssize_t faulty_writev(int file, const iovec* parts, int count) {
  return gathered_write("writev", file, parts, count);
}

ssize_t faulty_pwrite(int file, const void* data, size_t bytes, off_t offset) __asm__("pwrite");
ssize_t faulty_pwrite(int file, const void* data, size_t bytes, off_t offset) {
  const Verdict verdict = judge("pwrite", true);
  if (verdict == Verdict::fail) return -1;
  return call_real<ssize_t>("pwrite", file, data, verdict == Verdict::proceed ? bytes : bytes / 2,
                            offset);
}

ssize_t faulty_pread(int file, void* data, size_t bytes, off_t offset) __asm__("pread");
ssize_t faulty_pread(int file, void* data, size_t bytes, off_t offset) {
  return call_or_fail("pread", ssize_t{-1}, file, data, bytes, offset);
}

int faulty_fdatasync(int file) __asm__("fdatasync");
int faulty_fdatasync(int file) { return call_or_fail("fdatasync", -1, file); }

int faulty_fsync(int file) __asm__("fsync");
int faulty_fsync(int file) { return call_or_fail("fsync", -1, file); }

int faulty_ftruncate(int file, off_t bytes) __asm__("ftruncate");
int faulty_ftruncate(int file, off_t bytes) { return call_or_fail("ftruncate", -1, file, bytes); }

int faulty_fallocate(int file, int mode, off_t offset, off_t bytes) __asm__("fallocate");
int faulty_fallocate(int file, int mode, off_t offset, off_t bytes) {
  return call_or_fail("fallocate", -1, file, mode, offset, bytes);
}

int faulty_open(const char* path, int flags, mode_t mode) __asm__("open");
int faulty_open(const char* path, int flags, mode_t mode) {
  return call_or_fail("open", -1, path, flags, mode);
}

DIR* faulty_opendir(const char* path) __asm__("opendir");
DIR* faulty_opendir(const char* path) { return call_or_fail<DIR*>("opendir", nullptr, path); }

int faulty_mkdir(const char* path, mode_t mode) __asm__("mkdir");
int faulty_mkdir(const char* path, mode_t mode) { return call_or_fail("mkdir", -1, path, mode); }

int faulty_remove(const char* path) __asm__("remove");
int faulty_remove(const char* path) { return call_or_fail("remove", -1, path); }

int faulty_rename(int from_directory, const char* from, int to_directory, const char* to,
                  unsigned flags) __asm__("renameat2");
int faulty_rename(int from_directory, const char* from, int to_directory, const char* to,
                  unsigned flags) {
  return call_or_fail("renameat2", -1, from_directory, from, to_directory, to, flags);
}

void* faulty_mmap(void* address, size_t bytes, int protection, int flags, int file,
                  off_t offset) __asm__("mmap");
void* faulty_mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (file >= 0 && judge("mmap", false) == Verdict::fail) return MAP_FAILED;
  return call_real<void*>("mmap", address, bytes, protection, flags, file, offset);
}

}  // namespace wakedb::testing
