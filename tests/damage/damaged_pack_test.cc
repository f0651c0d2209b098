#include <gtest/gtest.h>
#include <wakedb/admin.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <filesystem>
#include <iostream>

#include "handle.h"
#include "log/frame_reader.h"
#include "support/files.h"
#include "support/manual_clock.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// A database whose history is in one small pack, which has rows whole and as differences, a
/// stand-in, an erased change, changes that have yet to expire, and bookkeeping.
class DamagedPack : public ::testing::Test {
 protected:
  using Read = std::function<void(const Database&, std::string& seen)>;

  DamagedPack() {
    const Schema schema = Schema::parse(R"(include "wakedb.fbs";
      table A (stored: "kept", primary_key: "id") { id: int; count: int; text: string; }
      table B (stored: "brief", primary_key: "id", history: "1h") {
        id: int; count: int; text: string;
      })");
    ManualClock clock;
    const Database db = Database::create(path, schema, {.clock = &clock});
    int count = 0;
    const auto put = [&](const char* table, int id) {
      const RowBuffer row =
          row_from_json(schema.table(table), R"({"id":)" + std::to_string(id) + R"(,"count":)" +
                                                 std::to_string(++count) + R"(,"text":")" +
                                                 std::string(60, 't') + R"("})");
      db.write({}, [&](WriteTxn& txn) { txn.put(row.row()); });
    };
    for (const int id : {1, 2, 1, 2, 1}) put("kept", id);
    for (int i = 0; i < 2; ++i) put("brief", 1);
    clock.advance(2h);
    put("brief", 1);
    forget(db, "kept", {{2}}, {.actor = "dpo", .reason = "asked"});
    pack(db);
    EXPECT_EQ(db.stats().packs, 1U);
    location.database_id = detail::Handle::engine_of(db).location().database_id;
    db.close();
  }

  /// Each adds what it is shown to `seen`, as it goes.
  static std::vector<Read> every_read() {
    const auto log = [](const Database& db, std::string& seen) {
      for (LogReader reader = db.read_log(0); const auto next = reader.next(Wait::none());) {
        seen.append(next->record()).append(std::to_string(next->position().chain));
      }
    };
    const auto history = [](const Database& db, std::string& seen) {
      for (const RowVersion& version : db.history("kept", {1})) seen += to_json(version.change());
    };
    const auto past = [](const Database& db, std::string& seen) {
      const Snapshot then = db.snapshot_at(3);
      for (const Row& row : then.scan("kept")) seen += to_json(row);
    };
    const auto fingerprint = [](const Database& db, std::string& seen) {
      seen = digest(db, 0, db.revision()).text;
    };
    return {log, history, past, fingerprint};
  }

  /// Returns whether it ended early. A flip in the version looks like a later format.
  static bool is_refused(const std::function<void()>& action) {
    try {
      action();
      return false;
    } catch (const Error& error) {
      EXPECT_TRUE(error.code() == ErrorCode::damaged ||
                  error.code() == ErrorCode::unsupported_format)
          << error.what();
      return true;
    }
  }

  /// What each read was shown, and whether it was then refused.
  std::vector<std::pair<std::string, bool>> read_all() const {
    std::optional<Database> db;
    const bool opens = !is_refused([&] { db = Database::open(path, reading); });
    std::vector<std::pair<std::string, bool>> outcomes;
    for (const Read& read : every_read()) {
      std::string seen;
      const bool refused = !opens || is_refused([&] { read(*db, seen); });
      outcomes.emplace_back(std::move(seen), refused);
    }
    return outcomes;
  }

  /// The pack's frames up to any damage, as every reader gets them. This needs no handle.
  std::string frames_in_pack() const {
    std::string seen;
    is_refused([&] {
      detail::Segments log(location);
      for (detail::FrameReader frames(log, 0); frames.place() < log.containing(0)->end;) {
        const detail::Frame frame = frames.next(0);
        seen.append(frame.record).append(frame.bookkeeping);
        seen += std::to_string(frame.place) + ' ' + std::to_string(frame.header.record_hash);
      }
    });
    return seen;
  }

  bool is_reported() const {
    return is_refused([&] { verify_database(path, {.database = reading}); });
  }

  void expect_no_wrong_answer(const std::vector<std::pair<std::string, bool>>& right) const {
    const auto outcomes = read_all();
    for (std::size_t at = 0; at < right.size(); ++at) {
      const auto& [seen, refused] = outcomes[at];
      EXPECT_TRUE(refused ? right[at].first.starts_with(seen) : right[at].first == seen)
          << "read " << at;
    }
  }

  TempDirectory directory;
  std::string path = directory / "db";
  std::string pack_path = path + "/log/0000000000000000.log";
  detail::Location location{path, {}};
  Options reading = {.read_only = true, .max_table_bytes = 1 << 20, .max_snapshots = 8};
};

TEST_F(DamagedPack, EveryFlippedByteIsReportedAndNoneGivesAWrongAnswer) {
  const auto right = read_all();
  for (const auto& [seen, refused] : right) ASSERT_TRUE(!refused && !seen.empty());
  const std::string right_frames = frames_in_pack();
  const std::string content = read_file(pack_path);
  const auto file = detail::FileSystem::system().open(pack_path, detail::FileSystem::Access::write);
  // The quick form flips one bit of each byte, and the long form each bit in turn.
  const std::uint64_t first_bit = seed();
  for (std::size_t offset = 0; offset < content.size() && !HasFailure(); ++offset) {
    for (int round = rounds(1, 8); round > 0; --round) {
      const std::uint64_t bit = (first_bit + offset + static_cast<std::uint64_t>(round)) % 8;
      SCOPED_TRACE("byte " + std::to_string(offset) + ", bit " + std::to_string(bit));
      file->write_bytes(offset, std::string(1, static_cast<char>(content[offset] ^ (1 << bit))));
      EXPECT_TRUE(is_reported());
      EXPECT_TRUE(right_frames.starts_with(frames_in_pack()));
      if (offset % static_cast<std::size_t>(rounds(11, 1)) == 0) expect_no_wrong_answer(right);
    }
    file->write_bytes(offset, content.substr(offset, 1));
  }
  verify_database(path);
  std::cout << content.size() << " bytes in the pack\n";
}

TEST_F(DamagedPack, PackThatIsCutOrMissingIsReportedAndGivesNoWrongAnswer) {
  const auto right = read_all();
  const std::uint64_t bytes = std::filesystem::file_size(pack_path);
  for (const std::uint64_t left : {bytes - 1, bytes / 2, std::uint64_t{40}, std::uint64_t{0}}) {
    SCOPED_TRACE(left);
    std::filesystem::resize_file(pack_path, left);
    EXPECT_TRUE(is_reported());
    expect_no_wrong_answer(right);
  }
  std::filesystem::remove(pack_path);
  EXPECT_TRUE(is_reported());
  expect_no_wrong_answer(right);
}

}  // namespace
}  // namespace wakedb::testing
