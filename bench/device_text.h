#pragma once

#include <cstddef>
#include <string>

namespace wakedb::bench {

/// Descriptions of `devices` devices, of `bytes_each`, one after the other. Each has a line for its
/// host name, addresses, ids, versions and so on, and is filled up with notes in a made-up
/// language. It is the same on every call, and compresses as real text does, two to three times.
std::string describe_devices(std::size_t devices, std::size_t bytes_each);

}  // namespace wakedb::bench
