#include "nftables_provider.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nftables/libnftables.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <vector>

#include "nftables_listing.h"

// Only numbers and the literals of this file go into a command.

namespace wakedb::firewall {
namespace {

// The table is written in nftables' own language, and compared in its JSON, because the way that it
// prints that language changes between versions. intact_table() is the JSON of these two.

constexpr std::string_view frame_commands = R"(table inet wakedb {
  set open_tcp { type inet_service; }
  set open_udp { type inet_service; }
  chain input { type filter hook input priority filter; policy accept; }
}
)";

// They only ever reject, so the verdicts of other tables stand. A TCP connection is judged by its
// first packet alone: connection tracking would take one that is older than the table for new.
std::string rule_commands(PortRange range) {
  const std::string ports = range.first == range.last
                                ? std::to_string(range.first)
                                : fmt::format("{}-{}", range.first, range.last);
  return fmt::format(
      "add rule inet wakedb input tcp dport {0} tcp dport != @open_tcp"
      " tcp flags syn / syn,ack reject with tcp reset\n"
      "add rule inet wakedb input udp dport {0} udp dport != @open_udp"
      " ct state ! established,related reject\n",
      ports);
}

// What nftables lists after those commands.
NftablesListing intact_table(PortRange range) {
  std::string json = R"({"nftables": [
    {"table": {"family": "inet", "name": "wakedb"}},
    {"set": {"family": "inet", "table": "wakedb", "name": "open_tcp", "type": "inet_service"}},
    {"set": {"family": "inet", "table": "wakedb", "name": "open_udp", "type": "inet_service"}},
    {"chain": {"family": "inet", "table": "wakedb", "name": "input",
               "type": "filter", "hook": "input", "prio": 0, "policy": "accept"}},
    {"rule": {"family": "inet", "table": "wakedb", "chain": "input", "expr": [
      {"match": {"left": {"payload": {"protocol": "tcp", "field": "dport"}},
                 "op": "==", "right": PORTS}},
      {"match": {"left": {"payload": {"protocol": "tcp", "field": "dport"}},
                 "op": "!=", "right": "@open_tcp"}},
      {"match": {"left": {"&": [{"payload": {"protocol": "tcp", "field": "flags"}},
                                ["syn", "ack"]]},
                 "op": "==", "right": "syn"}},
      {"reject": {"type": "tcp reset"}}]}},
    {"rule": {"family": "inet", "table": "wakedb", "chain": "input", "expr": [
      {"match": {"left": {"payload": {"protocol": "udp", "field": "dport"}},
                 "op": "==", "right": PORTS}},
      {"match": {"left": {"payload": {"protocol": "udp", "field": "dport"}},
                 "op": "!=", "right": "@open_udp"}},
      {"match": {"left": {"ct": {"key": "state"}}, "op": "!", "right": ["established", "related"]}},
      {"reject": {"type": "icmpx", "expr": "port-unreachable"}}]}}]})";
  const std::string ports = range.first == range.last
                                ? std::to_string(range.first)
                                : fmt::format(R"({{"range": [{}, {}]}})", range.first, range.last);
  constexpr std::string_view gap = "PORTS";
  for (std::size_t at = json.find(gap); at != std::string::npos; at = json.find(gap, at)) {
    json.replace(at, gap.size(), ports);
  }
  return parse_nftables_listing(json);
}

struct Reply {
  bool ok = false;
  // The output, or the first line of the complaint.
  std::string text;
};

Reply try_commands(const std::string& commands, unsigned output_flags = 0) {
  // libnftables has global state. A context is not reused, because it caches the ruleset.
  static std::mutex library;
  const std::scoped_lock lock(library);
  const std::unique_ptr<nft_ctx, void (*)(nft_ctx*)> context(nft_ctx_new(NFT_CTX_DEFAULT),
                                                             nft_ctx_free);
  if (!context || nft_ctx_buffer_output(context.get()) != 0 ||
      nft_ctx_buffer_error(context.get()) != 0) {
    throw std::runtime_error("cannot start libnftables");
  }
  nft_ctx_output_set_flags(context.get(), output_flags);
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

// Empty if the table is missing.
std::string list_table(unsigned output_flags) {
  Reply reply = try_commands("list table inet wakedb", output_flags);
  if (!reply.ok && reply.text.find(std::strerror(ENOENT)) != std::string::npos) return {};
  if (!reply.ok) fail(reply);
  return std::move(reply.text);
}

// Our table as it is. All is empty if it is missing, or has a flag such as `dormant`.
NftablesListing read_table() {
  // libnftables 1.0.6 uses freed memory when it puts a table's flag into JSON, so the text is asked
  // about flags first. Those of a set are indented further.
  if (list_table(NFT_CTX_OUTPUT_TERSE).find("\n\tflags ") != std::string::npos) return {};
  const std::string json = list_table(NFT_CTX_OUTPUT_JSON);
  return json.empty() ? NftablesListing() : parse_nftables_listing(json);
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
      : target_(std::move(target)), range_(range), intact_(intact_table(range)) {}

  Listing list(const std::string& target, std::stop_token /*stop*/) override {
    if (target != target_) throw UnknownTarget();
    NftablesListing table = read_table();
    return {.open = std::move(table.open),
            .needs_repair = table.frame != intact_.frame || table.rules != intact_.rules};
  }

  // It starts from the table as it is now, which an outsider may have changed since the listing.
  void apply(const std::string& target, const PortChange& /*change*/, const PortSet& wanted,
             std::stop_token /*stop*/) override {
    if (target != target_) throw UnknownTarget();
    NftablesListing table = read_table();
    std::string commands;
    if (table.frame != intact_.frame) {
      // Adding it first lets the deletion succeed whether or not it exists.
      commands = fmt::format("add table inet wakedb\ndelete table inet wakedb\n{}", frame_commands);
      table = {};
    }
    if (table.rules != intact_.rules) {
      commands += "flush chain inet wakedb input\n" + rule_commands(range_);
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
  NftablesListing intact_;
};

}  // namespace

std::shared_ptr<Provider> make_nftables_provider(std::string target, PortRange range) {
  return std::make_shared<NftablesProvider>(std::move(target), range);
}

}  // namespace wakedb::firewall
