#pragma once

#include <autoscale/providers.h>

#include <chrono>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "program/call_lock.h"

namespace wakedb::autoscale {

/// Servers through the operator's program. docs/autoscaler.md gives the protocol.
class ExecServers final : public ServerProvider {
 public:
  /// `lock`, if there is one, must outlive it. `stop` cuts short the calls that only read.
  ExecServers(std::string program, std::chrono::milliseconds timeout,
              program::CallLock* lock = nullptr, std::stop_token stop = {})
      : program_(std::move(program)), timeout_(timeout), lock_(lock), stop_(std::move(stop)) {}

  std::vector<std::string> groups() override;
  std::vector<ServerReport> list(const std::string& group) override;
  void create(const std::string& group, const std::string& id,
              const std::string& launch_config) override;
  void remove(const std::string& group, const std::string& id) override;

 private:
  // Returns its output.
  std::string call(std::vector<std::string> words, std::stop_token stop = {}) const;

  std::string program_;
  std::chrono::milliseconds timeout_;
  program::CallLock* lock_;
  std::stop_token stop_;
};

}  // namespace wakedb::autoscale
