#include <fmt/format.h>
#include <wakedb/version.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <system_error>

#include "header.h"
#include "load/schema_data.h"

namespace {

namespace fs = std::filesystem;

constexpr const char* usage = R"(Usage: wakedb-generate SCHEMA HEADER [-I DIR]... [--depfile FILE]

Checks a wakedb schema and writes its typed C++ header. A header that is up to
date is left untouched. In CMake, call wakedb_add_schema(TARGET SCHEMA) instead.

  -I DIR          Also look for included files in this directory
  --depfile FILE  Also list the files that were read, as a rule for Make or Ninja
  --version       Print the version

Example:
  wakedb-generate tasks.fbs generated/tasks.wakedb.h
)";

void write_if_changed(const fs::path& path, const std::string& text) {
  if (fs::is_regular_file(path)) {
    std::ostringstream present;
    present << std::ifstream(path, std::ios::binary).rdbuf();
    if (present.str() == text) return;
  }
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
}

std::string in_make_syntax(const std::string& path) {
  std::string escaped;
  for (const char c : fs::absolute(path).string()) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

struct Request {
  /// The schema and the header.
  std::vector<std::string> paths;
  std::vector<std::string> include_directories;
  const char* depfile = nullptr;
};

std::optional<Request> request_in(const std::vector<std::string>& arguments) {
  Request request;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const bool has_value = word + 1 != arguments.end();
    if (*word == "--depfile" && has_value) {
      request.depfile = (++word)->c_str();
    } else if (*word == "-I" && has_value) {
      request.include_directories.push_back(*++word);
    } else if (word->starts_with('-')) {
      return std::nullopt;
    } else {
      request.paths.push_back(*word);
    }
  }
  return request.paths.size() == 2 ? std::optional(request) : std::nullopt;
}

void write_outputs(const Request& request) {
  const std::string& header = request.paths[1];
  const char* depfile = request.depfile;
  const auto schema = wakedb::Schema::load(request.paths[0], request.include_directories);
  std::string rule = in_make_syntax(header) + ":";
  for (const std::string& file : wakedb::detail::data_of(schema)->files) {
    for (const char* output : {header.c_str(), depfile}) {
      if (output != nullptr && fs::exists(output) && fs::equivalent(file, output)) {
        throw std::runtime_error(fmt::format("{} is part of the schema; write elsewhere", output));
      }
    }
    rule += " " + in_make_syntax(file);
  }
  write_if_changed(header, wakedb::generator::header_text(schema));
  if (depfile != nullptr) write_if_changed(depfile, rule + "\n");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && (arguments[0] == "--help" || arguments[0] == "-h")) {
    std::fputs(usage, stdout);
    return 0;
  }
  if (arguments.size() == 1 && arguments[0] == "--version") {
    std::puts("wakedb-generate " WAKEDB_VERSION);
    return 0;
  }
  const std::optional<Request> request = request_in(arguments);
  if (!request) {
    std::fputs(usage, stderr);
    return 2;
  }
  write_outputs(*request);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "wakedb-generate: %s\n", error.what());
  return 1;
}
