#include "haproxy.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <system_error>
#include <thread>
#include <utility>

#include "program/arguments.h"
#include "program/text_parts.h"
#include "socket.h"
#include "words.h"

namespace wakedb::autoscale {
namespace {

using Row = std::vector<std::string_view>;

constexpr std::uint16_t max_weight = 256;

[[noreturn]] void unexpected(std::string_view command, std::string_view reply) {
  throw std::runtime_error(fmt::format("HAProxy answered \"{}\" with \"{:.200}\"", command, reply));
}

// "backend/server". Every name passes through here, so that none can add a word or a command.
std::string target(const std::string& lb, const std::string& server) {
  std::string without_colons = server;
  std::ranges::replace(without_colons, ':', '.');
  if (!is_plain_name(lb) || !is_plain_name(without_colons)) {
    throw std::runtime_error(fmt::format("\"{}/{}\" is not a name to give HAProxy", lb, server));
  }
  return lb + "/" + server;
}

std::string_view state_word(Condition condition) {
  if (condition == Condition::enabled) return "ready";
  return condition == Condition::draining ? "drain" : "maint";
}

// Finds a reply's fields by the names in its header.
class Columns {
 public:
  explicit Columns(Row names) : names_(std::move(names)) {}

  std::string_view text(const Row& row, std::string_view name) const {
    const auto place = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    if (place < std::min(names_.size(), row.size())) return row[place];
    throw std::runtime_error(fmt::format("HAProxy's answer has no {}", name));
  }

  std::uint64_t number(const Row& row, std::string_view name) const {
    if (const auto value = program::parse_whole_number(text(row, name))) return *value;
    throw std::runtime_error(fmt::format("HAProxy's {} is not a number", name));
  }

 private:
  Row names_;
};

}  // namespace

Condition condition_of_admin_state(std::uint64_t flags) {
  // Two other flags only record history, and outlast `state ready`: 0x04 that the configuration
  // says `disabled`, and 0x40 that the server's host name was changed.
  constexpr std::uint64_t in_maintenance = 0x01 | 0x02 | 0x20;
  constexpr std::uint64_t in_drain = 0x08 | 0x10;
  if ((flags & in_maintenance) != 0) return Condition::disabled;
  return (flags & in_drain) != 0 ? Condition::draining : Condition::enabled;
}

HaProxy::HaProxy(std::string socket_path, std::chrono::milliseconds timeout,
                 OptionsByBackend options)
    : socket_path_(std::move(socket_path)), timeout_(timeout), options_(std::move(options)) {
  options_.try_emplace("");
  check_socket_path(socket_path_);
}

void HaProxy::check(const Attachment& attachment) {
  if (attachment.weight <= max_weight) return;
  throw Refusal(
      fmt::format("weight is {}, over HAProxy's limit of {}", attachment.weight, max_weight));
}

std::vector<Node> HaProxy::list(const std::string& lb) {
  if (!is_plain_name(lb)) throw Refusal(fmt::format("lb must be {}", plain_name_rule));
  const std::string command = "show servers state " + lb;
  const std::string reply = ask(command);
  if (reply.starts_with("Can't find backend")) return {};
  const std::vector<Row> lines = words_by_line(reply);
  if (lines.size() < 2 || lines[0] != Row{"1"} || lines[1][0] != "#") unexpected(command, reply);

  const Columns columns({lines[1].begin() + 1, lines[1].end()});
  std::vector<Node> nodes;
  for (auto row = lines.begin() + 2; row != lines.end(); ++row) {
    const std::uint64_t admin_state = columns.number(*row, "srv_admin_state");
    nodes.push_back({.lb = lb,
                     .id = std::string(columns.text(*row, "srv_name")),
                     .address = std::string(columns.text(*row, "srv_addr")),
                     .port = static_cast<std::uint16_t>(columns.number(*row, "srv_port")),
                     .weight = static_cast<std::uint16_t>(columns.number(*row, "srv_uweight")),
                     .condition = condition_of_admin_state(admin_state)});
  }
  // By its number, because a frontend may share the backend's name.
  if (!nodes.empty()) count_connections(columns.number(lines[2], "be_id"), nodes);
  return nodes;
}

void HaProxy::count_connections(std::uint64_t backend_id, std::vector<Node>& nodes) const {
  const std::string command = fmt::format("show stat {} 4 -1", backend_id);
  const std::string reply = ask(command);
  if (!reply.starts_with("# ")) unexpected(command, reply);
  const Row lines = program::split(std::string_view(reply).substr(2), '\n');
  const Columns columns(program::split(lines[0], ','));

  std::map<std::string_view, std::int64_t> connections;
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    const Row row = program::split(*line, ',');
    if (columns.text(row, "pxname") != nodes[0].lb) continue;
    connections[columns.text(row, "svname")] =
        static_cast<std::int64_t>(columns.number(row, "scur") + columns.number(row, "qcur"));
  }
  for (Node& node : nodes) {
    const auto found = connections.find(node.id);
    if (found != connections.end()) node.connections = found->second;
  }
}

// A new server starts in maintenance. If this stops half way, the next plan changes its condition.
void HaProxy::add(const std::string& address, const Attachment& attachment) {
  if (!is_ip_address(address)) {
    throw std::runtime_error(fmt::format("\"{}\" is not an IP address", address));
  }
  const std::string name =
      target(attachment.lb, fmt::format("wakedb-{}-{}", address, attachment.port));
  order(fmt::format("add server {} {}:{} weight {}{}", name, address, attachment.port,
                    attachment.weight, options_for(attachment.lb).words()),
        "New server registered");
  set_condition(attachment.lb, name, attachment.condition);
}

void HaProxy::change(const Node& node, std::uint16_t weight, Condition condition) {
  const std::string name = target(node.lb, node.id);
  if (weight != node.weight) order(fmt::format("set server {} weight {}", name, weight));
  set_condition(node.lb, name, condition);
}

// A server that is added with `check` is not checked until it is told to begin. That goes with each
// change of state, so that it is not left out when add() stops half way.
void HaProxy::set_condition(const std::string& lb, const std::string& name,
                            Condition condition) const {
  if (options_for(lb).has_health_check()) {
    const std::string command = "enable health " + name;
    const std::string reply = ask(command);
    // A server that is older than the option has no check to begin.
    if (!reply.empty() && reply.find("not configured") == reply.npos) unexpected(command, reply);
  }
  order(fmt::format("set server {} state {}", name, state_word(condition)));
}

const ServerOptions& HaProxy::options_for(const std::string& lb) const {
  return options_.at(options_.contains(lb) ? lb : "");
}

void HaProxy::remove(const Node& node) {
  constexpr int most_tries = 40;
  constexpr std::chrono::milliseconds pause{25};
  const std::string name = target(node.lb, node.id);
  if (!order_if_present(fmt::format("set server {} state maint", name))) return;
  const std::string command = "del server " + name;
  for (int tries = 1;; ++tries) {
    const std::string reply = ask(command);
    if (reply.starts_with("Server deleted") || reply.starts_with("No such server")) return;
    if (tries == most_tries || reply.find("connections") == std::string::npos) {
      unexpected(command, reply);
    }
    std::this_thread::sleep_for(pause);
    if (!order_if_present("shutdown sessions server " + name)) return;
  }
}

std::optional<std::string> HaProxy::process() const {
  std::string reply;
  try {
    reply = ask_unix_socket(socket_path_, "show info\n", std::chrono::seconds(1));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  for (const Row& line : words_by_line(reply)) {
    if (line.size() == 2 && line[0] == "Pid:") return std::string(line[1]);
  }
  return std::nullopt;
}

std::string HaProxy::ask(const std::string& command) const {
  std::string reply = ask_unix_socket(socket_path_, command + "\n", timeout_);
  // A whole answer ends with a newline, even an empty one, and a whole table with a blank line.
  const bool is_table = reply.starts_with("1\n") || reply.starts_with("# ");
  if (!reply.ends_with(is_table ? "\n\n" : "\n")) {
    throw std::runtime_error(fmt::format("HAProxy's answer to \"{}\" was cut short", command));
  }
  reply.erase(reply.find_last_not_of('\n') + 1);
  return reply;
}

bool HaProxy::order_if_present(const std::string& command) const {
  const std::string reply = ask(command);
  if (reply.starts_with("No such server")) return false;
  if (!reply.empty()) unexpected(command, reply);
  return true;
}

void HaProxy::order(const std::string& command, std::string_view success) const {
  const std::string reply = ask(command);
  // Warnings may come before the words of success.
  const bool worked = success.empty() ? reply.empty() : reply.find(success) != std::string::npos;
  if (!worked) unexpected(command, reply);
}

}  // namespace wakedb::autoscale
