#include "exec_servers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "program/run_process.h"
#include "words.h"

namespace wakedb::autoscale {

std::vector<std::string> ExecServers::groups() {
  const std::string output = call({"groups"}, stop_);
  std::vector<std::string> names;
  for (const auto& words : words_by_line(output)) {
    if (words.size() != 1 || !is_plain_name(words[0])) {
      throw std::runtime_error(fmt::format("{} groups printed \"{:.200}\", and not a group's name",
                                           program_, fmt::to_string(fmt::join(words, " "))));
    }
    names.emplace_back(words[0]);
  }
  return names;
}

std::vector<ServerReport> ExecServers::list(const std::string& group) {
  const std::map<std::string_view, ServerState> states{{"build", ServerState::build},
                                                       {"active", ServerState::active},
                                                       {"error", ServerState::error}};
  const std::string output = call({"list", group}, stop_);
  std::vector<ServerReport> reports;
  for (const auto& words : words_by_line(output)) {
    if (words.size() < 2 || words.size() > 3 || !states.contains(words[1])) {
      throw std::runtime_error(
          fmt::format(R"({} list printed "{:.200}", and not "ID build|active|error [ADDRESS]")",
                      program_, fmt::to_string(fmt::join(words, " "))));
    }
    reports.push_back({std::string(words[0]), states.at(words[1]),
                       words.size() == 3 ? std::string(words[2]) : std::string()});
  }
  return reports;
}

void ExecServers::create(const std::string& group, const std::string& id,
                         const std::string& launch_config) {
  call({"create", group, id, launch_config});
}

void ExecServers::remove(const std::string& group, const std::string& id) {
  call({"delete", group, id});
}

std::string ExecServers::call(std::vector<std::string> words, std::stop_token stop) const {
  words.insert(words.begin(), program_);
  program::RunResult result =
      program::run_process(words, {.timeout = timeout_, .stop = std::move(stop), .lock = lock_});
  if (result.exit_code == 0) return std::move(result.out);
  throw std::runtime_error(fmt::format("{} {} {}", program_, words[1], result.describe()));
}

}  // namespace wakedb::autoscale
