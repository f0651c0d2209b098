#pragma once

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace wakedb::bench {

/// Fails the run, with `fault` as the reason, unless `holds`.
inline void require(bool holds, const char* fault) {
  if (!holds) throw std::runtime_error(fault);
}

/// The same for a system call, whose error is added.
inline void require_call(bool succeeded, const char* fault) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), fault);
}

}  // namespace wakedb::bench
