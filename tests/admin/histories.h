#pragma once

#include <wakedb/admin.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "db/fixture.h"

namespace wakedb::testing {

/// Commits random puts and deletes, with long keys and rows, bookkeeping and migrations.
void write_history(const Database& db, int transactions, std::mt19937_64& random);

/// Every row with its revisions, by every table and index.
std::string contents(const Reader& reader);
/// The records after the floor.
std::vector<std::string> records(const Database& db);

/// The content of a database's files, by path, leaving out those that opening rewrites.
std::map<std::string, std::string> files_of(const std::string& path);
std::vector<std::string> segments_of(const std::string& path);
void flip(const std::string& file, std::uint64_t offset, unsigned bits = 1);

struct FramePlace {
  std::string file;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  /// Of its record, or else of the next.
  Revision revision = 0;
  bool has_record = false;
};
/// Every frame of a log that was never trimmed.
std::vector<FramePlace> frames_of(const std::string& path);
FramePlace frame_of(const std::string& path, Revision revision);

/// A record of changes, taken apart so that a test can alter it.
struct Forgery {
  struct Change {
    std::uint16_t table = 0;
    std::string before;
    std::string after;
    Revision created = 0;
    Revision previous_revision = 0;
    std::uint32_t previous_ordinal = 0;
  };

  explicit Forgery(const std::string& bytes);
  std::string bytes() const;

  Revision revision = 0;
  std::int64_t time = 0;
  std::uint64_t previous_chain = 0;
  Revision schema_revision = 0;
  std::optional<std::uint64_t> index;
  std::vector<Change> changes;
  std::uint32_t version = 1;
};

class AdminTest : public DatabaseTest {
 protected:
  AdminTest();

  std::mt19937_64 random;
  std::string target = directory / "target";
  std::string tables = path + "/tables.mdb";
};

}  // namespace wakedb::testing
