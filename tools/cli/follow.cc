#include "nats/replicator.h"
#include "nats_arguments.h"
#include "program/lock_waits.h"
#include "program/stop_signal.h"

namespace wakedb::cli {
namespace {

void run_follower(const Arguments& arguments, Output& output) {
  const nats::Address address = nats_address(arguments);
  const program::StopSignal signal({});
  const nats::FollowOptions options{
      .address = address,
      .to = arguments.number("--to"),
      .supervision = nats_supervision(arguments, signal.token()),
      .database = program::with_lock_waits({}, arguments.duration("--timeout"))};
  const nats::LibraryScope library;
  print_reached(output, nats::follow(arguments.text("NEW"), options), options.to);
}

}  // namespace

Command follow_command() {
  return {.name = "follow",
          .summary = "Keep a read-only replica, from a stream that a relay fills",
          .details =
              "The relay must run with --replicate. NEW is missing or empty, a backup of the\n"
              "primary, or the replica of an earlier run. From then on it refuses writes of its\n"
              "own, until \"wakedb promote\". Replication is asynchronous.\n\n"
              "It runs until it is stopped, and waits out any outage. It exits with 4 at a gap,\n"
              "or if the stream holds another history.",
          .parameters = with_nats_parameters(
              {.name = "NEW", .help = "The replica's directory"},
              {{.name = "--to", .value = "N", .help = "Exit once the replica has this revision"}}),
          .examples = {"wakedb follow replica --nats nats://bus:4222 --stream tasks"},
          .run = run_follower};
}

}  // namespace wakedb::cli
