#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

// A block is compressed and checksummed bytes. Each file of an archive is one, and a backup's
// stream is a series of them.
namespace wakedb::detail::archiving {

/// `seed` must be given again to open it, so that a block in the wrong place does not pass.
std::string seal_block(std::string_view content, std::uint64_t seed);
/// Empty if it is damaged. Throws ErrorCode::unsupported_format if a later release wrote it.
std::optional<std::string> open_block(std::string_view block, std::uint64_t seed);
/// Reads the next block of a stream and opens it.
std::optional<std::string> read_block(std::istream& in, std::uint64_t seed);

// The content of a block is numbers and byte strings, each aligned to 8 bytes.

void put_number(std::string& content, std::uint64_t number);
void put_bytes(std::string& content, std::string_view bytes);

/// It views the content, and throws ErrorCode::damaged if asked for more than there is.
class Fields {
 public:
  explicit Fields(std::string_view content) : rest_(content) {}

  bool done() const { return rest_.empty(); }
  std::uint64_t number();
  std::string_view bytes();

 private:
  std::string_view take(std::uint64_t count);

  std::string_view rest_;
};

}  // namespace wakedb::detail::archiving
