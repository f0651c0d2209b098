#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <wakedb/reconciler.h>

#include <array>
#include <csignal>

#include "cli/cli_fixture.h"
#include "program/descriptor.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// Revisions 1 to 3 each add a task.
class Consumers : public CliTest {
 protected:
  Consumers() {
    output({"apply", "-"},
           transaction(put_task(1)) + transaction(put_task(2)) + transaction(put_task(3)));
  }

  void add_task(int id) const { output({"apply", "-"}, transaction(put_task(id))); }

  static Words audit(const Words& more = {}) {
    Words words{"events", "--consumer", "audit"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::size_t frames(const Words& words) const { return lines_of(output(words)).size(); }
};

TEST_F(Consumers, EventsResumeWhereTheNameLeftOff) {
  EXPECT_EQ(output(audit({"--to", "2"})), output({"events", "--to", "2"}));
  EXPECT_TRUE(output({"consumers"}).starts_with(R"({"name":"audit","revision":2,"lag":1,)"));
  EXPECT_EQ(output(audit()), output({"events", "--after", "2"}));
  EXPECT_EQ(output(audit()), "");
}

TEST_F(Consumers, AfterPlacesOnlyANewName) {
  EXPECT_EQ(output(audit({"--after", "now"})), "");
  add_task(4);
  add_task(5);
  EXPECT_EQ(output(audit({"--after", "now"})), output({"events", "--after", "3"}));
  EXPECT_EQ(output(audit({"--after", "1"})), "");
  EXPECT_TRUE(failed_with(attempt(audit({"--after", "soon"})), 2, {"--after"}));
}

TEST_F(Consumers, AServiceRestartsThoughItsFirstStartHasBeenTrimmed) {
  EXPECT_EQ(frames(audit({"--after", "2001-01-01T00:00:00Z"})), 3U);
  output({"trim", "--through", "3"});
  for (const char* start : {"2001-01-01T00:00:00Z", "1"}) {
    output({"apply", "-"}, transaction(put_task(4, R"(,"owner":")" + std::string(start) + '"')));
    EXPECT_EQ(frames(audit({"--after", start})), 1U) << start;
  }
}

TEST_F(Consumers, RepositionMovesANameToWhereANewOneWouldStart) {
  output(audit());
  EXPECT_EQ(frames(audit({"--reposition", "--after", "1"})), 2U);
  EXPECT_EQ(frames(audit({"--reposition"})), 3U);
  EXPECT_EQ(output(audit({"--reposition", "--snapshot"})), output({"events", "--snapshot"}));
  add_task(4);
  EXPECT_EQ(output(audit({"--reposition", "--after", "now"})), "");
  EXPECT_EQ(output(audit()), "");
  EXPECT_TRUE(failed_with(attempt({"events", "--reposition"}), 2, {"--consumer"}));
}

TEST_F(Consumers, ASnapshotIsTakenOnlyByANewName) {
  EXPECT_EQ(output(audit({"--snapshot"})), output({"events", "--snapshot"}));
  add_task(4);
  EXPECT_EQ(output(audit({"--snapshot"})), output({"events", "--after", "3"}));
}

TEST_F(Consumers, AFrameThatCouldNotBeWrittenComesAgain) {
  EXPECT_TRUE(failed_with(attempt(audit(), {}, {.output_path = "/dev/full"}), 1, {"output"}));
  EXPECT_EQ(frames(audit()), 3U);
}

TEST_F(Consumers, AFileGetsEachMatchingFrameOnceHoweverManyShareASync) {
  std::string transactions;
  for (int id = 4; id <= 9000; ++id) {
    transactions += transaction(put_task(id, id % 7 == 0 ? "" : R"(,"owner":"ana")"));
  }
  output({"apply", "-", "--buffered"}, transactions);
  const std::string file = directory / "frames";
  std::string written;
  for (const char* to : {"5000", "now", "now"}) {
    write_file(file, "");
    output(audit({"--topic", "Task:ana", "--to", to}), {}, {.output_path = file});
    written += read_file(file);
    if (std::string_view(to) == "5000") {
      EXPECT_TRUE(contains(output({"consumers"}), R"("revision":5000,)"));
    }
  }
  EXPECT_GT(lines_of(written).size(), 7000U);
  EXPECT_TRUE(written == output({"events", "--topic", "Task:ana"}));
}

TEST_F(Consumers, ATerminalsFramesCountOnceTheyAreShown) {
  EXPECT_TRUE(contains(output(audit(), {}, {.terminal = true}), "web/3"));
  EXPECT_EQ(output(audit()), "");
}

/// The consumer writes to a channel, from whose other end the test reads as it pleases.
class ConsumerChannel : public Consumers {
 protected:
  enum class Kind { pipe, unix_socket, tcp };

  void start(Kind kind, const Words& more = {}) {
    const std::array<int, 2> ends = make_ends(kind);
    reader.reset(ends[0]);
    const program::Descriptor writer(ends[1]);
    ::fcntl(writer.get(), F_SETFD, 0);
    Words words = command(audit(more));
    words.insert(words.begin(), {"bash", "-c", R"(exec "$@" >&"$0")", std::to_string(ends[1])});
    consumer.emplace(words);
  }

  bool has_unread() const {
    pollfd input{reader.get(), POLLIN, 0};
    return ::poll(&input, 1, 120'000) == 1;
  }
  /// One read, which takes all that is there if `most` allows.
  std::string take(std::size_t most = 65536) const {
    std::string bytes(most, '\0');
    const ssize_t count = has_unread() ? ::read(reader.get(), bytes.data(), most) : 0;
    return bytes.substr(0, count < 0 ? 0 : static_cast<std::size_t>(count));
  }
  /// The reader dies with bytes waiting for it.
  void abandon() {
    EXPECT_TRUE(has_unread());
    reader.reset();
    EXPECT_EQ(consumer->wait().exit_code, 0);
  }

  program::Descriptor reader;
  std::optional<Process> consumer;

 private:
  static std::array<int, 2> make_ends(Kind kind) {
    std::array<int, 2> ends{-1, -1};
    if (kind == Kind::pipe) {
      EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    } else if (kind == Kind::unix_socket) {
      EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
    } else {
      const program::Descriptor listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      sockaddr_in place{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
      auto* address = reinterpret_cast<sockaddr*>(&place);
      socklen_t size = sizeof place;
      ends[1] = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
      EXPECT_TRUE(::bind(listener.get(), address, size) == 0 && ::listen(listener.get(), 1) == 0 &&
                  ::getsockname(listener.get(), address, &size) == 0 &&
                  ::connect(ends[1], address, size) == 0);
      ends[0] = ::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC);
    }
    return ends;
  }
};

TEST_F(ConsumerChannel, WhatADeadReaderLeftUnreadComesAgain) {
  for (const Kind kind : {Kind::pipe, Kind::unix_socket}) {
    for (const Words& words : {Words{"--reposition"}, Words{"--reposition", "--follow"}}) {
      start(kind, words);
      EXPECT_EQ(take(), output({"events", "--to", "1"}));
      EXPECT_EQ(take(10).size(), 10U);
      abandon();
      EXPECT_EQ(output(audit()), output({"events", "--after", "1"}));
    }
  }
}

TEST_F(ConsumerChannel, ASnapshotThatWasNotReadBeginsAgain) {
  start(Kind::pipe, {"--snapshot"});
  abandon();
  EXPECT_EQ(output(audit()), output({"events", "--snapshot"}));
}

TEST_F(ConsumerChannel, ASignalLeavesTheUnreadFrameToComeAgain) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    start(Kind::pipe, {"--reposition", "--follow"});
    take();
    output({"wait", "audit", "--revision", "1", "--timeout", "120"});
    EXPECT_TRUE(has_unread());
    consumer->signal(signal);
    EXPECT_EQ(consumer->wait().exit_code, signal == SIGTERM ? 0 : 128 + signal);
    EXPECT_EQ(output(audit()), output({"events", "--after", "1"}));
  }
}

TEST_F(ConsumerChannel, AReaderThatTakesEverythingGetsNothingTwice) {
  // One frame is larger than a pipe.
  const std::string owner = R"(,"owner":")" + std::string(3000, 'x') + '"';
  std::string ops = put_task(4, owner);
  for (int id = 5; id < 20; ++id) ops += "," + put_task(id, owner);
  output({"apply", "-"}, transaction(ops));
  const std::string all = output({"events"});
  for (const Kind kind : {Kind::pipe, Kind::unix_socket, Kind::tcp}) {
    start(kind, {"--reposition"});
    std::string taken;
    for (std::string more = take(); !more.empty(); more = take()) {
      taken += more;
      if (taken.size() >= all.size()) break;
    }
    reader.reset();
    EXPECT_TRUE(taken == all);
    EXPECT_EQ(consumer->wait().exit_code, 0);
    EXPECT_EQ(output(audit()), "");
  }
}

TEST_F(Consumers, ASecondInstanceIsRefusedOrStandsBy) {
  Process active(command(audit({"--follow"})));
  for (int frame = 0; frame < 3; ++frame) ASSERT_TRUE(active.read_line());
  output({"wait", "audit", "--timeout", "60"});
  EXPECT_TRUE(contains(output({"consumers"}), R"("active":true)"));
  EXPECT_TRUE(failed_with(attempt(audit()), 1, {"audit", "active"}));
  EXPECT_TRUE(failed_with(attempt({"consumers", "--drop", "audit"}), 1, {"audit", "active"}));

  Process standby(command(audit({"--follow"})));
  active.signal(SIGKILL);
  EXPECT_EQ(active.wait().out, "");
  add_task(4);
  EXPECT_TRUE(contains(standby.read_line().value(), R"("Revision":4)"));
  standby.signal(SIGTERM);
  EXPECT_EQ(standby.wait().exit_code, 0);
  EXPECT_EQ(output(audit()), "");
}

TEST_F(Consumers, WaitSaysWhyItGaveUp) {
  output(audit({"--to", "2"}));
  EXPECT_EQ(output({"wait", "audit", "--revision", "2"}), output({"consumers"}));
  EXPECT_EQ(output({"wait", "audit", "--revision", "2"}, {}, {.terminal = true}), "");
  EXPECT_TRUE(failed_with(attempt({"wait", "audit", "--timeout", "10ms"}), 1, {"timed out"}));
  EXPECT_TRUE(failed_with(attempt({"wait", "audit", "--timeout", "0.01"}), 1,
                          {"timed out", "stopped at revision 2"}));
  EXPECT_TRUE(failed_with(attempt({"wait", "adit"}), 1, {"no consumer 'adit'"}));
  for (const char* bad : {"soon", "-1", "nan", "inf", ""}) {
    EXPECT_TRUE(failed_with(attempt({"wait", "audit", "--timeout", bad}), 2, {"seconds"})) << bad;
  }
}

TEST_F(Consumers, FailingKeysAreShownAndHoldUpWaits) {
  const auto reconcile = [](const std::string& key) {
    if (key == "web/4") return Outcome::retry("no \"route\"\x1b[2J");
    return key == "web/5" ? Outcome::terminal("bad") : Outcome::done();
  };
  // The commands must take on this durability.
  const Reconciler reconciler(Database::open(database, {.durability = Durability::buffered}),
                              {.name = "dns", .reconcile = reconcile, .backoff = {1h, 1h}});
  ASSERT_TRUE(reconciler.wait_settled());
  output({"apply", "-", "--buffered"}, transaction(put_task(4) + "," + put_task(5)));
  ASSERT_TRUE(reconciler.wait_attempted());

  const std::string json = output({"consumers"});
  for (const char* part :
       {R"("lag":0,"kind":"reconciler","active":true)", R"("error":"no \"route\"\u001b[2J"})",
        R"({"key":"web/4","status":"retrying","attempts":1,"since":4,"next_retry":"2)",
        R"({"key":"web/5","status":"terminal","attempts":1,"since":4,"next_retry":null)"}) {
    EXPECT_TRUE(contains(json, part)) << json;
  }
  const std::string table = output({"consumers"}, {}, {.terminal = true});
  EXPECT_TRUE(contains(table, "retrying") && contains(table, "\\u001b[2J")) << table;

  output({"wait", "dns", "--revision", "3"});
  EXPECT_TRUE(failed_with(attempt({"wait", "dns", "--timeout", "0"}), 1, {"web/4", "route"}));
  EXPECT_TRUE(output({"trim", "--through", "now"}).starts_with(R"({"floor":4,)"));
}

TEST_F(Consumers, ATrimWaitsForAConsumerUntilItIsDropped) {
  output(audit({"--to", "1"}));
  EXPECT_TRUE(contains(output({"stats"}),
                       R"("held_back_by":{"name":"audit","revision":1,"lag":2},"last_trim":null)"));
  EXPECT_TRUE(contains(output({"stats"}, {}, {.terminal = true}), "audit, at revision 1"));
  EXPECT_TRUE(failed_with(attempt({"trim", "--through", "2"}), 1, {"audit"}));
  output({"consumers", "--drop", "audit"});
  EXPECT_TRUE(failed_with(attempt({"consumers", "--drop", "audit"}), 1, {"no consumer"}));
  output({"trim", "--through", "2"});
  EXPECT_TRUE(contains(output({"stats"}), R"("held_back_by":null,"last_trim":{"time":"2)"));
  EXPECT_TRUE(output({"trim", "--through", "2001-01-01T00:00:00Z"}).starts_with(R"({"floor":2,)"));
  EXPECT_TRUE(failed_with(attempt({"trim", "--through", "9"}), 1, {"no revision 9"}));
  EXPECT_EQ(frames(audit()), 1U);
}

TEST_F(Consumers, ATrimmedOrForeignPositionExitsWithFour) {
  output(audit({"--to", "1"}));
  output({"trim", "--through", "2", "--force"});
  EXPECT_TRUE(contains(output({"consumers"}), R"("trimmed":true)"));
  EXPECT_TRUE(failed_with(attempt(audit()), 4, {"trimmed"}));
  EXPECT_TRUE(failed_with(attempt({"wait", "audit"}), 4, {"trimmed"}));
  EXPECT_TRUE(failed_with(attempt({"log", "--after", "1"}), 4, {"trimmed"}));
  EXPECT_TRUE(
      failed_with(attempt(audit({"--reposition", "--after", "9"})), 4, {"another history"}));
  EXPECT_EQ(frames(audit({"--reposition", "--after", "2"})), 1U);
}

TEST_F(Consumers, DamageExitsWithThreeAndIsNeverPassed) {
  output({"apply", "-"}, transaction(put_task(4, R"(,"owner":"marked")")));
  add_task(5);
  const std::string segment = database + "/log/0000000000000000.log";
  std::string bytes = read_file(segment);
  bytes.at(bytes.find("marked")) ^= 1;
  write_file(segment, bytes);
  for (const Words& words : {Words{"log"}, Words{"events"}, audit(), audit()}) {
    const Finished result = attempt(words);
    EXPECT_TRUE(failed_with(result, 3, {segment}));
    EXPECT_FALSE(contains(result.out, R"("id":5)"));
  }
}

TEST_F(Consumers, AFileGetsTheFramesBeforeDamageOnlyOnce) {
  const std::string sound = output({"events"});
  // So much follows the damage that opening the database does not read that far back.
  std::string transactions = transaction(put_task(4, R"(,"owner":"marked")"));
  for (int id = 5; id < 20'000; ++id) transactions += transaction(put_task(id));
  output({"apply", "-", "--buffered"}, transactions);
  const std::string segment = database + "/log/0000000000000000.log";
  std::string bytes = read_file(segment);
  bytes.at(bytes.find("marked")) ^= 1;
  write_file(segment, bytes);

  const std::string file = directory / "frames";
  for (const std::string& expected : {sound, std::string()}) {
    write_file(file, "");
    EXPECT_TRUE(failed_with(attempt(audit(), {}, {.output_path = file}), 3, {segment}));
    EXPECT_EQ(read_file(file), expected);
  }
}

TEST_F(Consumers, AnAgeNeedsItsUnitUnlessItIsZero) {
  for (const char* bare : {"30", "30 ", "1.5", "0.0001"}) {
    EXPECT_TRUE(failed_with(attempt({"retention", "--max-age", bare}), 2, {"unit", "30d"})) << bare;
  }
  EXPECT_TRUE(output({"retention"}).starts_with(R"({"max_age_seconds":null,)"));
  EXPECT_TRUE(output({"retention", "--max-age", "30s"}).starts_with(R"({"max_age_seconds":30,)"));
  EXPECT_TRUE(output({"retention", "--max-age", "0"}).starts_with(R"({"max_age_seconds":0,)"));
}

TEST_F(Consumers, RetentionChangesOnlyTheLimitsThatAreGiven) {
  const auto policy = [](const std::string& age, const std::string& size, const std::string& cap) {
    return R"({"max_age_seconds":)" + age + R"(,"max_bytes":)" + size + R"(,"cap_bytes":)" + cap +
           "}\n";
  };
  EXPECT_EQ(output({"retention"}), policy("null", "null", "null"));
  output({"retention", "--max-age", "7d", "--max-size", "1.5MiB"});
  EXPECT_EQ(output({"retention", "--cap", "2gb"}), policy("604800", "1572864", "2000000000"));
  EXPECT_TRUE(failed_with(attempt({"retention", "--cap", "1K"}), 1, {"cap"}));
  EXPECT_TRUE(failed_with(attempt({"retention", "--max-age", "7y"}), 2, {"--max-age"}));
  EXPECT_TRUE(failed_with(attempt({"retention", "--cap", "99999999TB"}), 2, {"--cap"}));
  for (const char* size : {"--max-size", "--cap"}) {
    EXPECT_TRUE(failed_with(attempt({"retention", size, "500"}), 2, {size, "unit"}));
  }
  EXPECT_TRUE(contains(output({"retention"}, {}, {.terminal = true}), "7d"));
  EXPECT_EQ(output({"retention", "--cap", "none"}), policy("604800", "1572864", "null"));
  output({"retention", "--clear"});
  EXPECT_EQ(output({"retention"}), policy("null", "null", "null"));
}

}  // namespace
}  // namespace wakedb::testing
