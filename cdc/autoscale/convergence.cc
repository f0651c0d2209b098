#include "convergence.h"

#include <algorithm>

#include "executor.h"
#include "observation.h"
#include "step_text.h"

namespace wakedb::autoscale {
namespace {

// Bounds a turn, so that a group whose steps do not take effect cannot keep a worker.
constexpr int most_rounds = 8;
constexpr int busy_polls = 10;

std::int64_t seconds_now(const Clock& clock) {
  return std::chrono::floor<std::chrono::seconds>(clock.now()).time_since_epoch().count();
}

bool is_busy(const GroupRecords& records) {
  return std::ranges::any_of(records.servers(), [](const rows::Server* server) {
    return server->state != rows::Phase::active;
  });
}

// Until the first build or drain times out, or `longest` if that is sooner.
Duration until_timeout(const GroupRecords& records, const Situation& situation, Duration longest) {
  const auto consider = [&](std::int64_t since, std::int64_t timeout) {
    const std::int64_t start = std::clamp(since, situation.now - timeout, situation.now);
    longest =
        std::min<Duration>(longest, std::chrono::seconds(start + timeout + 1 - situation.now));
  };
  for (const rows::Server* server : records.servers()) {
    if (server->state <= rows::Phase::build) {
      consider(server->created, situation.desired.build_timeout_s);
    }
    if (server->state != rows::Phase::draining) continue;
    for (const rows::Node& node : server->nodes) {
      consider(node.drained_at, situation.desired.draining_timeout_s);
    }
  }
  return longest;
}

}  // namespace

Progress converge(GroupRecords& records, const Configuration& configuration, const Clock& clock,
                  LaunchBrake& brake, std::stop_token stop) {
  Executor executor(records, configuration, std::move(stop));
  for (int round = 1;; ++round) {
    const Observation seen = observe(records, configuration, seconds_now(clock));
    if (seen.early_death) brake.note_early_death(records.group_revision(), clock.steady());

    std::vector<Step> steps = plan(seen.situation);
    const bool held = brake.holds(records.group_revision(), clock.steady()) &&
                      std::erase_if(steps, [](const Step& step) {
                        return std::holds_alternative<CreateServer>(step);
                      }) > 0;
    const bool acted = executor.execute(seen, steps);
    if (acted && round < most_rounds) continue;

    if (executor.failure()) return {Outcome::retry(*executor.failure())};
    if (held) return {Outcome::retry("its servers keep failing soon after they are created")};
    if (!records.group() && !records.fleet()) return {Outcome::done()};
    const bool busy = acted || is_busy(records);
    const Duration poll = busy ? configuration.poll / busy_polls : configuration.poll;
    return {Outcome::requeue_after(until_timeout(records, seen.situation, poll)), busy};
  }
}

std::vector<std::string> preview(GroupRecords& records, const Configuration& configuration,
                                 const Clock& clock) {
  const Observation seen = observe(records, configuration, seconds_now(clock));
  const std::vector<Step> steps = plan(seen.situation);
  std::vector<std::string> lines;
  if (const std::size_t count = creations_in(steps); count > 0) {
    lines.push_back(describe_creation(count, seen.situation.desired));
  }
  for (const rows::Server* server : servers_to_launch(records, steps)) {
    lines.push_back("create server " + server->id);
  }
  for (const Step& step : steps) {
    if (!std::holds_alternative<CreateServer>(step)) {
      lines.push_back(describe(step, seen.situation));
    }
  }
  return lines;
}

}  // namespace wakedb::autoscale
