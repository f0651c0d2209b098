// LMDB writes past the FileSystem seam. A program that links this has its own versions of the C
// library's calls that LMDB writes with, which show a SimulatedDisk what happens to a tables' file.

#include <dlfcn.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <unistd.h>

#include "crash/simulated_disk.h"

namespace wakedb::testing {
namespace {

template <typename Function>
Function* next_definition(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool is_watched() { return SimulatedDisk::watching.load() != nullptr; }

ssize_t watched_write(int file, const iovec* parts, int count, off_t offset,
                      const std::function<ssize_t()>& call) {
  return SimulatedDisk::watching.load()->write_tables(
      file, {parts, static_cast<std::size_t>(count)}, offset, call);
}

}  // namespace

// Each of these takes the place of the C library's function that its label names.

ssize_t watched_pwrite(int file, const void* data, size_t bytes, off_t offset) __asm__("pwrite");
ssize_t watched_pwrite(int file, const void* data, size_t bytes, off_t offset) {
  static auto* const real = next_definition<decltype(watched_pwrite)>("pwrite");
  const auto call = [&] { return real(file, data, bytes, offset); };
  const iovec part{const_cast<void*>(data), bytes};
  return is_watched() ? watched_write(file, &part, 1, offset, call) : call();
}

ssize_t watched_pwritev(int file, const iovec* parts, int count, off_t offset) __asm__("pwritev");
ssize_t watched_pwritev(int file, const iovec* parts, int count, off_t offset) {
  static auto* const real = next_definition<decltype(watched_pwritev)>("pwritev");
  const auto call = [&] { return real(file, parts, count, offset); };
  return is_watched() ? watched_write(file, parts, count, offset, call) : call();
}

ssize_t watched_writev(int file, const iovec* parts, int count) __asm__("writev");
ssize_t watched_writev(int file, const iovec* parts, int count) {
  static auto* const real = next_definition<decltype(watched_writev)>("writev");
  const auto call = [&] { return real(file, parts, count); };
  return is_watched() ? watched_write(file, parts, count, ::lseek(file, 0, SEEK_CUR), call)
                      : call();
}

int watched_fdatasync(int file) __asm__("fdatasync");
int watched_fdatasync(int file) {
  static auto* const real = next_definition<decltype(watched_fdatasync)>("fdatasync");
  if (is_watched()) SimulatedDisk::watching.load()->sync_tables(file);
  return real(file);
}

int watched_fsync(int file) __asm__("fsync");
int watched_fsync(int file) {
  static auto* const real = next_definition<decltype(watched_fsync)>("fsync");
  if (is_watched()) SimulatedDisk::watching.load()->sync_tables(file);
  return real(file);
}

int watched_ftruncate(int file, off_t bytes) __asm__("ftruncate");
int watched_ftruncate(int file, off_t bytes) {
  static auto* const real = next_definition<decltype(watched_ftruncate)>("ftruncate");
  const int result = real(file, bytes);
  if (result == 0 && is_watched()) SimulatedDisk::watching.load()->resize_tables(file, bytes);
  return result;
}

}  // namespace wakedb::testing
