#include "autoscale/autoscaler.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "admission.h"
#include "convergence.h"

namespace wakedb::autoscale {
namespace {

// Finds the servers of groups that have no row left at all.
constexpr std::chrono::minutes resync_period{10};

ReconcilerOptions::Keys group_of(const Event& event) {
  if (const auto group = event.row(rows::groups)) return {std::string(group->name())};
  if (const auto fleet = event.row(rows::fleets)) return {std::string(fleet->group())};
  if (const auto server = event.row(rows::servers)) return {std::string(server->group())};
  return {};
}

}  // namespace

Schema schema() { return rows::schema(); }

// What the reconciler's workers share.
class Autoscaler::Groups {
 public:
  Groups(Configuration configuration, AutoscalerOptions options) : options_(std::move(options)) {
    configure(std::move(configuration));
  }

  ReconcilerOptions reconciler_options() {
    return {.name = std::string(consumer_name),
            .topics = {"Group", "Fleet", "Server"},
            .keys = group_of,
            .reconcile = [this](const Attempt& attempt) { return reconcile(attempt); },
            .on_failure = [this](const KeyFailure& failure) { log(failure.key, failure.reason); },
            .backoff = options_.backoff,
            .workers = options_.workers,
            .resync = resync_period,
            .existing = [this] { return configuration().servers->groups(); },
            .resync_on_start = true,
            .wake_on_own_writes = options_.dry_run,
            .durable = !options_.dry_run};
  }

  void configure(Configuration configuration) {
    if (!configuration.servers || configuration.poll <= Duration::zero()) {
      throw Error(ErrorCode::invalid_argument,
                  "the autoscaler needs a server provider and a positive poll interval");
    }
    const std::lock_guard lock(mutex_);
    configuration_ = std::move(configuration);
    ++generation_;
  }

  bool busy() const {
    const std::lock_guard lock(mutex_);
    return !busy_.empty();
  }

 private:
  // What is kept about a group from one turn to the next. Only the group's worker uses it.
  struct Memory {
    std::uint64_t generation = 0;
    LaunchBrake brake;
    std::optional<std::vector<std::string>> last_preview;
  };

  Configuration configuration() const {
    const std::lock_guard lock(mutex_);
    return configuration_;
  }

  Memory& memory_of(const std::string& name) {
    const std::lock_guard lock(mutex_);
    Memory& memory = memories_[name];
    // New settings may have mended what made its servers fail.
    if (std::exchange(memory.generation, generation_) != generation_) memory.brake = {};
    return memory;
  }

  Outcome reconcile(const Attempt& attempt) {
    const std::string& name = attempt.key;
    Progress progress{Outcome::done()};
    try {
      progress = take_turn(attempt);
    } catch (const Refusal& refusal) {
      progress = {Outcome::terminal(refusal.what())};
    } catch (const std::exception& error) {
      progress = {Outcome::retry(error.what())};
    }
    const std::lock_guard lock(mutex_);
    busy_.erase(name);
    if (progress.busy) busy_.insert(name);
    if (progress.outcome.kind() == Outcome::Kind::done) memories_.erase(name);
    return progress.outcome;
  }

  Progress take_turn(const Attempt& attempt) {
    const std::string& name = attempt.key;
    const Clock& clock = attempt.db.clock();
    GroupRecords records(attempt, options_.dry_run,
                         [&](std::string_view reason) { log(name, reason); });
    // Deleting a row that was refused for its name mends the failure.
    if (!is_plain_name(name) && !records.group() && !records.fleet() && records.servers().empty()) {
      return {Outcome::done()};
    }
    Memory& memory = memory_of(name);
    const Configuration current = configuration();
    admit(records, current);
    if (!options_.dry_run) {
      return converge(records, current, clock, memory.brake, attempt.stop);
    }

    std::vector<std::string> steps = preview(records, current, clock);
    if (steps != memory.last_preview) {
      if (steps.empty()) log(name, "would do nothing");
      for (const std::string& step : steps) log(name, "would " + step);
    }
    memory.last_preview = std::move(steps);
    return {records.fleet() ? Outcome::requeue_after(current.poll) : Outcome::done()};
  }

  // A failure to list the groups comes with no name.
  void log(const std::string& name, std::string_view text) const {
    if (options_.log) options_.log(fmt::format("{}{}{}", name, name.empty() ? "" : ": ", text));
  }

  const AutoscalerOptions options_;

  mutable std::mutex mutex_;
  Configuration configuration_;
  std::uint64_t generation_ = 0;
  std::map<std::string, Memory> memories_;
  std::set<std::string> busy_;
};

Autoscaler::Autoscaler(const Database& db, Configuration configuration, AutoscalerOptions options)
    : groups_(std::make_unique<Groups>(std::move(configuration), std::move(options))),
      reconciler_(db, groups_->reconciler_options()) {}

Autoscaler::~Autoscaler() = default;

void Autoscaler::configure(Configuration configuration) {
  groups_->configure(std::move(configuration));
  reconciler_.resync();
}

bool Autoscaler::busy() const { return groups_->busy(); }

void Autoscaler::stop() { reconciler_.stop(); }

}  // namespace wakedb::autoscale
