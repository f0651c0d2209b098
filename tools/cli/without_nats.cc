// Stands in for the commands that use NATS, where libnats is missing.

#include "commands.h"

namespace wakedb::cli {
namespace {

Command left_out(std::string_view name) {
  return {
      .name = name,
      .summary = "Left out of this build, which lacks libnats",
      .unavailable = "this wakedb was built without libnats: install it, and build wakedb again"};
}

}  // namespace

Command relay_command() { return left_out("relay"); }
Command follow_command() { return left_out("follow"); }
Command promote_command() { return left_out("promote"); }
Command rejoin_command() { return left_out("rejoin"); }

}  // namespace wakedb::cli
