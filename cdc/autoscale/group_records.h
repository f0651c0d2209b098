#pragma once

#include <wakedb/reconciler.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "autoscale.wakedb.h"

namespace wakedb::autoscale {

/// A copy of one group's rows, through which the autoscaler changes them. Each change is a durable
/// transaction, and one that would change nothing is skipped. One thread at a time may use it.
class GroupRecords {
 public:
  /// Given the reason of each transaction.
  using Listener = std::function<void(std::string_view reason)>;

  /// Copies the rows of the group that is the key of `attempt`, which must outlive it. With
  /// `pretend`, changes go to the copy alone.
  GroupRecords(const Attempt& attempt, bool pretend, Listener listener);

  const std::string& name() const { return attempt_.key; }
  /// Empty if the group has been deleted.
  const std::optional<rows::Group>& group() const { return group_; }
  Revision group_revision() const { return group_revision_; }
  const std::optional<rows::Fleet>& fleet() const { return fleet_; }
  /// In the order in which they were made. Each stays valid, and up to date, until it is erased.
  std::vector<const rows::Server*> servers() const;
  bool has_server(const std::string& id) const { return servers_.contains(id); }
  const rows::Server& server(const std::string& id) const { return servers_.at(id).row; }

  void save_fleet(const std::optional<rows::Fleet>& fleet, const std::string& reason);
  void insert(const std::vector<rows::Server>& servers, const char* type,
              const std::string& reason);
  /// Throws ErrorCode::conflict if somebody else has changed the row since it was copied.
  void update(const rows::Server& server, const char* type, const std::string& reason);
  void erase(const std::string& id, const char* type, const std::string& reason);

 private:
  struct StoredServer {
    rows::Server row;
    Revision created = 0;
    Revision modified = 0;
  };

  Revision commit(const char* type, const std::string& reason, const Database::TxnFunction& change);

  const Attempt& attempt_;
  bool pretend_;
  Listener listener_;
  std::optional<rows::Group> group_;
  Revision group_revision_ = 0;
  std::optional<rows::Fleet> fleet_;
  std::map<std::string, StoredServer> servers_;
};

}  // namespace wakedb::autoscale
