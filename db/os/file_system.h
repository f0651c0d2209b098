#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::detail {

/// Who may use a new file. When root creates one it takes `owner`, so that an operator's command
/// leaves nothing behind that the database's own user cannot open.
struct Permissions {
  struct Owner {
    unsigned user = 0;
    unsigned group = 0;
  };
  unsigned mode = 0600;
  std::optional<Owner> owner = {};
};

struct FileStatus {
  std::uint64_t size = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool is_directory = false;
  Permissions permissions;
  /// How much of `size` takes no space on the disk.
  std::uint64_t hole_bytes = 0;
};

/// A file system's size, and how much of it this user can still take. By default, as good as
/// endless.
struct DiskSpace {
  std::uint64_t total_bytes = std::uint64_t{1} << 60;
  std::uint64_t free_bytes = std::uint64_t{1} << 60;
};

/// A file's bytes in memory. It stays valid after the file is closed or removed.
using Mapping = std::shared_ptr<char>;

/// An open file. Failures throw ErrorCode::io or no_space.
class File {
 public:
  virtual ~File() = default;

  /// Writes the parts one after another. If it throws, any of the bytes may have been written.
  virtual void write(std::uint64_t offset, std::span<const std::string_view> parts) = 0;
  /// Makes the content and size durable, but not the name.
  virtual void sync() = 0;
  /// Sets these bytes on their way to the disk, and promises nothing.
  virtual void start_sync(std::uint64_t /*offset*/, std::uint64_t /*bytes*/) {}
  /// Lengthens it to `bytes` with blocks that read as zeros, without writing those. False if the
  /// file system cannot do that.
  virtual bool allocate(std::uint64_t bytes) = 0;
  virtual std::uint64_t size() const = 0;
  /// A copy of the first `bytes` of the file, or of all if it is shorter.
  virtual std::string read_start(std::size_t bytes) const = 0;
  /// The same bytes, shared with other processes, and writable if the file is. Touching one past
  /// the end of the file raises SIGBUS: see MappingWatch.
  virtual Mapping map(std::size_t bytes) const = 0;

  void write_bytes(std::uint64_t offset, std::string_view bytes) { write(offset, {&bytes, 1}); }
  void write_zeros(std::uint64_t offset, std::uint64_t bytes);
};

/// The seam through which all log I/O passes, so that tests can fail a call or lose power.
/// Any thread may call it. Failures throw ErrorCode::io or no_space.
class FileSystem {
 public:
  enum class Access { read, write };

  virtual ~FileSystem() = default;

  /// Null if there is no such file.
  virtual std::unique_ptr<File> open(const std::string& path, Access access) = 0;
  /// Opens for writing, first creating an empty file if there is none.
  virtual std::unique_ptr<File> create(const std::string& path, const Permissions& permissions) = 0;
  /// Never replaces `to`.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  /// The same, but `to` may exist. After any crash it is the old file or the new one.
  virtual void replace(const std::string& from, const std::string& to) = 0;
  /// Gives each of two directories the other's name. After any crash both have moved, or neither.
  virtual void exchange(const std::string& one, const std::string& other) = 0;
  /// Removes a file or an empty directory, if it is there.
  virtual void remove(const std::string& path) = 0;
  /// Does nothing if it is there.
  virtual void create_directory(const std::string& path, const Permissions& permissions) = 0;
  /// Makes the names in a directory durable.
  virtual void sync_directory(const std::string& path) = 0;
  virtual std::vector<std::string> list(const std::string& directory) = 0;
  virtual std::optional<FileStatus> status(const std::string& path) = 0;
  /// Whether the path is known to lead to no file, or to another than this. It is cheap enough to
  /// ask at each commit.
  virtual bool has_left(const std::string& path, std::uint64_t inode) {
    return status(path).value_or(FileStatus()).inode != inode;
  }
  /// False if the file is there and this process may not write it.
  virtual bool may_write(const std::string& path) = 0;

  // These manage disk space, and change no data. Their defaults are those of an endless disk.

  virtual DiskSpace space(const std::string& /*path*/) { return {}; }
  /// Makes `path` a file that takes up `bytes` of the disk, without writing them. False if there is
  /// no room, and then it keeps its size.
  virtual bool set_aside(const std::string& /*path*/, std::uint64_t /*bytes*/,
                         const Permissions& /*permissions*/) {
    return true;
  }
  /// Puts a copy in the place of a read-only mapping, which then no longer holds its file. Other
  /// threads may be reading it meanwhile.
  virtual void move_to_memory(const Mapping& /*mapping*/, std::size_t /*bytes*/) {}

  static FileSystem& system();
};

/// A path that still means the same after a change of working directory.
std::string absolute_path(const std::string& path);

}  // namespace wakedb::detail
