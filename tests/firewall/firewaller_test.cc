#include "firewall/firewaller.h"

#include <gtest/gtest.h>

#include "fake_provider.h"
#include "site.h"
#include "support/errors.h"

namespace wakedb::firewall {
namespace {

using namespace std::chrono_literals;

TEST(Ports, AreParsedStrictly) {
  for (const char* text : {"1/tcp", "53/udp", "65535/tcp"}) {
    EXPECT_EQ(to_string(parse_port(text).value()), text);
  }
  for (const char* text : {"", "80", "80/", "/tcp", "0/tcp", "65536/tcp", "080/tcp", "+80/tcp",
                           "-80/tcp", " 80/tcp", "80/tcp\n", "80/TCP", "80-90/tcp", "80/tcp; x"}) {
    EXPECT_EQ(parse_port(text), std::nullopt) << text;
  }
}

class FirewallerTest : public ::testing::Test, public Site {
 protected:
  void start(Mode mode, Duration resync = 1h) {
    firewaller.reset();
    firewaller.emplace(db, FirewallerOptions{.mode = mode,
                                             .provider = provider,
                                             .backoff = {.first = 1ms, .longest = 20ms},
                                             .resync = resync,
                                             .unknown_delay = 5ms});
  }
  void settle() { ASSERT_TRUE(firewaller->reconciler().wait_settled(patience)); }
  std::vector<KeyFailure> failures() {
    EXPECT_TRUE(firewaller->reconciler().wait_attempted(patience));
    return firewaller->reconciler().failures();
  }
  bool comes_to(const std::string& target, std::string_view ports) {
    return eventually([&] { return provider->open(target) == ports; });
  }

  // One change to a unit, a service and a machine among 3,000 of each.
  void expect_little_work(Mode mode) {
    provider->set(global_target, {});
    const auto put_service = [](WriteTxn& txn, const std::string& id, bool exposed) {
      txn.put(services, {.name = "db" + id, .exposed = exposed});
    };
    db.write({}, [&](WriteTxn& txn) {
      for (int number = 1; number <= 3000; ++number) {
        const std::string id = std::to_string(number);
        provider->set("i-" + id, {});
        put_host(txn, id, {"80/tcp"});
        put_service(txn, id, true);
        txn.put(
            units,
            {.name = "db/" + id, .service = "db" + id, .machine = id, .ports = {{id + "/udp"}}});
      }
    });
    start(mode);
    settle();
    const std::vector<std::pair<Database::TxnFunction, std::string>> changes{
        {[](WriteTxn& txn) { put_host(txn, "7", {"80/tcp", "443/tcp"}); }, "+443/tcp -"},
        {[&](WriteTxn& txn) { put_service(txn, "7", false); }, "+ -7/udp"},
        {[](WriteTxn& txn) {
           txn.put(machines, {.id = "7", .life = Life::dead, .instance_id = "i-7"});
         },
         mode == Mode::global ? "+ -443/tcp" : "+ -80/tcp 443/tcp"}};
    for (const auto& [change, expected] : changes) {
      provider->take_calls();
      const std::uint64_t rows_before = firewaller->rows_read();
      db.write({}, change);
      settle();
      EXPECT_LE(firewaller->rows_read() - rows_before, 10U);
      const auto calls = provider->take_calls();
      ASSERT_EQ(calls.size(), 1U);
      EXPECT_EQ("+" + describe(calls[0].change.open) + " -" + describe(calls[0].change.close),
                expected);
    }
  }

  std::shared_ptr<FakeProvider> provider = std::make_shared<FakeProvider>();
  std::optional<Firewaller> firewaller;
};

TEST_F(FirewallerTest, WorkIsInProportionToTheChange) { expect_little_work(Mode::instance); }

TEST_F(FirewallerTest, WorkIsInProportionToTheChangeInGlobalMode) {
  expect_little_work(Mode::global);
}

TEST_F(FirewallerTest, APortStaysOpenWhileItsUnitMovesAndTheFirewallerRestarts) {
  provider->set(global_target, {{22}});
  db.write({}, [](WriteTxn& txn) { txn.put(machines, {.id = "0"}); });
  const auto move_to = [&](int number) {
    return db.write_async({}, [&](WriteTxn& txn) {
      const std::string id = std::to_string(number);
      txn.erase(machines, std::to_string(number - 1));
      txn.put(machines, {.id = id});
      txn.put(units, {.name = "web/0", .service = "web", .machine = id, .ports = {{"80/tcp"}}});
    });
  };
  move_to(1).wait();
  for (int number = 2; number < 1000; ++number) {
    if (number % 200 == 2) start(Mode::global);
    const PendingCommit commit = move_to(number);
    if (number % 5 == 0) commit.wait();
  }
  db.sync();
  settle();
  EXPECT_EQ(provider->open(global_target), "80/tcp");
  for (const auto& call : provider->take_calls()) EXPECT_FALSE(call.change.close.contains({80}));
}

TEST_F(FirewallerTest, GlobalModeCountsAfreshAfterATrim) {
  provider->set(global_target, {});
  host("0", {"80/tcp"});
  start(Mode::global);
  settle();
  for (const char* port : {"81/tcp", "82/tcp", "83/tcp"}) {
    host("0", {port});
    db.trim(db.revision(), {.force = true});
  }
  EXPECT_TRUE(comes_to(global_target, "83/tcp"));
}

TEST_F(FirewallerTest, TargetsThatFailOrHangDelayNoOtherAndNoStop) {
  provider->hang("i-0");
  provider->always_fail("i-1");
  for (const std::string id : {"0", "1", "2"}) {
    provider->set("i-" + id, {});
    host(id, {"80/tcp"});
  }
  start(Mode::instance);
  EXPECT_TRUE(comes_to("i-2", "80/tcp"));
  expose(false);
  EXPECT_TRUE(comes_to("i-2", ""));
  firewaller->stop();
}

TEST_F(FirewallerTest, AnUnknownInstanceIsNoFailureAndIsLookedAtAgain) {
  host("0", {"80/tcp"});
  start(Mode::instance);
  EXPECT_TRUE(firewaller->reconciler().wait_reconciled(db.revision(), patience));
  provider->set("i-0", {{22}});
  EXPECT_TRUE(comes_to("i-0", "80/tcp"));
}

TEST_F(FirewallerTest, AReleasedInstanceHasItsPortsClosedAndIsThenLeftAlone) {
  provider->set("i-stranger", {{22}});
  for (const std::string id : {"0", "1", "2"}) {
    provider->set("i-" + id, {});
    host(id, {"80/tcp"});
  }
  host("destroyed", {"80/tcp"});
  start(Mode::instance);
  ASSERT_TRUE(comes_to("i-0", "80/tcp") && comes_to("i-1", "80/tcp") && comes_to("i-2", "80/tcp"));
  db.write({}, [](WriteTxn& txn) {
    txn.erase(machines, "0");
    txn.put(machines, {.id = "1"});
    txn.erase(machines, "destroyed");
  });
  settle();
  firewaller.reset();
  db.write({}, [](WriteTxn& txn) { txn.erase(machines, "2"); });
  start(Mode::instance);
  settle();
  for (const char* target : {"i-0", "i-1", "i-2"}) EXPECT_EQ(provider->open(target), "") << target;
  EXPECT_EQ(provider->open("i-stranger"), "22/tcp");

  provider->take_calls();
  start(Mode::instance);
  settle();
  EXPECT_TRUE(provider->take_calls().empty());
}

TEST_F(FirewallerTest, AMalformedPortIsReportedUntilItIsMendedAndBlocksNoOther) {
  for (const auto& [mode, target] : {std::pair{Mode::instance, "i-0"}, {Mode::global, "global"}}) {
    provider->set(target, {});
    host("0", {"80/tcp", "81/tcp } ; flush", "53/udp"});
    start(mode);
    const auto failed = failures();
    ASSERT_EQ(failed.size(), 1U);
    EXPECT_TRUE(failed[0].reason.starts_with("unit \"web/0\": skipped \"81/tcp } ; flush\""));
    EXPECT_EQ(provider->open(target), "53/udp 80/tcp");
    host("0", {"81/tcp"});
    settle();
    EXPECT_EQ(provider->open(target), "81/tcp");
  }
}

TEST_F(FirewallerTest, AnUnsafeInstanceIdNeverReachesTheProvider) {
  const std::vector<std::string> ids{"--all", "a\nb", std::string("a\0b", 3), "\x7F", "\xC2\x9B"};
  db.write({}, [&](WriteTxn& txn) {
    for (const std::string& id : ids) txn.put(machines, {.id = id, .instance_id = id});
  });
  start(Mode::instance);
  EXPECT_EQ(failures().size(), ids.size());
  db.write({}, [&](WriteTxn& txn) {
    for (const std::string& id : ids) txn.erase(machines, id);
  });
  settle();
  EXPECT_TRUE(provider->take_calls().empty());
}

TEST_F(FirewallerTest, ReferencesTooLongToBeKeysMerelyDangle) {
  provider->set("i-0", {});
  start(Mode::instance);
  db.write({}, [](WriteTxn& txn) {
    const std::string long_name(1000, 'x');
    put_host(txn, "0", {"80/tcp"});
    txn.put(units, {.name = "a", .service = long_name, .machine = "0", .ports = {{"1/tcp"}}});
    txn.put(units, {.name = "b", .service = "web", .machine = long_name, .ports = {{"2/tcp"}}});
  });
  settle();
  EXPECT_EQ(provider->open("i-0"), "80/tcp");
}

TEST_F(FirewallerTest, DriftIsUndoneAtAResyncEvenBesideAMalformedPort) {
  provider->set("i-0", {});
  provider->set("i-1", {});
  host("0", {"80/tcp"});
  host("1", {"80/tcp", "http"});
  start(Mode::instance, 20ms);
  for (const char* target : {"i-0", "i-1"}) {
    ASSERT_TRUE(comes_to(target, "80/tcp"));
    provider->set(target, {{22}});
    EXPECT_TRUE(comes_to(target, "80/tcp")) << target;
  }
}

TEST_F(FirewallerTest, ADatabaseWithOtherTablesIsRefused) {
  const Database other = Database::create(directory / "other", Schema::parse(R"(
      include "wakedb.fbs";
      table Thing (stored: "things", primary_key: "id") { id: string; })"));
  EXPECT_TRUE(testing::throws(ErrorCode::schema_mismatch, {"machines", "wakedb-firewall schema"},
                              [&] { const Firewaller refused(other, {.provider = provider}); }));
}

}  // namespace
}  // namespace wakedb::firewall
