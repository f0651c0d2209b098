#pragma once

#include <exception>

namespace wakedb::detail {

/// Runs housekeeping whose failure loses nothing, and returns whether it succeeded.
template <typename Task>
bool attempt(const Task& task) noexcept {
  try {
    task();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace wakedb::detail
