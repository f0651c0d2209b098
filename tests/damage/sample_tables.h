#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "store/checkpoint.h"
#include "support/files.h"

namespace wakedb::testing {

struct ModelEntry {
  bool is(const detail::Entry& entry) const {
    return entry.data == data && entry.modified == modified;
  }

  std::string data;
  Revision modified = 0;
};
using TablesModel = std::map<std::string, ModelEntry, std::less<>>;

/// One commit: a space to clear, and then keys to put or erase.
struct Batch {
  void write(const detail::Checkpoint& tables) const;
  void apply(TablesModel& model) const;
  bool changes(const std::string& key) const;

  std::optional<detail::Space> cleared;
  std::map<std::string, std::optional<ModelEntry>> entries;
};

/// A piece of the file that has one meaning.
struct Field {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

/// A tables' file with every kind of page and of entry, and what it should hold. Its tree has three
/// levels or more, and its free pages are earlier copies of those in use.
class SampleTables {
 public:
  explicit SampleTables(std::mt19937_64& random);

  detail::Checkpoint open() const;
  /// Puts back the undamaged file. Nobody may have it open.
  void restore() const;

  std::string random_key();
  Batch random_batch(const TablesModel& present, int changes);

  TempDirectory directory;
  Options options{.max_table_bytes = 64 << 20};
  detail::Location location{directory.path(), options};
  std::string path = directory / "tables.mdb";

  TablesModel model;
  std::string content;
  std::uint64_t page_bytes = 0;
  /// For each kind of page, the fields of those pages: headers, offsets, keys and values.
  std::map<std::string, std::vector<Field>> fields;

 private:
  ModelEntry random_entry(const std::string& key);
  void find_fields();
  void add_fields(const std::string& kind, const detail::Page& page, bool is_leaf);

  std::mt19937_64& random_;
  Revision revision_ = 0;
};

}  // namespace wakedb::testing
