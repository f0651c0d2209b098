#include "firewall/firewaller.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "demand.h"
#include "firewall.wakedb.h"
#include "topology.h"

namespace wakedb::firewall {
namespace {

// A provider may make it a program's argument, or a line of a file.
bool is_safe_target(std::string_view name) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    const auto byte = static_cast<unsigned char>(name[at]);
    // U+0080 to U+009F are control characters too.
    const bool high_control = at > 0 && name[at - 1] == '\xC2' && byte <= 0x9F;
    if (byte < ' ' || byte == 0x7F || high_control) return false;
  }
  return !name.empty() && !name.starts_with('-');
}

// Takes out the ports that the provider cannot open. Returns what is amiss, or nothing.
std::string set_aside_mistakes(Wants& wants, const Provider& provider) {
  std::string reason;
  if (!wants.mistakes.empty()) reason = *wants.mistakes.begin();
  if (wants.mistakes.size() > 1) {
    reason += fmt::format(", and so for {} more units", wants.mistakes.size() - 1);
  }
  PortSet unguarded;
  for (const Port port : wants.ports) {
    if (!provider.guards(port)) unguarded.insert(port);
  }
  if (unguarded.empty()) return reason;
  for (const Port port : unguarded) wants.ports.erase(port);
  return fmt::format("{}{}skipped {}, outside the guarded port range", reason,
                     reason.empty() ? "" : "; ", describe(unguarded));
}

// A timed resync passes over terminal keys, but one bad port must not leave a target free to drift.
void revisit_failures(std::stop_token stop, const Reconciler& reconciler, Duration interval) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  while (!timer.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
    for (const KeyFailure& failure : reconciler.failures()) reconciler.enqueue(failure.key);
  }
}

}  // namespace

// The reconciler's functions, and what they remember.
class Firewaller::Targets {
 public:
  Targets(const Database& db, FirewallerOptions options)
      : db_(db), options_(std::move(options)), demand_(db) {
    set_provider(std::move(options_.provider));
    topology().check_schema();
  }

  ReconcilerOptions reconciler_options() {
    const bool global = options_.mode == Mode::global;
    return {.name = std::string(consumer_name),
            .topics = {"Machine", "Service", "Unit"},
            .keys = [this](const Event& event) { return affected_by(event); },
            .reconcile = [this](const Attempt& attempt) { return reconcile(attempt); },
            .on_failure = [this](const KeyFailure& failure) { log(failure.key, failure.reason); },
            .backoff = options_.backoff,
            .workers = global ? 1 : options_.workers,
            .resync = options_.resync,
            .start_keys = global ? Keys{global_target} : Keys{},
            .resync_on_start = true,
            // It writes no rows, so a transaction in its name is somebody else's.
            .wake_on_own_writes = true,
            .durable = !options_.dry_run,
            .stand_by = options_.stand_by};
  }

  void set_provider(std::shared_ptr<Provider> provider) {
    if (!provider) throw Error(ErrorCode::invalid_argument, "the firewaller needs a provider");
    const std::scoped_lock lock(mutex_);
    provider_ = std::move(provider);
  }

  Duration resync() const { return options_.resync; }
  std::uint64_t rows_read() const { return rows_read_; }

 private:
  using Keys = ReconcilerOptions::Keys;

  // What the last attempt learnt of a target. An attempt takes it out and puts it back only if
  // every call succeeds, so nothing is trusted after a failure.
  struct Memory {
    std::shared_ptr<Provider> provider = {};
    std::optional<Listing> listing = {};
    Instant listed_at = {};
    std::uint64_t times_unknown = 0;
  };

  Topology topology() { return {db_.snapshot(), rows_read_}; }

  void log(std::string_view target, std::string_view text) const {
    if (options_.log) options_.log(fmt::format("{}: {}", target, text));
  }

  Keys affected_by(const Event& event) {
    if (options_.mode == Mode::global) return {global_target};
    Names instances;
    if (event.row(machines)) {
      // The instance that a machine gives up is named too, so that its ports are closed.
      for (const auto& machine : {event.before(machines), event.after(machines)}) {
        if (machine) instances.emplace(machine->instance_id());
      }
    } else if (event.op() != Event::Op::snapshot) {
      const Topology now = topology();
      Names affected;
      now.add_affected(event, affected);
      for (const std::string& machine : affected) instances.emplace(now.instance_of(machine));
    }
    instances.erase("");
    return {instances.begin(), instances.end()};
  }

  // Empty for an instance that no machine names, and for a key left by a run in the other mode.
  std::optional<Wants> wants_of(const std::string& target) {
    const Topology now = topology();
    if (options_.mode == Mode::global) {
      return target == global_target ? std::optional(demand_.at(now)) : std::nullopt;
    }
    const Names owners = now.machines_naming(target);
    if (owners.empty()) return std::nullopt;
    Wants wants;
    for (const std::string& machine : owners) now.add_wants(machine, wants);
    return wants;
  }

  Outcome reconcile(const Attempt& attempt) {
    const std::string& target = attempt.key;
    Memory memory = recall(target);
    std::optional<Wants> wants = wants_of(target);
    if (!wants) return close_released(target, std::move(memory), attempt.stop);
    if (!is_safe_target(target)) {
      return Outcome::terminal(
          "refused: an instance id may not begin with '-' or hold a control character");
    }
    std::string mistakes = set_aside_mistakes(*wants, *memory.provider);
    try {
      converge(target, std::move(wants->ports), memory, attempt.stop);
    } catch (const UnknownTarget&) {
      if (options_.mode == Mode::global) throw;
      return skip_unknown(target, memory);
    }
    remember(target, std::move(memory));
    return mistakes.empty() ? Outcome::done() : Outcome::terminal(std::move(mistakes));
  }

  // A key comes only from a machine's row, so an instance that none names was named by one before.
  // Its ports are closed once, and then it is forgotten.
  Outcome close_released(const std::string& target, Memory memory, const std::stop_token& stop) {
    const bool other_mode = options_.mode == Mode::global || target == global_target;
    if (other_mode || !is_safe_target(target)) return Outcome::done();
    // There will be no resync to make up for a listing that is out of date.
    memory.listing.reset();
    try {
      converge(target, {}, memory, stop);
    } catch (const UnknownTarget&) {
      log(target, "released, and already gone");
    }
    return Outcome::done();
  }

  void converge(const std::string& target, PortSet wanted, Memory& memory,
                const std::stop_token& stop) {
    // Half the interval, so that a listing made at one resync is too old at the next.
    const Instant now = db_.clock().steady();
    if (!memory.listing || now - memory.listed_at >= options_.resync / 2) {
      memory.listing = memory.provider->list(target, stop);
      memory.listed_at = now;
    }
    const PortChange change = diff(memory.listing->open, wanted);
    const bool repair = memory.listing->needs_repair;
    if (!options_.dry_run && (repair || !change.empty())) {
      memory.provider->apply(target, change, wanted, stop);
    }
    const bool dry = options_.dry_run;
    if (repair) log(target, dry ? "would install the rules" : "installed the rules");
    if (!change.close.empty()) {
      log(target, (dry ? "would close " : "closed ") + describe(change.close));
    }
    if (!change.open.empty()) {
      log(target, (dry ? "would open " : "opened ") + describe(change.open));
    }
    memory.listing = Listing{.open = std::move(wanted)};
    memory.times_unknown = 0;
  }

  Outcome skip_unknown(const std::string& target, const Memory& memory) {
    const std::uint64_t times = memory.times_unknown + 1;
    if (times == 1) log(target, "skipped until the provider knows this instance");
    remember(target, {.provider = memory.provider, .times_unknown = times});
    const Backoff backoff{.first = std::min(options_.unknown_delay, options_.resync),
                          .longest = options_.resync};
    return Outcome::requeue_after(backoff.delay_after(times));
  }

  Memory recall(const std::string& target) {
    const std::scoped_lock lock(mutex_);
    auto entry = memories_.extract(target);
    if (entry && entry.mapped().provider == provider_) return std::move(entry.mapped());
    return {.provider = provider_};
  }

  void remember(const std::string& target, Memory memory) {
    const std::scoped_lock lock(mutex_);
    memories_.emplace(target, std::move(memory));
  }

  Database db_;
  FirewallerOptions options_;
  std::atomic<std::uint64_t> rows_read_ = 0;
  Demand demand_;

  std::mutex mutex_;
  std::shared_ptr<Provider> provider_;
  std::map<std::string, Memory> memories_;
};

Firewaller::Firewaller(const Database& db, FirewallerOptions options)
    : targets_(std::make_unique<Targets>(db, std::move(options))),
      reconciler_(db, targets_->reconciler_options()),
      revisiter_(revisit_failures, std::cref(reconciler_), targets_->resync()) {}

Firewaller::~Firewaller() = default;

void Firewaller::set_provider(std::shared_ptr<Provider> provider) {
  targets_->set_provider(std::move(provider));
  reconciler_.resync();
}

std::uint64_t Firewaller::rows_read() const { return targets_->rows_read(); }

void Firewaller::stop() { reconciler_.stop(); }

}  // namespace wakedb::firewall
