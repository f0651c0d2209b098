#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::loading {

struct SourceFile {
  std::string name;
  std::string body;  ///< UTF-8, with the includes cut out and every line in its place.
};

/// A schema's files, each once, and each after those that it includes.
struct Source {
  std::vector<SourceFile> files;
  std::string text;  ///< All of them as one, which includes only "wakedb.fbs".
};

/// These throw ErrorCode::invalid_schema.
Source read_source(const std::string& path, std::vector<std::string> include_directories);
Source source_from_text(std::string_view text, std::string_view file_name);

}  // namespace wakedb::loading
