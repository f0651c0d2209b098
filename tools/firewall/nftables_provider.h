#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "firewall/provider.h"

namespace wakedb::firewall {

/// Both ends are included.
struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

/// Serves `target` with the table `inet wakedb` of this process's network namespace, which rejects
/// new traffic to the ports of `range` that are not open. It reads and changes no other table, and
/// each change is one nftables transaction.
std::shared_ptr<Provider> make_nftables_provider(std::string target, PortRange range);

}  // namespace wakedb::firewall
