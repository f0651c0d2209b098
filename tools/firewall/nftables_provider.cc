#include "nftables_provider.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nftables/libnftables.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <sstream>
#include <vector>

// Only numbers and the literals of this file go into a command.

namespace wakedb::firewall {
namespace {

// The table without its rules and elements, as nftables lists it but for indentation.
constexpr std::string_view frame = R"(table inet wakedb {
set open_tcp {
type inet_service
}
set open_udp {
type inet_service
}
chain input {
type filter hook input priority filter; policy accept;
}
}
)";

using Rules = std::vector<std::string>;

// They only ever reject, so the verdicts of other tables stand. A TCP connection is judged by its
// first packet alone: connection tracking would take one that is older than the table for new.
Rules rules_for(PortRange range) {
  const std::string ports = range.first == range.last
                                ? std::to_string(range.first)
                                : fmt::format("{}-{}", range.first, range.last);
  return {"tcp dport " + ports +
              " tcp dport != @open_tcp tcp flags syn / syn,ack reject with tcp reset",
          "udp dport " + ports + " udp dport != @open_udp ct state ! established,related reject"};
}

struct Reply {
  bool ok = false;
  // The output, or the first line of the complaint.
  std::string text;
};

Reply try_commands(const std::string& commands) {
  // libnftables has global state. A context is not reused, because it caches the ruleset.
  static std::mutex library;
  const std::scoped_lock lock(library);
  const std::unique_ptr<nft_ctx, void (*)(nft_ctx*)> context(nft_ctx_new(NFT_CTX_DEFAULT),
                                                             nft_ctx_free);
  if (!context || nft_ctx_buffer_output(context.get()) != 0 ||
      nft_ctx_buffer_error(context.get()) != 0) {
    throw std::runtime_error("cannot start libnftables");
  }
  if (nft_run_cmd_from_buffer(context.get(), commands.c_str()) == 0) {
    return {true, nft_ctx_get_output_buffer(context.get())};
  }
  const std::string complaint = nft_ctx_get_error_buffer(context.get());
  return {false, complaint.substr(0, complaint.find('\n'))};
}

[[noreturn]] void fail(const Reply& reply) {
  const bool forbidden =
      reply.text.empty() || reply.text.find(std::strerror(EPERM)) != reply.text.npos;
  throw std::runtime_error(fmt::format("nftables: {}{}",
                                       reply.text.empty() ? "refused" : reply.text,
                                       forbidden ? " (it needs CAP_NET_ADMIN)" : ""));
}

// Our table as it is. All is empty if it is missing.
struct Table {
  std::string frame;
  Rules rules;
  PortSet open;
};

void add_elements(const std::string& line, Protocol protocol, PortSet& ports) {
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    if (word.ends_with(',')) word.pop_back();
    if (const auto number = parse_port_number(word)) ports.insert({*number, protocol});
  }
}

Table read_table() {
  const Reply reply = try_commands("list table inet wakedb");
  if (!reply.ok && reply.text.find(std::strerror(ENOENT)) != std::string::npos) return {};
  if (!reply.ok) fail(reply);

  Table table;
  Protocol protocol = Protocol::tcp;
  bool in_elements = false;
  std::istringstream lines(reply.text);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.starts_with("set open_udp")) protocol = Protocol::udp;
    if (in_elements || line.starts_with("elements = {")) {
      add_elements(line, protocol, table.open);
      in_elements = !line.ends_with('}');
    } else if (line.starts_with("tcp dport ") || line.starts_with("udp dport ")) {
      table.rules.push_back(line);
    } else {
      table.frame += line + "\n";
    }
  }
  return table;
}

std::string element_commands(std::string_view verb, const PortSet& ports) {
  std::string commands;
  for (const Protocol protocol : {Protocol::tcp, Protocol::udp}) {
    std::vector<std::uint16_t> numbers;
    for (const Port port : ports) {
      if (port.protocol == protocol) numbers.push_back(port.number);
    }
    if (numbers.empty()) continue;
    commands += fmt::format("{} element inet wakedb open_{} {{ {} }}\n", verb, to_string(protocol),
                            fmt::join(numbers, ", "));
  }
  return commands;
}

class NftablesProvider : public Provider {
 public:
  NftablesProvider(std::string target, PortRange range)
      : target_(std::move(target)), range_(range), rules_(rules_for(range)) {}

  Listing list(const std::string& target, std::stop_token /*stop*/) override {
    if (target != target_) throw UnknownTarget();
    Table table = read_table();
    return {.open = std::move(table.open),
            .needs_repair = table.frame != frame || table.rules != rules_};
  }

  // It starts from the table as it is now, which an outsider may have changed since the listing.
  void apply(const std::string& target, const PortChange& /*change*/, const PortSet& wanted,
             std::stop_token /*stop*/) override {
    if (target != target_) throw UnknownTarget();
    Table table = read_table();
    std::string commands;
    if (table.frame != frame) {
      // Adding it first lets the deletion succeed whether or not it exists.
      commands = fmt::format("add table inet wakedb\ndelete table inet wakedb\n{}", frame);
      table = {};
    }
    if (table.rules != rules_) {
      commands += "flush chain inet wakedb input\n";
      for (const std::string& rule : rules_) {
        commands += "add rule inet wakedb input " + rule + "\n";
      }
    }
    const PortChange change = diff(table.open, wanted);
    commands += element_commands("delete", change.close) + element_commands("add", change.open);
    if (commands.empty()) return;
    if (const Reply reply = try_commands(commands); !reply.ok) fail(reply);
  }

  bool guards(Port port) const override {
    return port.number >= range_.first && port.number <= range_.last;
  }

 private:
  std::string target_;
  PortRange range_;
  Rules rules_;
};

}  // namespace

std::shared_ptr<Provider> make_nftables_provider(std::string target, PortRange range) {
  return std::make_shared<NftablesProvider>(std::move(target), range);
}

}  // namespace wakedb::firewall
