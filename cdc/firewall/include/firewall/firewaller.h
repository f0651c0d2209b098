#pragma once

#include <wakedb/database.h>
#include <wakedb/reconciler.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <thread>

#include "firewall/provider.h"

namespace wakedb::firewall {

/// Its name in `wakedb consumers`.
inline constexpr std::string_view consumer_name = "firewall";

enum class Mode {
  instance,  ///< Each machine's instance is a target, and gets that machine's ports.
  global,    ///< One target gets the ports of all machines.
};

struct FirewallerOptions {
  Mode mode = Mode::instance;
  /// Required.
  std::shared_ptr<Provider> provider = {};
  /// Told what it does, a line at a time, from any of its threads. Lines may hold text from rows.
  std::function<void(std::string_view)> log = {};
  /// Lists targets and logs what it would change, but changes neither provider nor database.
  bool dry_run = false;
  /// As for a Reconciler.
  bool stand_by = true;
  /// How many targets it works on at once.
  unsigned workers = 16;
  Backoff backoff = {.first = std::chrono::milliseconds(100), .longest = std::chrono::seconds(30)};
  /// How often every target is listed again, to undo what an outsider has changed.
  Duration resync = std::chrono::minutes(1);
  /// When to ask again about an instance that the provider does not know. It doubles up to
  /// `resync`.
  Duration unknown_delay = std::chrono::seconds(1);
};

/// Keeps a provider's open ports in line with the tables of firewall.fbs. Any thread may call it.
class Firewaller {
 public:
  /// Starts by listing every target. Throws as a Reconciler does, and ErrorCode::schema_mismatch if
  /// the database does not have those tables.
  Firewaller(const Database& db, FirewallerOptions options);
  ~Firewaller();
  Firewaller(const Firewaller&) = delete;
  Firewaller& operator=(const Firewaller&) = delete;

  /// For its waits and failures. Its keys are targets. A target that wants a malformed port, or one
  /// that the provider does not guard, gets its other ports and is then a terminal failure.
  const Reconciler& reconciler() const { return reconciler_; }

  /// Goes through every target again with another provider. What the old one opened stays open.
  void set_provider(std::shared_ptr<Provider> provider);

  /// How many rows it has looked up to learn what a change affects and what a target wants.
  std::uint64_t rows_read() const;

  /// Interrupts the provider's calls and stops, leaving ports as they are. Throws as
  /// Reconciler::stop() does.
  void stop();

 private:
  class Targets;

  std::unique_ptr<Targets> targets_;
  Reconciler reconciler_;
  std::jthread revisiter_;
};

}  // namespace wakedb::firewall
