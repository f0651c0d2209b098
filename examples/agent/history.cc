#include <wakedb/json.h>

#include <iostream>

#include "agent.h"
#include "device.wakedb.h"

namespace agent {
namespace {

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
      if (change.is_in(device::desired)) txn.apply(change);
    }
  });
}

void print_audit(const wakedb::Database& db, std::string_view name) {
  for (const wakedb::RowVersion& version : db.history(device::desired, name)) {
    const wakedb::Transaction& transaction = version.transaction;
    std::cout << "revision " << transaction.revision() << " at "
              << wakedb::to_string(transaction.time()) << " by " << quote(transaction.actor())
              << ": " << quote(transaction.reason()) << "\n  was "
              << describe(version.change().before()) << "\n  now "
              << describe(version.change().after()) << '\n';
  }
}

}  // namespace agent
