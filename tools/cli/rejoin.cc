#include <fmt/format.h>
#include <wakedb/failover.h>

#include "nats/rejoining.h"
#include "nats_arguments.h"
#include "parameters.h"
#include "program/stop_signal.h"

namespace wakedb::cli {
namespace {

void rejoin_as_replica(const Arguments& arguments, Output& output) {
  const nats::Address address = nats_address(arguments);
  const std::string name = relay_name(arguments);
  const std::string& saved = arguments.text("--save");
  const nats::LibraryScope library;
  Revision shared = 0;
  Revision own = 0;
  {
    const program::StopSignal signal({});
    const Database database = open_to_manage(arguments);
    shared = nats::retire(database, address, name, nats_supervision(arguments, signal.token()));
    // A write that was under way has ended once another has had its turn.
    database.write({}, [](const WriteTxn&) {});
    own = database.revision() - shared;
  }
  // Even with no commits left to save, a run that was killed may have left work to complete.
  rewind_replica(arguments.text("DB"), shared, saved);
  nats::drop_relays(open_to_manage(arguments), address.stream, name);
  if (own == 0) own = nats::commits_saved(saved, shared, address, nats_supervision(arguments, {}));
  if (!output.for_people()) {
    output.line(fmt::format(R"({{"revision":{},"saved":{}}})", shared, own));
    return;
  }
  output.line(fmt::format("a replica at revision {}", shared));
  if (own == 0) return;
  output.line(fmt::format("to read the commits that only it had, run: wakedb log {} --after {}",
                          saved, shared));
}

}  // namespace

Command rejoin_command() {
  return {
      .name = "rejoin",
      .summary = "Make an old primary a replica, and save the commits that only it had",
      .details =
          "If it has such commits, the database as it was moves to DIR, and a copy without\n"
          "them takes its place. No program may have it open then.\n\n"
          "Then run \"wakedb follow\" on it.",
      .parameters = with_nats_parameters(database_operand,
                                         {{.name = "--save",
                                           .value = "DIR",
                                           .help = "A new name on the same file system",
                                           .required = true},
                                          {.name = "--consumer",
                                           .value = "NAME",
                                           .help = "Its relay's name; by default relay-S"}}),
      .examples = {"wakedb rejoin state --nats nats://bus:4222 --stream tasks --save state.old"},
      .run = rejoin_as_replica};
}

}  // namespace wakedb::cli
