#include <wakedb/json.h>

#include <ctime>
#include <iomanip>
#include <iostream>

#include "agent.h"
#include "device.wakedb.h"

namespace agent {
namespace {

void print_time(wakedb::Time time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::cout << std::put_time(gmtime_r(&seconds, &parts), "%FT%TZ");
}

// A logged row carries its own schema, so version 1 prints the fields of version 2 too.
std::string describe(const std::optional<wakedb::Row>& row) {
  return row ? wakedb::to_json(*row) : "nothing";
}

std::string quote(std::string_view text) {
  std::string quoted;
  wakedb::append_json_string(quoted, text);
  return quoted;
}

}  // namespace

wakedb::Commit restore(const wakedb::Database& db, wakedb::Revision revision,
                       std::string_view actor, std::string_view reason) {
  const wakedb::TxnInfo info{.type = device::Restore, .actor = actor, .reason = reason};
  return db.write(info, [&](wakedb::WriteTxn& txn) {
    for (const wakedb::Change& change : db.diff(txn.revision(), revision)) {
      if (!change.row(device::desired)) continue;
      // The untyped row holds every field, even those that this version does not know.
      if (change.after()) {
        txn.put(*change.after());
      } else {
        txn.erase(change.table(), change.row());
      }
    }
  });
}

void print_audit(const wakedb::Database& db, std::string_view name) {
  for (const wakedb::RowVersion& version : db.history(device::desired, name)) {
    const wakedb::Transaction& transaction = version.transaction;
    std::cout << "revision " << transaction.revision() << " at ";
    print_time(transaction.time());
    std::cout << " by " << quote(transaction.actor()) << ": " << quote(transaction.reason())
              << "\n  was " << describe(version.change().before()) << "\n  now "
              << describe(version.change().after()) << '\n';
  }
}

}  // namespace agent
