#include <fmt/format.h>

#include "nats/promotion.h"
#include "nats_arguments.h"
#include "program/lock_waits.h"
#include "program/stop_signal.h"

namespace wakedb::cli {
namespace {

void promote_replica(const Arguments& arguments, Output& output) {
  const nats::Address address = nats_address(arguments);
  const program::StopSignal signal({});
  const nats::PromoteOptions options{
      .address = address,
      .name = relay_name(arguments),
      .force = arguments.has("--force"),
      .supervision = nats_supervision(arguments, signal.token()),
      .database = program::with_lock_waits({}, arguments.duration("--timeout"))};
  const nats::LibraryScope library;
  const auto [revision, epoch] = nats::promote(arguments.text("REPLICA"), options);
  output.line(output.for_people()
                  ? fmt::format("writable at revision {}, in epoch {}", revision, epoch)
                  : fmt::format(R"({{"revision":{},"epoch":{}}})", revision, epoch));
}

}  // namespace

Command promote_command() {
  return {
      .name = "promote",
      .summary = "Make a replica the primary, and fence the old one",
      .details =
          "It begins a new epoch in the stream, applies every record before that point, and\n"
          "makes the replica writable in place. No later commit of the old primary enters\n"
          "the stream. Of two promotions that race, one exits with 1.\n\n"
          "Then run \"wakedb relay --replicate\" on it.",
      .parameters = with_nats_parameters(
          {.name = "REPLICA", .help = "The replica's directory"},
          {{.name = "--consumer", .value = "NAME", .help = "Its relay's name; by default relay-S"},
           {.name = "--force", .help = "Even with an empty stream or an unfinished promotion"}}),
      .examples = {"wakedb promote replica --nats nats://bus:4222 --stream tasks"},
      .run = promote_replica};
}

}  // namespace wakedb::cli
