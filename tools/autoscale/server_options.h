#pragma once

#include <string>
#include <string_view>

namespace wakedb::autoscale {

/// Options of HAProxy's `server` lines, such as `ssl verify none`, that are safe to put at the end
/// of a command: they cannot end it or begin another.
class ServerOptions {
 public:
  ServerOptions() = default;
  /// Throws std::runtime_error for text that is not safe, and for an option that would take a
  /// server's weight or state out of the autoscaler's hands. HAProxy judges the rest.
  explicit ServerOptions(std::string_view text);

  /// Each word, after a space.
  const std::string& words() const { return words_; }
  bool has_health_check() const { return has_health_check_; }

 private:
  std::string words_;
  bool has_health_check_ = false;
};

}  // namespace wakedb::autoscale
