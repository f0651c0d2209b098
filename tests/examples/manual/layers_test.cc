// Holds the library's includes to the table of layers in docs/architecture.md.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "support/files.h"

namespace wakedb::testing {
namespace {

/// The folder whose code stands behind each public header.
const std::map<std::string, std::vector<std::string>> headers_by_layer = {
    {"schema/load/",
     {"error", "limits", "owned_text", "schema", "version", "detail/evolution",
      "detail/quantities"}},
    {"schema/row/",
     {"generated", "json_string", "row", "typed", "detail/field_paths", "detail/in_quotes",
      "detail/key_arguments", "detail/key_codec", "detail/moment"}},
    {"schema/json/", {"json"}},
    {"db/os/",
     {"background_error", "clock", "options", "position", "stats", "detail/external_sort",
      "detail/spool", "detail/threads"}},
    {"db/txn/",
     {"change", "scan", "snapshot", "write_txn", "detail/ignored_tables", "detail/log_reader_name",
      "detail/own_writes"}},
    {"db/history/", {"history", "log", "retention", "detail/revision_range"}},
    {"db/migrate/", {"migration"}},
    {"db/", {"database", "log_query", "detail/open_write", "detail/services"}},
    {"db/verify/", {"admin"}},
    {"db/copy/", {"failover", "replica", "detail/erasure"}},
    {"db/archive/", {"archive"}},
    {"db/revert/", {"revert"}},
    {"cdc/events/", {"consumer", "event", "forget", "relay_wait", "subscription"}},
    {"cdc/reconcile/", {"reconciler", "wakedb"}}};

/// The text between the first `start` and the `end` that follows it. Empty if there is none.
std::string text_within(const std::string& line, std::string_view start, char end) {
  if (!line.starts_with(start)) return {};
  return line.substr(start.size(), line.find(end, start.size()) - start.size());
}

/// `path` is from the top of the tree, or begins with "wakedb/" or has that after "include/".
std::string layer_of(const std::string& path) {
  const std::size_t public_name = path.find("wakedb/");
  if (public_name == std::string::npos) return path.substr(0, path.rfind('/') + 1);
  const std::string name = text_within(path.substr(public_name), "wakedb/", '.');
  for (const auto& [layer, names] : headers_by_layer) {
    if (std::ranges::count(names, name) > 0) return layer;
  }
  return "no layer, as " + name + ".h is missing from this test's list";
}

TEST(Layers, IncludesPointDownTheTable) {
  const std::filesystem::path top = WAKEDB_SOURCES;
  std::vector<std::string> layers;
  for (const std::string& line : read_lines(top / "docs/architecture.md")) {
    if (line.starts_with("| `")) layers.push_back(text_within(line, "| `", '`'));
  }
  int checked = 0;
  for (const std::string folder : {"schema", "db", "cdc"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(top / folder)) {
      const std::string path = file.path().lexically_relative(top);
      if (!path.ends_with(".h") && !path.ends_with(".cc")) continue;
      if (path.starts_with("cdc/autoscale/") || path.starts_with("cdc/firewall/")) continue;
      const auto own = std::ranges::find(layers, layer_of(path));
      ASSERT_NE(own, layers.end()) << path << " is in " << layer_of(path);
      for (const std::string& line : read_lines(file.path())) {
        std::string included = folder + "/" + text_within(line, "#include \"", '"');
        if (line.starts_with("#include <wakedb/")) {
          included = text_within(line, "#include <", '>');
        } else if (!std::filesystem::is_regular_file(top / included)) {
          continue;
        }
        ++checked;
        EXPECT_NE(std::find(own, layers.end(), layer_of(included)), layers.end())
            << path << " includes " << included << ", which is in " << layer_of(included);
      }
    }
  }
  EXPECT_GT(checked, 500);
}

}  // namespace
}  // namespace wakedb::testing
