#include "nftables_listing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "program/json_parts.h"

namespace wakedb::firewall {
namespace {

using MembersByName = std::map<std::string, std::string_view>;

MembersByName members_by_name(std::string_view object) {
  MembersByName members;
  for (const auto& [name, value] : program::json_members(object)) members[name] = value;
  return members;
}

std::string comparable(std::string_view value);

std::string comparable(const MembersByName& members) {
  // A set of flags is ["syn","ack"] in nftables 1.0, and {"|":["syn","ack"]} in 1.1.
  if (members.size() == 1 && members.contains("|")) return comparable(members.at("|"));
  std::vector<std::string> parts;
  parts.reserve(members.size());
  for (const auto& [name, value] : members) {
    parts.push_back(fmt::format("\"{}\":{}", name, comparable(value)));
  }
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

// The value without spaces, and with each object's members in order of name.
std::string comparable(std::string_view value) {
  if (value.starts_with('{')) return comparable(members_by_name(value));
  if (!value.starts_with('[')) return std::string(value);
  std::vector<std::string> parts;
  for (const std::string_view element : program::json_elements(value)) {
    parts.push_back(comparable(element));
  }
  return fmt::format("[{}]", fmt::join(parts, ","));
}

// Moves a set's ports to `open`. If it holds anything else, such as a range, the set keeps its
// elements, and so differs from the one that is wanted.
void take_ports(MembersByName& set, PortSet& open) {
  for (const Protocol protocol : {Protocol::tcp, Protocol::udp}) {
    const std::string name = fmt::format("\"open_{}\"", to_string(protocol));
    if (set.at("name") != name || !set.contains("elem")) continue;
    bool only_ports = true;
    for (const std::string_view element : program::json_elements(set.at("elem"))) {
      const auto number = parse_port_number(element);
      if (number) open.insert({*number, protocol});
      only_ports = only_ports && number;
    }
    if (only_ports) set.erase("elem");
  }
}

}  // namespace

NftablesListing parse_nftables_listing(std::string_view json) {
  NftablesListing listing;
  const std::string_view entries = members_by_name(json).at("nftables");
  for (const std::string_view entry : program::json_elements(entries)) {
    for (const auto& [kind, object] : program::json_members(entry)) {
      if (kind == "metainfo") continue;
      MembersByName members = members_by_name(object);
      members.erase("handle");  // The kernel's serial number for the object.
      if (kind == "set") take_ports(members, listing.open);
      (kind == "rule" ? listing.rules : listing.frame)
          .push_back(fmt::format("{{\"{}\":{}}}", kind, comparable(members)));
    }
  }
  // nftables 1.0 lists sets before chains, and 1.1 after them.
  std::ranges::sort(listing.frame);
  return listing;
}

}  // namespace wakedb::firewall
