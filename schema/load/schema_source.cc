#include "load/schema_source.h"

#include <flatbuffers/util.h>
#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>
#include <system_error>

#include "load/nearest_name.h"
#include "load/schema_outline.h"

namespace wakedb::loading {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t file_bytes_limit = std::size_t{16} << 20;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string read_file(const std::string& path, const Place& asker, std::string_view what) {
  const auto refuse = [&] {
    asker.refuse(fmt::format("cannot read {}: {}", what, std::generic_category().message(errno)));
  };
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (!file) refuse();
  std::string bytes;
  std::array<char, 4096> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) refuse();
    bytes.append(block.data(), count);
    if (bytes.size() > file_bytes_limit) asker.refuse(fmt::format("{} is over 16 MiB", what));
  }
  return bytes;
}

std::string from_utf16(std::string_view bytes, const Place& place) {
  const std::size_t high_byte = bytes[0] == '\xfe' ? 0 : 1;
  const auto take_unit = [&] {
    if (bytes.size() < 2) place.refuse("the UTF-16 text is cut short");
    const auto unit = static_cast<std::uint32_t>(static_cast<std::uint8_t>(bytes[high_byte]) << 8 |
                                                 static_cast<std::uint8_t>(bytes[1 - high_byte]));
    bytes.remove_prefix(2);
    return unit;
  };
  take_unit();
  std::string text;
  while (!bytes.empty()) {
    std::uint32_t point = take_unit();
    if (point >= 0xd800 && point < 0xe000) {
      const std::uint32_t low = take_unit();
      if (point >= 0xdc00 || low < 0xdc00 || low >= 0xe000) place.refuse("invalid UTF-16 text");
      point = 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
    }
    flatbuffers::ToUTF8(point, &text);
  }
  return text;
}

std::string decode(std::string_view bytes, const Place& place) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  const bool utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  std::string text = utf16 ? from_utf16(bytes, place) : std::string(bytes);
  if (text.find('\0') != std::string::npos) {
    place.refuse("it holds a NUL byte, so it is not a schema's text; save it as UTF-8");
  }
  return text;
}

// Includes are resolved here, since FlatBuffers' parser would look in the working directory.
class SourceReader {
 public:
  /// With no directories, it reads no files.
  explicit SourceReader(std::vector<std::string> directories)
      : directories_(std::move(directories)) {}

  Source read(std::string_view bytes, const std::string& name) && {
    if (!directories_.empty()) is_first_visit(name);
    source_.text = add(bytes, name);
    if (source_.files.size() > 1) {
      source_.text = "include \"wakedb.fbs\";\n";
      for (const SourceFile& file : source_.files) source_.text += "\nnamespace;\n" + file.body;
    }
    return std::move(source_);
  }

 private:
  // Returns the file's whole text.
  std::string add(std::string_view bytes, const std::string& name) {
    std::string text = decode(bytes, {name});
    const std::vector<Token> tokens = outline(text);
    std::string body;
    std::size_t copied = 0;
    for (std::size_t i = 0; i < tokens.size(); i += 3) {
      const std::string_view keyword = tokens[i].text;
      if (keyword != "include" && keyword != "native_include") break;
      const Place place = tokens[i].place_in(name);
      if (i + 2 >= tokens.size() || !tokens[i + 1].text.starts_with('"') ||
          tokens[i + 2].text != ";") {
        place.refuse("an include is written as: include \"file.fbs\";");
      }
      const std::string_view target = tokens[i + 1].text.substr(1, tokens[i + 1].text.size() - 2);
      if (keyword == "include") include(target, name, place);
      for (std::size_t cut = i; cut < i + 3; ++cut) {
        const auto start = static_cast<std::size_t>(tokens[cut].text.data() - text.data());
        body.append(text, copied, start - copied);
        copied = start + tokens[cut].text.size();
      }
    }
    source_.files.push_back({name, body.append(text, copied)});
    return text;
  }

  void include(std::string_view target, const std::string& includer, const Place& place) {
    if (fs::path(target).filename() == "wakedb.fbs") return;
    if (directories_.empty()) {
      place.refuse(fmt::format("cannot include {}: text may include only \"wakedb.fbs\"",
                               quoted_name(target)));
    }
    std::error_code ignored;
    std::string path = fs::path(includer).parent_path() / target;
    for (const std::string& directory : directories_) {
      if (!fs::exists(path, ignored)) path = fs::path(directory) / target;
    }
    if (!fs::exists(path, ignored)) {
      place.refuse(fmt::format("cannot find {}; name the directory that it lies under with -I",
                               quoted_name(target)));
    }
    if (is_first_visit(path)) add(read_file(path, place, quoted_name(target)), path);
  }

  bool is_first_visit(const std::string& path) {
    std::error_code error;
    const fs::path canonical = fs::canonical(path, error);
    return visited_.insert(error ? path : canonical.string()).second;
  }

  std::vector<std::string> directories_;
  std::set<std::string> visited_;
  Source source_;
};

}  // namespace

Source read_source(const std::string& path, std::vector<std::string> include_directories) {
  include_directories.push_back(fs::path(path).parent_path());
  return SourceReader(std::move(include_directories))
      .read(read_file(path, {path}, "the schema"), path);
}

Source source_from_text(std::string_view text, std::string_view file_name) {
  return SourceReader({}).read(text, std::string(file_name));
}

}  // namespace wakedb::loading
