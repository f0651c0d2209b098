#include "os/file_header.h"

#include <fmt/format.h>
#include <wakedb/error.h>

#include <cstring>

#include "os/bytes.h"
#include "os/hash.h"

namespace wakedb::detail {
namespace {

constexpr std::array<char, 8> wakedb_magic = {'w', 'a', 'k', 'e', 'd', 'b', '\r', '\n'};

std::uint64_t checksum_of(const FileHeader& header) {
  return hash(bytes_of(header).substr(0, offsetof(FileHeader, checksum)));
}

std::string_view next_step_for(FileKind kind) {
  if (kind == FileKind::identity) return "open the latest backup instead";
  if (kind == FileKind::control) return "close every handle, and open the database again";
  return "run `wakedb rebuild` to repair it";
}

[[noreturn]] void refuse_header(FileKind kind, const std::string& path, std::string_view fault) {
  throw Error(ErrorCode::damaged,
              fmt::format("{} is damaged: {}; {}", path, fault, next_step_for(kind)));
}

}  // namespace

FileHeader FileHeader::make(FileKind kind, std::uint64_t database_id, std::uint64_t file_bytes,
                            std::uint32_t version) {
  FileHeader header{wakedb_magic, version, kind, database_id, file_bytes, 0};
  header.checksum = checksum_of(header);
  return header;
}

FileHeader FileHeader::read(std::string_view content, FileKind kind, const std::string& path) {
  FileHeader header;
  if (content.size() < sizeof header) refuse_header(kind, path, "it is too short to hold a header");
  std::memcpy(&header, content.data(), sizeof header);
  // Every version keeps this layout, so that damage is not mistaken for a newer format.
  if (header.magic != wakedb_magic || header.checksum != checksum_of(header)) {
    refuse_header(kind, path, "its header fails its checksum");
  }
  if (header.version > format_version) {
    throw Error(ErrorCode::unsupported_format,
                fmt::format("{} is in format {}, and this wakedb reads formats up to {}", path,
                            header.version, format_version));
  }
  if (header.kind != kind) refuse_header(kind, path, "it is another kind of file");
  if (header.file_bytes != content.size()) {
    refuse_header(kind, path,
                  fmt::format("it has {} bytes instead of {}", content.size(), header.file_bytes));
  }
  return header;
}

FileHeader FileHeader::read(std::string_view content, FileKind kind, const std::string& path,
                            std::uint64_t database_id) {
  const FileHeader header = read(content, kind, path);
  if (header.database_id != database_id)
    refuse_header(kind, path, "it belongs to another database");
  return header;
}

}  // namespace wakedb::detail
