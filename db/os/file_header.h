#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace wakedb::detail {

inline constexpr std::uint32_t format_version = 2;

enum class FileKind : std::uint32_t {
  identity = 1,
  control = 2,
  segment = 3,
  tables = 4,
  pack = 5,
  keys = 6
};

/// How every file of a database begins. The tables' file keeps it under a key instead.
struct FileHeader {
  static FileHeader make(FileKind kind, std::uint64_t database_id, std::uint64_t file_bytes,
                         std::uint32_t version = format_version);

  /// Reads the header from a file's whole content. Throws ErrorCode::unsupported_format for a newer
  /// version, and ErrorCode::damaged if it is not intact, of this kind and as long as it says.
  static FileHeader read(std::string_view content, FileKind kind, const std::string& path);
  /// The same, and the file must belong to this database.
  static FileHeader read(std::string_view content, FileKind kind, const std::string& path,
                         std::uint64_t database_id);

  std::array<char, 8> magic{};
  std::uint32_t version = 0;
  FileKind kind{};
  std::uint64_t database_id = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t checksum = 0;
};

// It is stored as it is, in every format.
static_assert(sizeof(FileHeader) == 40 && offsetof(FileHeader, magic) == 0 &&
              offsetof(FileHeader, version) == 8 && offsetof(FileHeader, kind) == 12 &&
              offsetof(FileHeader, database_id) == 16 && offsetof(FileHeader, file_bytes) == 24 &&
              offsetof(FileHeader, checksum) == 32);

}  // namespace wakedb::detail
