#include <wakedb/reconciler.h>

#include <fstream>
#include <iomanip>
#include <iostream>

#include "agent.h"
#include "device.wakedb.h"

namespace agent {
namespace {

namespace fs = std::filesystem;

bool is_file_name(const std::string& name) {
  if (name.empty() || name == "." || name == "..") return false;
  return name.find('/') == std::string::npos && name.find('\0') == std::string::npos;
}

// It writes in place, so that version 1 leaves alone a mode that version 2 has set.
void write_file(const fs::path& path, const device::Setting& setting) {
  std::ofstream file(path);
  if (!file) throw std::runtime_error("cannot open the file");
#if AGENT_VERSION >= 2
  fs::permissions(path, fs::perms(setting.owner_only ? 0600 : 0644));
#endif
  file << setting.value;
  file.close();
  if (!file) throw std::runtime_error("cannot write the file");
}

wakedb::Outcome reconcile(const wakedb::Attempt& attempt, const fs::path& directory) {
  const std::string& name = attempt.key;
  const auto setting = attempt.db.get(device::desired, name);
  if (!is_file_name(name)) {
    return setting ? wakedb::Outcome::terminal("not a file name") : wakedb::Outcome::done();
  }

  if (setting) {
    write_file(directory / name, *setting);
  } else {
    fs::remove(directory / name);
  }

  // A put that changes nothing takes no revision, so a resync adds nothing to the log.
  attempt.write({.type = device::Report}, [&](wakedb::WriteTxn& txn) {
    if (setting) {
      txn.put(device::actual, {.name = name, .value = setting->value});
    } else {
      txn.erase(device::actual, name);
    }
  });
  return wakedb::Outcome::done();
}

std::vector<std::string> file_names(const fs::path& directory) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

}  // namespace

bool apply(const wakedb::Database& db, const fs::path& directory) {
  fs::create_directories(directory);
  wakedb::Reconciler reconciler(
      db, {.name = "agent",
           .topics = {"Setting"},
           .reconcile = [&](const auto& attempt) { return reconcile(attempt, directory); },
           .existing = [&] { return file_names(directory); },
           // Files may have been edited while it was down, or written by the other version.
           .resync_on_start = true});
  // On a device it would go on running, with wait_stopped().
  reconciler.wait_attempted_through(db.revision());
  const auto failures = reconciler.failures();
  reconciler.stop();

  for (const auto& failure : failures) {
    std::cerr << std::quoted(failure.key) << ": " << failure.reason << '\n';
  }
  return failures.empty();
}

}  // namespace agent
