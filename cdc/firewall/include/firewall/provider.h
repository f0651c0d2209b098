#pragma once

#include <stdexcept>
#include <stop_token>
#include <string>

#include "firewall/ports.h"

namespace wakedb::firewall {

/// The only target in global mode.
inline const std::string global_target = "global";

/// What a provider throws for a target that it does not know.
class UnknownTarget : public std::runtime_error {
 public:
  UnknownTarget() : std::runtime_error("the provider does not know this target") {}
};

/// A target as its provider finds it.
struct Listing {
  PortSet open = {};
  /// The provider's own rules are missing or out of date, so it needs a call to apply() even if the
  /// ports are right.
  bool needs_repair = false;
};

/// Opens and closes real ports. Calls come from several threads, but never two at once for one
/// target, whose name is not empty, does not begin with '-' and holds no control character. A call
/// fails by throwing, and should do so soon after `stop` is requested.
class Provider {
 public:
  virtual ~Provider() = default;

  /// Changes nothing.
  virtual Listing list(const std::string& target, std::stop_token stop) = 0;

  /// Makes `change`, after which exactly `wanted` is open. A call that fails may have made any part
  /// of it.
  virtual void apply(const std::string& target, const PortChange& change, const PortSet& wanted,
                     std::stop_token stop) = 0;

  /// A wanted port that it does not guard is reported, and never passed to apply().
  virtual bool guards(Port /*port*/) const { return true; }
};

}  // namespace wakedb::firewall
