// Natural code must not dangle. These mean most under AddressSanitizer.

#include <sstream>

#include "db/fixture.h"
#include "history/record_finder.h"

namespace wakedb::testing {
namespace {

// A frame that outlived one of these could be unmapped while it is read, which no sanitizer sees.
template <typename Keeper>
constexpr bool gives_a_frame = requires { std::declval<Keeper>().frame().record; } ||
                               requires { std::declval<Keeper>().next(0); };
static_assert(gives_a_frame<const detail::FoundRecord&> && !gives_a_frame<detail::FoundRecord>);
static_assert(gives_a_frame<detail::FrameReader&> && !gives_a_frame<detail::FrameReader>);

using Ownership = DatabaseTest;

/// Too long to lie within a std::string.
std::string long_text(char letter) { return std::string(40, letter); }

TEST_F(Ownership, OptionsKeepTextThatWasATemporary) {
  const TxnInfo info{.type = long_text('t'), .actor = long_text('a'), .reason = long_text('r')};
  const MigrationOptions migration{.actor = long_text('m'), .reason = long_text('w')};
  const TrimOptions trim{.actor = long_text('x')};
  const std::vector<std::string> overwriting(8, long_text('?'));

  db.write(info, [](WriteTxn& txn) { txn.put(things::counters, {.name = "n"}); });
  db.migrate(things_with("value: long;", "value: long (secret);"), migration);
  LogReader log = db.read_log(0);
  const Transaction written = log.next().value();
  const Transaction migrated = log.next().value();
  EXPECT_EQ(written.type(), long_text('t'));
  EXPECT_EQ(written.actor(), long_text('a'));
  EXPECT_EQ(written.reason(), long_text('r'));
  EXPECT_EQ(migrated.actor(), long_text('m'));
  EXPECT_EQ(migrated.reason(), long_text('w'));
  db.trim(1, trim);
  EXPECT_EQ(db.stats().last_trim->actor, long_text('x'));
}

TEST(OwnedText, ServesWhereverAStringViewDid) {
  static constexpr TxnInfo constant{.type = "Edit", .actor = "ana"};
  static_assert(constant.actor == "ana" && constant.type.name.size() == 4);

  static_assert(std::convertible_to<const OwnedText&, std::string_view>);
  static_assert(!std::convertible_to<decltype(true ? "system" : constant.actor), std::string_view>);

  std::string text = long_text('a');
  const std::string_view view = text;
  TxnInfo info{.actor = view, .reason = {text.data(), 3}};
  const TxnInfo copy = info;
  text = long_text('b');
  info.actor = text.c_str();
  info.reason = info.reason.substr(1);
  const TxnInfo moved = std::move(info);
  EXPECT_EQ(std::string(copy.actor), long_text('a'));
  EXPECT_EQ(copy.reason, "aaa");
  EXPECT_EQ(moved.actor, long_text('b'));
  EXPECT_EQ(moved.reason, "aa");
  EXPECT_TRUE(std::string_view(text) == moved.actor && moved.actor == text &&
              copy.actor != moved.actor);
  EXPECT_EQ((std::ostringstream() << copy.reason).str(), "aaa");
}

TEST_F(Ownership, KeysKeepTheirParts) {
  put({.project = long_text('p'), .id = 7});
  const std::vector<Value> parts = {long_text('p'), 7};
  const KeyRef key{long_text('p'), 7};
  const std::vector<std::string> overwriting(8, long_text('?'));
  const Snapshot snapshot = db.snapshot();
  EXPECT_TRUE(snapshot.get("tasks", parts));
  EXPECT_TRUE(snapshot.get("tasks", key));
}

TEST_F(Ownership, ChangesOutliveAllThatTheyCameFrom) {
  put({.project = "web", .id = 7, .owner = "ana"});
  std::vector<Change> changes;
  for (const Change& change : db.read_log(0).next()->changes()) changes.push_back(change);
  for (const Change& change : db.diff(0, 1)) changes.push_back(change);
  changes.push_back(db.history(things::tasks, "web", 7).at(0).change());
  db = Database::open(directory / "another", things::schema());

  ASSERT_EQ(changes.size(), 3U);
  for (const Change& change : changes) EXPECT_EQ(change.after(things::tasks)->owner(), "ana");
}

}  // namespace
}  // namespace wakedb::testing
