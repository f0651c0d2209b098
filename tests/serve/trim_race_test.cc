#include <wakedb/json.h>

#include <atomic>

#include "os/platform.h"
#include "serve/routes.h"
#include "serve/serve_fixture.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

/// A trim through revision 30 of 40 comes just as a request first touches the log's files.
class TrimRace : public ServeTest {
 protected:
  TrimRace() {
    for (int revision = 1; revision <= 40; ++revision) {
      set_token(std::string(20'000, 'x') + std::to_string(revision));
    }
    writer.fold();
    files.before_read = [this](const std::string& path) {
      if (path.ends_with(".log") && armed.exchange(false)) writer.trim(30);
    };
  }

  void set_token(const std::string& token, std::optional<std::uint64_t> index = {}) const {
    writer.write({.type = "AddTask", .index = index}, [&](WriteTxn& txn) {
      const RowBuffer row = row_from_json(txn.schema().table("tasks"),
                                          R"({"project":"web","id":1,"token":")" + token + "\"}");
      txn.put(row.row());
    });
  }

  serve::Response raced(const std::string& target) {
    site.database =
        Database::open(database, {.read_only = true, .clock = detail::platform_with(files)});
    armed = true;
    serve::Response response = serve::answer(site, own_request(target));
    EXPECT_FALSE(armed) << "the trim never came";
    return response;
  }

  void expect_all_that_is_left(const std::string& target) {
    const serve::Response response = raced(target);
    ASSERT_EQ(response.status, 200) << response.body;
    EXPECT_EQ(member(response.body, "floor"), "30");
    EXPECT_EQ(elements(member(response.body, "transactions")).size(), 10U);
  }

  Database writer = Database::open(database, {.segment_bytes = 64 << 10});
  HookedFiles files;
  std::atomic<bool> armed = false;
  serve::Site site{.database = writer, .max_streams = 1};
};

TEST_F(TrimRace, TheLogStartsFromTheNewFloor) { expect_all_that_is_left("/v1/log"); }

TEST_F(TrimRace, TheLogInReverseEndsAtTheNewFloor) { expect_all_that_is_left("/v1/log?reverse"); }

TEST_F(TrimRace, AHistoryStartsFromTheNewFloor) {
  expect_all_that_is_left("/v1/tables/tasks/history?key=web&key=1");
}

TEST_F(TrimRace, AStartThatWasAskedForIsRefused) {
  const serve::Response response = raced("/v1/log?after=5");
  EXPECT_EQ(response.status, 410);
  EXPECT_EQ(member(response.body, "floor"), "30");
}

TEST_F(TrimRace, AnIndexThatSurvivesIsFound) {
  // From here on the Index is the caller's, so finding one takes a search from the floor.
  set_token("last", 100);
  const serve::Response response = raced("/v1/event/stream?namespace=web&index=100");
  ASSERT_EQ(response.status, 200) << response.body;
  EXPECT_EQ(response.stream(), "{}\n");
  EXPECT_EQ(member(response.stream().value(), "Revision"), "41");
}

}  // namespace
}  // namespace wakedb::testing
