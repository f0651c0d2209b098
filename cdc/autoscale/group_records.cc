#include "group_records.h"

#include <utility>

namespace wakedb::autoscale {

GroupRecords::GroupRecords(const Attempt& attempt, bool pretend, Listener listener)
    : attempt_(attempt), pretend_(pretend), listener_(std::move(listener)) {
  const Snapshot snapshot = attempt.db.snapshot();
  if (const auto group = snapshot.get(rows::groups, name())) {
    group_ = group->to_value();
    group_revision_ = group->modified_revision();
  }
  if (const auto fleet = snapshot.get(rows::fleets, name())) fleet_ = fleet->to_value();
  for (const auto server : snapshot.scan(rows::servers, name())) {
    servers_.emplace(server.id(), StoredServer{server.to_value(), server.created_revision(),
                                               server.modified_revision()});
  }
}

std::vector<const rows::Server*> GroupRecords::servers() const {
  std::multimap<Revision, const rows::Server*> by_age;
  for (const auto& [id, stored] : servers_) by_age.emplace(stored.created, &stored.row);
  std::vector<const rows::Server*> result;
  result.reserve(by_age.size());
  for (const auto& [created, row] : by_age) result.push_back(row);
  return result;
}

void GroupRecords::save_fleet(const std::optional<rows::Fleet>& fleet, const std::string& reason) {
  if (fleet == fleet_) return;
  commit(fleet ? "TrackGroup" : "ForgetGroup", reason, [&](WriteTxn& txn) {
    if (fleet) return txn.put(rows::fleets, *fleet);
    txn.erase(rows::fleets, name());
  });
  fleet_ = fleet;
}

void GroupRecords::insert(const std::vector<rows::Server>& servers, const char* type,
                          const std::string& reason) {
  const Revision revision = commit(type, reason, [&](WriteTxn& txn) {
    for (const rows::Server& server : servers) txn.insert(rows::servers, server);
  });
  for (const rows::Server& server : servers) servers_[server.id] = {server, revision, revision};
}

void GroupRecords::update(const rows::Server& server, const char* type, const std::string& reason) {
  StoredServer& stored = servers_.at(server.id);
  if (server == stored.row) return;
  stored.modified = commit(
      type, reason, [&](WriteTxn& txn) { txn.put_if(stored.modified, rows::servers, server); });
  stored.row = server;
}

void GroupRecords::erase(const std::string& id, const char* type, const std::string& reason) {
  commit(type, reason, [&](WriteTxn& txn) { txn.erase(rows::servers, name(), id); });
  servers_.erase(id);
}

Revision GroupRecords::commit(const char* type, const std::string& reason,
                              const Database::TxnFunction& change) {
  if (pretend_) return 0;
  const Commit commit = attempt_.write({.type = type, .reason = reason}, change);
  listener_(reason);
  return commit.revision;
}

}  // namespace wakedb::autoscale
