// A device agent that keeps each setting as a file. It is built twice, from v1/device.fbs and from
// v2/device.fbs, and either program runs on a database that the second has upgraded.

#include <charconv>
#include <iostream>
#include <span>

#include "agent.h"
#include "device.wakedb.h"

namespace {

constexpr std::string_view usage = R"(usage: wakedb-agent DATABASE COMMAND
  set NAME VALUE ACTOR REASON
  unset NAME ACTOR REASON
  protect NAME ACTOR REASON      only the file's owner may read it (version 2)
  restore REVISION ACTOR REASON  put the desired state back as it was
  apply DIRECTORY                make the files match, and delete any others there
  beat SERVICE                   note that a service is alive
  status
  audit NAME
  upgrade                        bring the database up to this program's schema
)";

using Words = std::span<const std::string>;

void print(const wakedb::Commit& commit) {
  std::cout << "revision " << commit.revision << ": " << commit.changes << " changed\n";
}

/// `words` ends with the actor and the reason.
void configure(const wakedb::Database& db, Words words, const wakedb::Database::TxnFunction& edit) {
  print(db.write({.type = device::Configure, .actor = words.last(2)[0], .reason = words.back()},
                 edit));
}

void set(wakedb::WriteTxn& txn, const std::string& name, const std::string& value) {
  // A put alone would reset the other fields that this program knows.
  if (!txn.update(device::desired, name, [&](auto& setting) { setting.value = value; })) {
    txn.insert(device::desired, {.name = name, .value = value});
  }
}

#if AGENT_VERSION >= 2
void protect(wakedb::WriteTxn& txn, const std::string& name) {
  const auto edit = [](device::Setting& setting) { setting.owner_only = true; };
  if (!txn.update(device::desired, name, edit)) throw std::runtime_error("no such setting");
}
#endif

// In a transaction of its own, which can then leave the log whole. Expiry waits for every consumer,
// so that happens only once `apply` has read past it.
wakedb::Commit beat(const wakedb::Database& db, const std::string& service) {
  return db.write({.type = device::Report}, [&](wakedb::WriteTxn& txn) {
    txn.upsert(device::heartbeats, service, [](device::Heartbeat& row) { ++row.beats; });
  });
}

wakedb::Revision parse_revision(std::string_view text) {
  wakedb::Revision revision = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, revision);
  if (error != std::errc() || end != last) throw std::runtime_error("a revision is a number");
  return revision;
}

void print_status(const wakedb::Database& db) {
  const auto snapshot = db.snapshot();
  for (const auto setting : snapshot.scan(device::desired)) {
    const auto file = snapshot.get(device::actual, setting.name());
    std::cout << setting.name() << '=' << setting.value()
              << (file && file->value() == setting.value() ? " applied\n" : " pending\n");
  }
}

int run(const std::string& path, const std::string& command, Words words) {
  const auto is = [&](std::string_view name, std::size_t count) {
    return command == name && words.size() == count;
  };
  if (is("upgrade", 0)) {
    const auto migration = wakedb::Database::open(path).migrate(device::schema());
    for (const std::string& change : migration.changes) std::cout << change << '\n';
    return 0;
  }

  const auto db = wakedb::Database::open(path, device::schema());
  if (is("set", 4)) {
    configure(db, words, [&](wakedb::WriteTxn& txn) { set(txn, words[0], words[1]); });
  } else if (is("unset", 3)) {
    configure(db, words, [&](wakedb::WriteTxn& txn) { txn.erase(device::desired, words[0]); });
#if AGENT_VERSION >= 2
  } else if (is("protect", 3)) {
    configure(db, words, [&](wakedb::WriteTxn& txn) { protect(txn, words[0]); });
#endif
  } else if (is("restore", 3)) {
    print(agent::restore(db, parse_revision(words[0]), words[1], words[2]));
  } else if (is("apply", 1)) {
    return agent::apply(db, words[0]) ? 0 : 1;
  } else if (is("beat", 1)) {
    print(beat(db, words[0]));
  } else if (is("status", 0)) {
    print_status(db);
  } else if (is("audit", 1)) {
    agent::print_audit(db, words[0]);
  } else {
    std::cerr << usage;
    return 2;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() >= 3) return run(words[1], words[2], Words(words).subspan(3));
  std::cerr << usage;
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
