#include <gtest/gtest.h>
#include <simdjson.h>
#include <wakedb/json.h>

#include "fake_provider.h"
#include "firewall/firewaller.h"
#include "site.h"
#include "support/seed.h"

namespace wakedb::firewall {
namespace {

using namespace std::chrono_literals;
using Json = simdjson::dom::element;

std::string text_of(Json value) { return std::string(value.get_string().value()); }

PortSet ports_of(Json list) {
  PortSet ports;
  for (const Json port : simdjson::dom::array(list))
    ports.insert(parse_port(text_of(port)).value());
  return ports;
}

// Rows go in as the vectors spell them, which also holds the schema to its contract.
void apply_operation(WriteTxn& txn, Json operation) {
  const std::string op = text_of(operation["op"]);
  const TableDef& table = schema().table(op.substr(op.find('_') + 1) + "s");
  std::string members;
  for (const auto [name, value] : simdjson::dom::object(operation)) {
    if (name == "op") continue;
    append_json_string(members += members.empty() ? "{" : ",", name);
    members += ":" + simdjson::minify(value);
  }
  const RowBuffer row = row_from_json(table, members + "}");
  if (op.starts_with("put_")) {
    txn.put(row.row());
  } else {
    txn.erase(table, row.row());
  }
}

class Scenario {
 public:
  Scenario(Json scenario, std::optional<std::uint64_t> failure_seed)
      : mode_(text_of(scenario["mode"]) == "global" ? Mode::global : Mode::instance) {
    for (const auto [target, ports] : simdjson::dom::object(scenario["provider_initial"])) {
      provider_->set(std::string(target), ports_of(ports));
    }
    if (failure_seed) provider_->fail_a_third(*failure_seed);
    if (mode_ == Mode::global) named_.insert(global_target);
  }

  void play(Json step) {
    act(step["do"].value());
    if (firewaller_) {
      ASSERT_TRUE(firewaller_->reconciler().wait_settled(patience));
    }
    std::map<std::string, PortSet> expected;
    for (const auto [target, ports] : simdjson::dom::object(step["expect"])) {
      const std::string name(target);
      expected[name] = ports_of(ports);
      EXPECT_EQ(provider_->open(name), describe(expected[name])) << name;
    }
    for (const auto& [target, change] : provider_->take_calls()) {
      EXPECT_TRUE(named_.contains(target)) << target << " was never named";
      // The vectors leave a released instance out. It wants no ports.
      if (!expected.contains(target) && !is_named_now(target)) {
        EXPECT_TRUE(change.open.empty()) << target;
        continue;
      }
      for (const Port port : change.close) {
        EXPECT_FALSE(expected.at(target).contains(port)) << "closed " << to_string(port);
      }
      for (const Port port : change.open) {
        EXPECT_TRUE(expected.at(target).contains(port)) << "opened " << to_string(port);
      }
    }
  }

 private:
  bool is_named_now(const std::string& instance) const {
    const Snapshot snapshot = db_.snapshot();
    return snapshot.scan(machines.by_instance, instance).first().has_value();
  }

  void act(simdjson::dom::array operations) {
    const Json first = operations.at(0);
    const std::string op = text_of(first["op"]);
    if (op == "stop") return firewaller_.reset();
    if (op == "drift") return provider_->set(text_of(first["target"]), ports_of(first["ports"]));
    if (op == "start") {
      firewaller_.emplace(db_, FirewallerOptions{.mode = mode_,
                                                 .provider = provider_,
                                                 .workers = 3,
                                                 .backoff = {.first = 100us, .longest = 1ms},
                                                 .resync = 1h,
                                                 .unknown_delay = 1h});
      return;
    }
    db_.write({}, [&](WriteTxn& txn) {
      for (const Json operation : operations) apply_operation(txn, operation);
      if (mode_ == Mode::global) return;
      for (const auto machine : txn.scan(machines)) named_.emplace(machine.instance_id());
    });
  }

  Mode mode_;
  testing::TempDirectory directory_;
  Database db_ =
      Database::create(directory_ / "db", schema(), {.durability = Durability::buffered});
  std::shared_ptr<FakeProvider> provider_ = std::make_shared<FakeProvider>();
  std::set<std::string> named_;
  std::optional<Firewaller> firewaller_;
};

void play_all(std::optional<std::uint64_t> failure_seed) {
  const auto lines = testing::read_lines(testing::data_path("vectors/firewall.jsonl"));
  ASSERT_EQ(lines.size(), 66U);
  simdjson::dom::parser parser;
  for (const std::string& line : lines) {
    const Json json = parser.parse(line);
    if (failure_seed) ++*failure_seed;
    Scenario scenario(json, failure_seed);
    int number = 0;
    for (const Json step : simdjson::dom::array(json["steps"])) {
      SCOPED_TRACE(text_of(json["name"]) + ", step " + std::to_string(++number));
      scenario.play(step);
      if (::testing::Test::HasFailure()) return;
    }
  }
}

TEST(FirewallScenarios, AllHold) { play_all(std::nullopt); }

TEST(FirewallScenarios, AllHoldWhenAThirdOfTheCallsFail) { play_all(testing::seed()); }

}  // namespace
}  // namespace wakedb::firewall
