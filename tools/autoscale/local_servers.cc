#include "local_servers.h"

#include <fmt/format.h>

#include <filesystem>
#include <limits>
#include <random>

#include "detached_process.h"
#include "program/arguments.h"
#include "program/text_parts.h"
#include "socket.h"
#include "words.h"

namespace wakedb::autoscale {
namespace {

namespace fs = std::filesystem;

// A missing directory is an empty one: see check_provider().
// Any other failure must not pass for "no servers".
std::vector<std::string> names_in(const std::string& directory) {
  std::error_code error;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    names.push_back(entry.path().filename());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw std::system_error(error, "cannot read " + directory);
  }
  return names;
}

// Random, so that autoscalers with different directories keep out of each other's way.
std::string random_loopback_address() {
  std::random_device random;
  std::uniform_int_distribution<int> part(1, 254);
  return fmt::format("127.{}.{}.{}", part(random), part(random), part(random));
}

}  // namespace

void LocalServers::check(const std::string& launch_config) {
  if (launches_.contains(launch_config)) return;
  throw Refusal(
      fmt::format("launch_config is \"{0}\", but the settings have no launch.{0}", launch_config));
}

std::vector<std::string> LocalServers::groups() {
  std::vector<std::string> names = names_in(directory_);
  std::erase_if(names, [&](const std::string& name) {
    return !is_plain_name(name) || !fs::is_directory(directory_ + "/" + name) ||
           entries(name).empty();
  });
  return names;
}

std::vector<ServerReport> LocalServers::list(const std::string& group) {
  std::vector<ServerReport> reports;
  for (const Entry& entry : entries(group)) {
    const DetachedProcess::State state = DetachedProcess(entry.path).state();
    if (state == DetachedProcess::State::unstarted) continue;
    reports.push_back({entry.id, ServerState::error, entry.address});
    if (state == DetachedProcess::State::running) {
      reports.back().state = is_ready(entry) ? ServerState::active : ServerState::build;
    }
  }
  return reports;
}

void LocalServers::create(const std::string& group, const std::string& id,
                          const std::string& launch_config) {
  check(launch_config);
  const Launch& launch = launches_.at(launch_config);
  const Entry entry = reserve(group, id, launch.port);
  std::vector<std::string> words = launch.words;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    program::replace_all(*word, "{address}", entry.address);
    program::replace_all(*word, "{port}", std::to_string(entry.port));
    program::replace_all(*word, "{group}", group);
    program::replace_all(*word, "{id}", id);
  }
  DetachedProcess(entry.path).start(words, log_path(group, id));
}

void LocalServers::remove(const std::string& group, const std::string& id) {
  const std::string log = log_path(group, id);
  for (const Entry& entry : entries(group)) {
    if (entry.id != id) continue;
    const DetachedProcess process(entry.path);
    const bool failed = process.state() != DetachedProcess::State::running || !is_ready(entry);
    if (failed && fs::exists(log)) {
      fs::rename(log, fmt::format("{}/{}/last-failure.txt", directory_, group));
    }
    process.remove(stop_timeout_);
    const std::lock_guard lock(mutex_);
    ready_.erase(entry.path);
  }
  fs::remove(log);
}

std::vector<LocalServers::Entry> LocalServers::entries(const std::string& group) const {
  std::vector<Entry> found;
  for (const std::string& name : names_in(directory_ + "/" + group)) {
    const auto parts = program::split(name, '@');
    if (parts.size() != 3 || !is_plain_name(parts[0]) || !parts[1].starts_with("127.")) continue;
    const auto port = program::parse_whole_number(parts[2]);
    if (!port || *port > std::numeric_limits<std::uint16_t>::max()) continue;
    found.push_back({fmt::format("{}/{}/{}", directory_, group, name), std::string(parts[0]),
                     std::string(parts[1]), static_cast<std::uint16_t>(*port)});
  }
  return found;
}

// The file's name holds the address, so that one atomic step gives the server both.
LocalServers::Entry LocalServers::reserve(const std::string& group, const std::string& id,
                                          std::uint16_t port) {
  constexpr int most_tries = 20;
  // Also among the providers that old and new settings have made.
  static std::mutex choosing;
  const std::lock_guard lock(choosing);
  std::set<std::string> taken;
  for (const std::string& other : groups()) {
    for (const Entry& entry : entries(other)) {
      if (other == group && entry.id == id) return entry;
      taken.insert(entry.address);
    }
  }
  for (int tries = 0; tries < most_tries; ++tries) {
    const std::string address = random_loopback_address();
    if (taken.contains(address) || !is_free(address, port)) continue;
    fs::create_directories(directory_ + "/" + group);
    Entry entry{fmt::format("{}/{}/{}@{}@{}", directory_, group, id, address, port), id, address,
                port};
    DetachedProcess(entry.path).reserve();
    return entry;
  }
  throw std::runtime_error(fmt::format("something listens on port {} at every address", port));
}

bool LocalServers::is_ready(const Entry& entry) {
  std::unique_lock lock(mutex_);
  if (ready_.contains(entry.path)) return true;
  lock.unlock();
  if (!accepts_connections(entry.address, entry.port)) return false;
  lock.lock();
  ready_.insert(entry.path);
  return true;
}

std::string LocalServers::log_path(const std::string& group, const std::string& id) const {
  return fmt::format("{}/{}/{}.log", directory_, group, id);
}

}  // namespace wakedb::autoscale
