#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "db/fixture.h"
#include "support/child.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using things::counters;

constexpr std::size_t account_count = 6;

/// An account has a balance, and a list to which each transfer that touched it is appended.
struct Account {
  std::int64_t balance = 0;
  std::uint64_t list_length = 0;
  std::uint64_t list_hash = 0;

  void append(std::uint8_t item) {
    ++list_length;
    list_hash = list_hash * 1000003 + item;
  }
  bool operator==(const Account&) const = default;
};
using Accounts = std::array<Account, account_count>;

/// What one client did and saw. `began` and `ended` are tickets that all clients draw from one
/// counter.
struct Operation {
  std::uint64_t began = 0;
  std::uint64_t ended = 0;
  Revision saw_revision = 0;
  Accounts saw;

  bool committed = false;
  Revision revision = 0;
  std::size_t from = 0;
  std::size_t to = 0;
  std::uint8_t amount = 0;
};

struct History {
  std::atomic<std::uint64_t> tickets;
  std::atomic<std::size_t> size;
  std::array<Operation, 100000> operations;
};

void observe(const Reader& reader, Operation& operation) {
  operation.saw_revision = reader.revision();
  for (const auto row : reader.scan(counters)) {
    Account& account = operation.saw.at(std::stoul(std::string(row.name())));
    account.balance = row.value();
    for (const std::uint8_t item : row.payload()) account.append(item);
  }
}

void add_to(WriteTxn& txn, std::size_t account, int change, std::uint8_t item) {
  const std::string name = std::to_string(account);
  const auto row = txn.get(counters, name);
  things::Counter next =
      row ? row->to_value() : things::Counter{.name = name, .payload = std::vector<std::uint8_t>()};
  next.value += change;
  next.payload->push_back(item);
  txn.put(counters, next);
}

void act(const Database& db, Operation& operation, std::mt19937_64& random) {
  operation.from = random() % account_count;
  operation.to = (operation.from + 1 + random() % (account_count - 1)) % account_count;
  operation.amount = static_cast<std::uint8_t>(random());
  const auto kind = random() % 8;
  const auto transfer = [&](WriteTxn& txn) {
    observe(txn, operation);
    if (kind == 0) return;
    add_to(txn, operation.from, -operation.amount, operation.amount);
    if (kind == 1) throw std::range_error("aborted half way");
    add_to(txn, operation.to, operation.amount, operation.amount);
  };
  if (kind >= 6) return observe(db.snapshot(), operation);
  try {
    const Commit commit =
        kind % 2 == 0 ? db.write_async({}, transfer).wait() : db.write({}, transfer);
    operation.committed = commit.changes > 0;
    operation.revision = commit.revision;
  } catch (const std::range_error&) {
    operation.committed = false;
  }
}

/// Why no serial order that respects real time explains these operations, or nothing if one does.
std::string anomaly_in(std::vector<Operation> operations) {
  // Running them one at a time, in the order of their revisions, must show each what it saw.
  const auto serial_place = [](const Operation& operation) {
    return std::pair(operation.saw_revision, operation.committed);
  };
  std::ranges::sort(operations, {}, serial_place);
  Accounts accounts;
  Revision revision = 0;
  for (const Operation& operation : operations) {
    if (operation.saw_revision != revision || operation.saw != accounts) return "not serializable";
    if (!operation.committed) continue;
    if (operation.revision != ++revision) return "a gap in the revisions";
    accounts[operation.from].balance -= operation.amount;
    accounts[operation.to].balance += operation.amount;
    accounts[operation.from].append(operation.amount);
    accounts[operation.to].append(operation.amount);
  }

  // Each must see all that any operation which had already returned wrote or saw.
  std::vector<Operation> by_end = operations;
  std::ranges::sort(by_end, {}, &Operation::ended);
  std::ranges::sort(operations, {}, &Operation::began);
  auto returned = by_end.begin();
  Revision known = 0;
  for (const Operation& operation : operations) {
    for (; returned->ended < operation.began; ++returned) {
      known = std::max(known, returned->committed ? returned->revision : returned->saw_revision);
    }
    if (operation.saw_revision < known) return "a stale read";
  }
  return "";
}

std::vector<Operation> run_clients(int processes, Durability durability) {
  const std::uint64_t first_seed = seed();
  const TempDirectory directory;
  const auto history = make_shared_with_children<History>();
  const auto wanted = static_cast<std::size_t>(rounds(600, 20000));
  const auto serve = [&](std::uint64_t process) {
    Options options = small_limits;
    options.durability = durability;
    const Database db = Database::open(directory.path(), things::schema(), options);
    std::array<std::jthread, 3> threads;
    for (std::size_t thread = 0; thread < threads.size(); ++thread) {
      threads[thread] = std::jthread([&, thread] {
        std::mt19937_64 random(first_seed * 100 + process * 10 + thread);
        for (std::size_t slot = 0; (slot = history->size++) < wanted;) {
          Operation& operation = history->operations.at(slot);
          operation.began = ++history->tickets;
          act(db, operation, random);
          operation.ended = ++history->tickets;
        }
      });
    }
  };
  std::vector<std::unique_ptr<Child>> children;
  for (int process = 1; process < processes; ++process) {
    children.push_back(
        std::make_unique<Child>([&] { serve(static_cast<std::uint64_t>(process)); }));
  }
  serve(0);
  for (const auto& child : children) EXPECT_EQ(child->wait(), 0);
  return {history->operations.data(), history->operations.data() + wanted};
}

TEST(Isolation, ThreadsAreSerializableInRealTimeOrder) {
  EXPECT_EQ(anomaly_in(run_clients(1, Durability::synced)), "");
}

TEST(Isolation, ProcessesAreSerializableInRealTimeOrder) {
  EXPECT_EQ(anomaly_in(run_clients(3, Durability::synced)), "");
}

TEST(Isolation, BufferedProcessesAreSerializableInRealTimeOrder) {
  EXPECT_EQ(anomaly_in(run_clients(3, Durability::buffered)), "");
}

TEST(Isolation, CheckFindsALostUpdateAndAStaleRead) {
  const Operation write{
      .began = 1, .ended = 2, .saw = {}, .committed = true, .revision = 1, .to = 1, .amount = 5};
  Operation blind_write = write;
  blind_write.saw_revision = 1;
  blind_write.revision = 2;
  const Operation read_beside{.began = 0, .ended = 3, .saw = {}};
  const Operation read_after{.began = 3, .ended = 4, .saw = {}};
  EXPECT_EQ(anomaly_in({write, read_beside}), "");
  EXPECT_EQ(anomaly_in({write, blind_write}), "not serializable");
  EXPECT_EQ(anomaly_in({write, read_after}), "a stale read");
}

}  // namespace
}  // namespace wakedb::testing
