#include "support/stored_bytes.h"

#include <zstd.h>

#include <filesystem>
#include <memory>

#include "support/files.h"

namespace wakedb::testing {
namespace {

bool is_in_compressed_part(std::string_view content, std::string_view text) {
  constexpr std::string_view magic = "\x28\xb5\x2f\xfd";
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                        ZSTD_freeDCtx);
  // In a pack, a frame may have the last one that needed no dictionary as its own.
  std::string dictionary;
  for (std::size_t at = 0; (at = content.find(magic, at)) != std::string_view::npos; ++at) {
    const char* frame = content.data() + at;
    const std::size_t stored = ZSTD_findFrameCompressedSize(frame, content.size() - at);
    const std::uint64_t size = ZSTD_getFrameContentSize(frame, content.size() - at);
    if (ZSTD_isError(stored) != 0 || size > (std::uint64_t{1} << 30U)) continue;
    std::string inflated(size, '\0');
    if (ZSTD_isError(ZSTD_decompress(inflated.data(), size, frame, stored)) == 0) {
      dictionary = inflated;
    } else {
      ZSTD_decompress_usingDict(context.get(), inflated.data(), size, frame, stored,
                                dictionary.data(), dictionary.size());
    }
    if (inflated.find(text) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

bool is_stored_anywhere(const std::string& path, std::string_view text) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(path)) {
    // Closing any descriptor of LMDB's lock file would drop this process's locks on it.
    if (!file.is_regular_file() || file.path().string().ends_with("-lock")) continue;
    const std::string content = read_file(file.path());
    if (content.find(text) != std::string::npos || is_in_compressed_part(content, text))
      return true;
  }
  return false;
}

std::uint64_t bytes_under(const std::string& path) {
  std::uint64_t bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(path)) {
    if (file.is_regular_file()) bytes += file.file_size();
  }
  return bytes;
}

}  // namespace wakedb::testing
