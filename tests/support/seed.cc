#include "support/seed.h"

#include <cstdlib>
#include <iostream>
#include <string>

namespace wakedb::testing {

std::uint64_t seed() {
  const char* text = std::getenv("WAKEDB_SEED");
  const std::uint64_t value = text != nullptr ? std::stoull(text) : 1;
  std::cout << "WAKEDB_SEED=" << value << '\n' << std::flush;
  return value;
}

int rounds(int quick, int thorough) {
  return std::getenv("WAKEDB_LONG") != nullptr ? thorough : quick;
}

}  // namespace wakedb::testing
