// Log records. The first line says what the rest is: "first" for the record that creates a replica,
// "next" for one to append to the sample database, or else the bytes of segments.

#include <wakedb/admin.h>
#include <wakedb/replica.h>

#include <filesystem>

#include "fuzz/row_checks.h"
#include "fuzz/sample_database.h"
#include "fuzz/segment_checks.h"
#include "fuzz/target.h"
#include "os/bytes.h"

namespace wakedb::fuzz {
namespace {

template <typename Action>
bool accepts_record(const Action& action) {
  return accepts({ErrorCode::invalid_argument, ErrorCode::limit_exceeded, ErrorCode::conflict,
                  ErrorCode::already_exists, ErrorCode::other_history, ErrorCode::unique_violation,
                  ErrorCode::schema_mismatch, ErrorCode::unsupported_format},
                 action);
}

void check_appended(const Database& database, Position before, std::string_view record) {
  const std::optional<Transaction> logged = database.read_log(before).next(Wait::none());
  require(logged && logged->record() == record && database.revision() == before.revision + 1);
  require(!accepts({ErrorCode::already_exists}, [&] { append_record(database, record); }));

  const Snapshot past = database.snapshot_at(before.revision);
  const Snapshot present = database.snapshot();
  const auto same = [](const std::optional<Row>& left, const std::optional<Row>& right) {
    return left && right ? equal(*left, *right) : !left && !right;
  };
  require(present.time() == logged->time());
  require(past.time() <= present.time() || !database.stats().clock_stretches.empty());
  for (const Change& change : logged->changes()) {
    check_row(change.row());
    require(!same(change.before(), change.after()));
    require(same(past.get(change.table(), change.row()), change.before()));
    require(same(present.get(change.table(), change.row()), change.after()));
    require(!database.history(change.table(), change.row()).empty());
  }
  database.fold();
  require(verify_database(database.path()).revision == logged->revision());
}

// A history's first hash is random, so "CHAIN..." stands for the hash of the last record.
bool try_next(std::string record) {
  static std::optional<SampleDatabase> sample;
  const Database database = *(sample ? *sample : sample.emplace());
  const Position before = database.snapshot().position();
  if (const std::size_t at = record.find("CHAIN..."); at != std::string::npos) {
    record.replace(at, sizeof before.chain, detail::bytes_of(before.chain));
  }
  if (!accepts_record([&] { append_record(database, record).wait(); })) {
    require(database.snapshot().position() == before);
    return false;
  }
  check_appended(database, before, record);
  database.close();
  sample.reset();
  return true;
}

bool try_first(std::string_view record) {
  const testing::TempDirectory directory;
  const std::string path = directory / "replica";
  if (!accepts_record([&] { create_from_record(path, record).close(); })) {
    require(!std::filesystem::exists(path));
    return false;
  }
  require(verify_database(path).revision == 0);
  require_same(first_record(Database::open(path)), record);
  return true;
}

}  // namespace

bool try_input(std::string_view input) {
  const std::string_view kind = take_until(input, '\n');
  if (kind == "first") return try_first(input);
  if (kind == "next") return try_next(std::string(input));
  return try_segments(input);
}

}  // namespace wakedb::fuzz
