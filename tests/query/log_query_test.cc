#include <algorithm>

#include "query/fixture.h"
#include "support/errors.h"

namespace wakedb::testing {
namespace {

using Revisions = std::vector<Revision>;

Revisions revisions_in(LogQuery query) {
  Revisions revisions;
  while (const auto entry = query.next()) revisions.push_back(entry->transaction.revision());
  return revisions;
}

class Filters : public DevicesTest {
 protected:
  Revisions printed(const Words& words) const {
    Revisions revisions;
    for (const std::string& line : lines_of(output(words))) {
      revisions.push_back(std::stoull(line.substr(line.find(':') + 1)));
    }
    return revisions;
  }
};

TEST_F(Filters, AnyRangeOfAHistoryAgreesWithWhatWasWrittenFromEitherEnd) {
  // A busy row, a quiet one, and one that begins late. Each is deleted now and then.
  std::vector<Revisions> changes(3);
  Revisions all;
  while (db.revision() < 1500) {
    const Revision last = db.revision();
    const int id = below(20) == 0 ? 1 : last > 700 && below(2) == 0 ? 2 : 0;
    const Revision revision =
        below(200) == 0 ? remove("ana", id) : set("ana", id, fmt::format(R"("big":{})", last));
    if (revision == last) continue;
    changes[static_cast<std::size_t>(id)].push_back(all.emplace_back(revision));
    if (revision == 900) pack(db);
  }
  for (int round = rounds(24, 600); round > 0; --round) {
    const auto after = below(2) == 0 ? 0 : random() % 1500;
    const auto to = below(2) == 0 ? 1500 : random() % 1500;
    const LogFilter filter{.after = after, .to = to, .reverse = below(3) == 0};
    const auto within = [&](Revisions some) {
      std::erase_if(some, [&](Revision revision) { return revision <= after || revision > to; });
      if (filter.reverse) std::ranges::reverse(some);
      return some;
    };
    const int id = round % 3;
    EXPECT_EQ(revisions_in({db, devices, {"eu", id}, filter}),
              within(changes[static_cast<std::size_t>(id)]));
    EXPECT_EQ(revisions_in({db, filter}), within(all));
  }
}

TEST_F(Filters, ATimeoutEndsASearchAmongWhatIsLeftOutAndAPollDoesNot) {
  for (int version = 1; version <= 201; ++version) {
    set(version == 101 ? "ana" : "bo", 1, fmt::format(R"("big":{})", version));
  }
  for (const bool of_one_row : {false, true}) {
    for (const bool reverse : {false, true}) {
      const LogFilter filter{.actors = {"ana"}, .reverse = reverse};
      const auto open_query = [&] {
        return of_one_row ? LogQuery(db, devices, {"eu", 1}, filter) : LogQuery(db, filter);
      };
      constexpr Duration instant(1);
      LogQuery hurried = open_query();
      EXPECT_FALSE(hurried.next(instant));
      EXPECT_FALSE(hurried.finished());
      Revisions found;
      for (int calls = 0; calls < 202 && !hurried.finished(); ++calls) {
        if (const auto entry = hurried.next(instant))
          found.push_back(entry->transaction.revision());
      }
      EXPECT_TRUE(hurried.finished());
      EXPECT_EQ(found, Revisions{101});
      EXPECT_EQ(open_query().next(Wait::none()).value().transaction.revision(), 101U);
    }
  }
}

TEST_F(Filters, PagesInAnyOrderMakeUpTheWholeScanNowAndInThePast) {
  // What each index gave when each revision was the present.
  std::vector<std::vector<Words>> seen(1);
  const auto scan_of = [&](const Snapshot& state, std::size_t way) {
    Scan scan = way >= 4 ? state.scan("devices")
                         : state.scan_index("devices", way < 2 ? "by_tag" : "by_version");
    return way % 2 == 0 ? std::move(scan) : std::move(scan).reverse();
  };
  while (db.revision() < 60) {
    below(6) == 0
        ? remove("ana", below(12))
        : set("ana", below(12),
              fmt::format(R"("version":{},"tags":["{}","{}"])", below(3), below(5), below(5)));
    const Snapshot now = db.snapshot();
    seen.resize(now.revision() + 1);
    seen.back().assign(6, {});
    for (std::size_t way = 0; way < 6; ++way) {
      for (const Row& row : scan_of(now, way)) seen.back()[way].push_back(to_json(row));
    }
  }
  for (Revision revision = 1; revision <= 60; ++revision) {
    const Snapshot then = db.snapshot_at(revision);
    const std::size_t way = revision % 6;
    Words paged;
    for (Scan page = scan_of(then, way); paged.size() < 20;) {
      const Scan::iterator first = page.begin();
      if (first == page.end()) break;
      paged.push_back(to_json(*first));
      page = scan_of(then, way).after(page.bookmark());
    }
    EXPECT_EQ(paged, seen[revision][way]) << revision;
  }
}

TEST_F(Filters, LogAndHistoryTakeTheSameOnes) {
  set("ana", 1, R"("limits":{"cpu":1})");
  set("bo", 1, R"("limits":{"cpu":1,"memory":2})");
  set("bo", 1, R"("limits":{"cpu":2,"memory":2})");
  set("ana", 1, R"("version":2)");
  for (const Words& start : {Words{"log"}, {"history", "devices", "eu", "1"}}) {
    const auto with = [&](Words words) {
      words.insert(words.begin(), start.begin(), start.end());
      return words;
    };
    EXPECT_EQ(printed(with({"--field", "limits.cpu"})), (Revisions{1, 3}));
    EXPECT_EQ(printed(with({"--field", "version"})), Revisions{4});
    EXPECT_EQ(printed(with({"--field", "limits", "--actor", "bo", "--reverse", "--limit", "1"})),
              Revisions{3});
    EXPECT_EQ(printed(with({"--after", "1", "--to", "3"})), (Revisions{2, 3}));
    EXPECT_EQ(printed(with({"--type", "Other"})), Revisions{});
    EXPECT_TRUE(failed_with(attempt(with({"--field", "verison"})), 1, {"verison", "version"}));
  }
}

TEST_F(Filters, AFieldOfOneMemberOfAUnionIsNotThatOfAnother) {
  set("ana", 1, R"("uplink_type":"Cable","uplink":{"port":1})");
  set("ana", 1, R"("uplink":{"port":2})");
  EXPECT_EQ(printed({"log", "--after", "1", "--field", "uplink.port"}), Revisions{2});
  EXPECT_EQ(printed({"log", "--after", "1", "--field", "uplink.ssid"}), Revisions{});
}

TEST_F(Filters, AConsumerOfTheLogResumesAndPassesWhatItsFilterLeavesOut) {
  for (const int id : {1, 2, 3}) set("ana", id, "");
  const Words ship = {"log", "--consumer", "audit", "--actor", "ana", "--after", "0"};
  EXPECT_EQ(printed({"log", "--consumer", "audit", "--limit", "2"}), (Revisions{1, 2}));
  EXPECT_TRUE(throws(ErrorCode::conflict, {"audit"}, [&] { db.trim(3); }));
  set("bo", 4, "");
  EXPECT_EQ(printed(ship), Revisions{3});
  EXPECT_EQ(db.snapshot().consumer_position("audit").value().revision, 4U);
  EXPECT_EQ(printed({"log", "--consumer", "audit", "--reposition", "--after", "3"}), Revisions{4});

  output({"events", "--consumer", "feed"});
  EXPECT_TRUE(failed_with(attempt({"log", "--consumer", "feed"}), 1, {"reads events"}));
  EXPECT_TRUE(failed_with(attempt({"events", "--consumer", "audit"}), 1, {"reader of the log"}));
}

TEST_F(Filters, RunsOfAConsumerThatAppendToOneCsvFileGiveItOneHeader) {
  const auto append_to = [&](const std::string& file) {
    Words words = {"sh", "-c", R"(exec "$@" >> "$0")", file};
    for (const std::string& word : command({"log", "--consumer", "audit", "--csv"})) {
      words.push_back(word);
    }
    EXPECT_EQ(Process(words).wait().exit_code, 0);
    return read_file(file);
  };
  set("ana", 1, "");
  append_to(directory / "audit.csv");
  set("ana", 2, "");
  EXPECT_EQ(append_to(directory / "audit.csv"), output({"log", "--csv"}));
  set("ana", 3, "");
  EXPECT_EQ(append_to(directory / "new.csv"), output({"log", "--csv", "--after", "2"}));
}

TEST_F(Filters, ALineThatNobodyReadIsPrintedAgain) {
  set("ana", 1, "");
  Process follower(command({"log", "--consumer", "audit", "--follow"}));
  ASSERT_TRUE(follower.read_line());
  output({"wait", "audit", "--timeout", "100"});
  set("ana", 2, "");
  follower.close_output();
  EXPECT_EQ(follower.wait().exit_code, 0);
  EXPECT_EQ(printed({"log", "--consumer", "audit"}), Revisions{2});
}

}  // namespace
}  // namespace wakedb::testing
