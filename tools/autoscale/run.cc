#include <autoscale/autoscaler.h>
#include <fmt/format.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "commands.h"
#include "haproxy.h"
#include "program/activity_log.h"
#include "program/lock_waits.h"
#include "program/stop_signal.h"
#include "provider_claim.h"
#include "settings.h"

namespace wakedb::autoscale {
namespace {

void run_once(Autoscaler& autoscaler, Revision revision, const std::stop_token& stop) {
  const Reconciler& reconciler = autoscaler.reconciler();
  do {
    // A wait whose condition holds already does not look at `stop`.
    if (stop.stop_requested() || !reconciler.wait_attempted_through(revision, stop)) {
      throw std::runtime_error("stopped before it was done");
    }
  } while (autoscaler.busy() && !reconciler.wait_stopped({std::chrono::milliseconds(20), stop}));

  // Before the stop, which fails any later turn that it cuts short.
  const std::vector<KeyFailure> failures = reconciler.failures();
  autoscaler.stop();
  if (failures.empty()) return;
  const KeyFailure& first = failures.front();
  throw std::runtime_error(fmt::format(
      "{}{}{}", first.key.empty() ? "" : fmt::format("group \"{}\": ", first.key), first.reason,
      failures.size() > 1 ? fmt::format(" ({} more failed)", failures.size() - 1) : ""));
}

// HAProxy forgets its added servers at a reload, and refuses requests until it has them again. So
// this looks for a new HAProxy process far more often than the groups are polled.
void run_until_stopped(const Reconciler& reconciler,
                       const std::function<std::shared_ptr<HaProxy>()>& current_haproxy,
                       const std::stop_token& stop) {
  constexpr std::chrono::milliseconds interval{100};
  std::optional<std::string> known;
  do {
    const std::shared_ptr<HaProxy> haproxy = current_haproxy();
    const std::optional<std::string> process = haproxy ? haproxy->process() : std::nullopt;
    if (process && process != known) reconciler.resync();
    known = process;
  } while (!reconciler.wait_stopped({interval, stop}) && !stop.stop_requested());
}

void run(const program::Arguments& arguments, program::Output& /*output*/) {
  const ProviderChoice provider = ProviderChoice::parse(arguments.text("--provider"));
  if (provider.kind == ProviderChoice::Kind::local && !arguments.has("--settings")) {
    throw program::UsageError("the local provider needs --settings, which name its commands");
  }
  const auto timeout = arguments.duration("--timeout");
  const program::StopSignal signal({});
  const bool dry_run = arguments.has("--dry-run");
  const std::string& path = arguments.text("DB");
  program::CallLock calls(path + "/autoscale.calls");

  // The settings are read before the autoscaler starts, and again from another thread.
  std::mutex mutex;
  Configuration configuration;
  std::optional<Autoscaler> autoscaler;
  const auto apply = [&](const program::Settings& settings) {
    const std::lock_guard lock(mutex);
    configuration =
        make_configuration(provider, settings, dry_run ? nullptr : &calls, signal.token());
    if (autoscaler) autoscaler->configure(configuration);
  };
  std::optional<program::SettingsFile> settings_file;
  if (arguments.has("--settings")) {
    settings_file.emplace(arguments.text("--settings"), setting_names(), apply);
  } else {
    apply({});
  }

  // Opening it without a schema first refuses a mistyped path, where a new, empty database would
  // disown every server.
  Database::open(path, program::with_lock_waits({.read_only = true}, timeout)).close();
  const Database db =
      Database::open(path, schema(), program::with_lock_waits({.read_only = dry_run}, timeout));
  dry_run ? check_provider(db, provider) : claim_provider(db, provider);
  if (!dry_run && db.consumer_is_active(consumer_name)) {
    if (arguments.has("--once")) throw Error(ErrorCode::busy, "another autoscaler is running");
    program::log_line("another autoscaler is running: standing by");
  }
  {
    const std::lock_guard lock(mutex);
    autoscaler.emplace(db, configuration,
                       AutoscalerOptions{.dry_run = dry_run, .log = program::log_line});
  }
  if (arguments.has("--once")) return run_once(*autoscaler, db.revision(), signal.token());

  program::log_activity("watching the groups in {}", path);
  const auto current_haproxy = [&] {
    const std::lock_guard lock(mutex);
    return std::dynamic_pointer_cast<HaProxy>(configuration.balancers);
  };
  run_until_stopped(autoscaler->reconciler(), current_haproxy, signal.token());
  autoscaler->stop();
  program::log_line("stopped; the servers stay as they are");
}

}  // namespace

program::Command run_command() {
  return {
      .name = "run",
      .summary = "Keep each group's servers in line with its row",
      .details =
          "It runs until SIGTERM or SIGINT, and leaves the servers running. The settings are\n"
          "read again when the file changes, and on SIGHUP. They are lines of name = value:\n"
          "\n"
          "  launch.NAME           Launch config NAME's command, with {address} and {port}\n"
          "  port.NAME             Its {port} (8080)\n"
          "  haproxy-socket        HAProxy's admin socket\n"
          "  haproxy-options       Options for the servers that it adds there, such as ssl\n"
          "  haproxy-options.NAME  The options for backend NAME, in place of those\n"
          "  max-servers           The highest count that a group may have (100)\n"
          "  poll                  How often to look for outside change (5s)\n"
          "  timeout               How long to wait for PROGRAM or HAProxy (20s)\n"
          "  stop-timeout          From a local server's SIGTERM to its SIGKILL (5s)\n"
          "\n"
          "A duration is written 250ms, 30s or 5m.",
      .parameters = {{.name = "DB", .help = "A database that has the autoscaler's schema"},
                     {.name = "--provider",
                      .value = "PROVIDER",
                      .help = "local:DIRECTORY or exec:PROGRAM",
                      .required = true},
                     {.name = "--settings", .value = "FILE", .help = "The settings"},
                     {.name = "--timeout",
                      .value = "DURATION",
                      .help = "Give up after waiting this long for another writer"},
                     {.name = "--dry-run", .help = "Log each group's next steps, and take none"},
                     {.name = "--once", .help = "Exit when every group has converged or failed"}},
      .examples = {"wakedb-autoscale run state --provider local:servers --settings autoscale.conf",
                   "wakedb-autoscale run state --provider exec:./cloud --dry-run --once"},
      .run = run};
}

}  // namespace wakedb::autoscale
