// Stands in for nftables_provider.cc where libnftables is missing.

#include <stdexcept>

#include "nftables_provider.h"

namespace wakedb::firewall {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps the target.
std::shared_ptr<Provider> make_nftables_provider(std::string /*target*/, PortRange /*range*/) {
  throw std::runtime_error(
      "this wakedb-firewall was built without libnftables: use an exec provider, or install that "
      "library and build it again");
}

}  // namespace wakedb::firewall
