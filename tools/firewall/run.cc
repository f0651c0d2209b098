#include "run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>
#include <optional>

#include "firewall/firewaller.h"
#include "program/activity_log.h"
#include "program/lock_waits.h"
#include "program/settings_file.h"
#include "program/stop_signal.h"
#include "provider_settings.h"

namespace wakedb::firewall {
namespace {

using program::Arguments;
using program::log_activity;
using program::Settings;
using program::UsageError;

constexpr std::uint64_t most_workers = 256;

FirewallerOptions options_from(const Arguments& arguments) {
  const std::string& mode = arguments.text("--mode");
  if (mode != "instance" && mode != "global") {
    throw UsageError(fmt::format("--mode takes instance or global, not \"{}\"", mode));
  }
  FirewallerOptions options{.mode = mode == "global" ? Mode::global : Mode::instance,
                            .log = program::log_line,
                            .dry_run = arguments.has("--dry-run"),
                            .stand_by = !arguments.has("--once")};
  if (const auto workers = arguments.number("--workers")) {
    if (*workers < 1 || *workers > most_workers) {
      throw UsageError(fmt::format("--workers takes a number from 1 to {}", most_workers));
    }
    options.workers = static_cast<unsigned>(*workers);
  }
  if (arguments.has("--resync")) {
    options.resync = program::period_of("--resync", arguments.text("--resync"));
  }
  // One pass must come to an end, however long it takes.
  if (arguments.has("--once")) options.resync = options.unknown_delay = std::chrono::days(1);
  return options;
}

// Before the file is read, or it would be blamed for them.
void check_provider_options(const Arguments& arguments) {
  for (const std::string_view name : provider_setting_names) {
    const std::string option = fmt::format("--{}", name);
    if (arguments.has(option)) check_provider_setting(name, arguments.text(option));
  }
}

// An option wins over the file. That is logged, or an edit would seem to have been taken.
Settings with_options(Settings settings, const Arguments& arguments) {
  for (const std::string_view name : provider_setting_names) {
    const std::string option = fmt::format("--{}", name);
    if (!arguments.has(option)) continue;
    const std::string& given = arguments.text(option);
    std::string& value = settings.emplace(name, given).first->second;
    if (value != given) log_activity("{} overrides {} in the settings file", option, name);
    value = given;
  }
  return settings;
}

void require_all_applied(const std::vector<KeyFailure>& failures) {
  if (failures.empty()) return;
  std::vector<std::string> targets;
  targets.reserve(failures.size());
  for (const KeyFailure& failure : failures) targets.push_back('"' + failure.key + '"');
  throw std::runtime_error(fmt::format(
      "{} failed: {}", targets.size() == 1 ? "a target" : "targets", fmt::join(targets, ", ")));
}

void run(const Arguments& arguments, program::Output& /*output*/) {
  FirewallerOptions options = options_from(arguments);
  check_provider_options(arguments);
  const program::StopSignal signal({});
  program::CallLock calls(arguments.text("DB") + "/firewall.calls");

  // The first settings start it, and later ones come from the file's own thread.
  std::optional<Firewaller> firewaller;
  std::mutex starting;
  const auto apply = [&, mode = options.mode,
                      dry_run = options.dry_run](const Settings& from_file) {
    std::shared_ptr<Provider> provider =
        make_provider(with_options(from_file, arguments), mode, dry_run ? nullptr : &calls);
    const std::scoped_lock lock(starting);
    if (firewaller) return firewaller->set_provider(std::move(provider));
    options.provider = std::move(provider);
  };
  std::optional<program::SettingsFile> settings_file;
  if (arguments.has("--settings")) {
    settings_file.emplace(arguments.text("--settings"), provider_setting_names, apply);
  } else {
    apply({});
  }

  const bool once = arguments.has("--once");
  const Database db = Database::open(
      arguments.text("DB"),
      program::with_lock_waits({.read_only = options.dry_run}, arguments.duration("--timeout")));
  if (!once) log_activity("starting in {} mode on {}", arguments.text("--mode"), db.path());
  if (!once && !options.dry_run && db.consumer_is_active(consumer_name)) {
    log_activity("standing by until the firewaller that is running on this database stops");
  }
  {
    const std::scoped_lock lock(starting);
    firewaller.emplace(db, std::move(options));
  }

  const Reconciler& reconciler = firewaller->reconciler();
  const bool finished = once ? reconciler.wait_attempted_through(db.revision(), signal.token())
                             : reconciler.wait_stopped(signal.token());
  const std::vector<KeyFailure> failures = reconciler.failures();
  firewaller->stop();
  if (!once) return log_activity("stopped, leaving the ports as they are");
  if (!finished) throw std::runtime_error("stopped by a signal before every target was tried");
  require_all_applied(failures);
}

}  // namespace

program::Command run_command() {
  return {.name = "run",
          .summary = "Keep a provider's open ports in line with a database",
          .details =
              "It opens the ports of the units of exposed services and closes all others, until\n"
              "SIGTERM or SIGINT, which leave the ports as they are. What it does goes to\n"
              "standard error.\n\n"
              "An exec provider is run without a shell, as \"PROGRAM list TARGET\" (a port a\n"
              "line; exit 3 for an unknown target), \"PROGRAM open TARGET PORT...\" and\n"
              "\"PROGRAM close TARGET PORT...\".\n\n"
              "The settings file has lines such as \"port-range = 8000-8999\", for provider,\n"
              "port-range, instance and timeout. An option of the same name overrides a line.\n"
              "The file is read again when it changes and on SIGHUP. If it is then invalid, the\n"
              "old settings stay. A duration is written 250ms, 30s or 5m.",
          .parameters =
              {{.name = "DB", .help = "A database with the firewaller's schema"},
               {.name = "--mode",
                .value = "instance|global",
                .help = "A target for each machine, or one for all",
                .required = true},
               {.name = "--provider", .value = "P", .help = "nftables or exec:PROGRAM"},
               {.name = "--port-range",
                .value = "FIRST-LAST",
                .help = "The ports that nftables guards"},
               {.name = "--instance", .value = "ID", .help = "The instance that nftables serves"},
               {.name = "--timeout",
                .value = "DURATION",
                .help = "For PROGRAM (30s), and for another writer (none)"},
               {.name = "--settings", .value = "FILE", .help = "Provider settings that may change"},
               {.name = "--once", .help = "Try each target once; exit 1 if any fails"},
               {.name = "--dry-run", .help = "Log what would change, and change nothing"},
               {.name = "--workers", .value = "N", .help = "Targets to work on at once (16)"},
               {.name = "--resync",
                .value = "DURATION",
                .help = "How often to list every target (1m)"}},
          .examples = {"wakedb-firewall run state --mode instance --provider exec:./cloud-ports",
                       "wakedb-firewall run state --mode global --provider nftables --port-range "
                       "8000-8999"},
          .run = run};
}

}  // namespace wakedb::firewall
