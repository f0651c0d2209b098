#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "firewall/provider.h"

namespace wakedb::firewall {

/// A table, in a form that is the same whichever version of nftables listed it. Each string is the
/// JSON of one object, to be compared and not to be read.
struct NftablesListing {
  /// Every object but the rules, sorted, and without the ports of `open`.
  std::vector<std::string> frame;
  /// In their order.
  std::vector<std::string> rules;
  /// The plain port numbers in the sets `open_tcp` and `open_udp`.
  PortSet open;
};

/// Takes the JSON that nftables gives for `list table`, which libnftables-json(5) describes.
NftablesListing parse_nftables_listing(std::string_view json);

}  // namespace wakedb::firewall
