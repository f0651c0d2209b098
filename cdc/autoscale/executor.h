#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_set>

#include "autoscale/autoscaler.h"
#include "group_records.h"
#include "observation.h"

namespace wakedb::autoscale {

/// The servers whose creation is recorded but not yet seen, less those that `steps` delete. They
/// include what a crash or a failed call left undone.
std::vector<const rows::Server*> servers_to_launch(const GroupRecords& records,
                                                   const std::vector<Step>& steps);

/// Carries out a group's plans, one after another, and records each step. A step that fails ends
/// the work on its server, and no other. The arguments must outlive it.
class Executor {
 public:
  Executor(GroupRecords& records, const Configuration& configuration, std::stop_token stop)
      : records_(records), configuration_(configuration), stop_(std::move(stop)) {}

  /// Returns whether it did anything that is worth observing again at once.
  bool execute(const Observation& seen, const std::vector<Step>& steps);

  /// The first step that failed or that a stop left undone, if there is one.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  void record_new_servers(std::size_t count, const Situation& situation);
  void launch_servers(const std::vector<Step>& steps);
  void attempt(const std::string& id, const std::string& what, const std::function<void()>& action);

  void perform(const DeleteServer& step, const Observation& seen, const std::string& reason);
  void perform(const MarkDraining& step, const Observation& seen, const std::string& reason);
  void perform(const AddNode& step, const Observation& seen, const std::string& reason);
  void perform(const RemoveNode& step, const Observation& seen, const std::string& reason);
  void perform(const ChangeNode& step, const Observation& seen, const std::string& reason);

  void record_phase(const std::string& id, rows::Phase phase, const char* type,
                    const std::string& reason);

  GroupRecords& records_;
  const Configuration& configuration_;
  std::stop_token stop_;
  bool acted_ = false;
  std::optional<std::string> failure_;
  // Ids of servers. A provider that takes its time is asked only once by each Executor.
  std::unordered_set<std::string> launched_;
  std::unordered_set<std::string> removed_;
  std::unordered_set<std::string> failed_;
};

}  // namespace wakedb::autoscale
