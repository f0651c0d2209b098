#include "nats/relay.h"

#include "inspect/revision_argument.h"
#include "nats_arguments.h"
#include "parameters.h"
#include "program/stop_signal.h"

namespace wakedb::cli {
namespace {

constexpr std::uint64_t most_stream_replicas = 5;

void run_relay(const Arguments& arguments, Output& output) {
  const nats::Address address = nats_address(arguments);
  const std::optional<std::uint64_t> replicas = arguments.number("--stream-replicas");
  if (replicas && (*replicas < 1 || *replicas > most_stream_replicas)) {
    throw UsageError("--stream-replicas takes 1 to 5");
  }
  const program::StopSignal signal({});
  const Database database = arguments.has("--buffered")
                                ? open_to_write(arguments, Durability::buffered)
                                : open_to_manage(arguments);
  nats::RelayOptions options{.address = address,
                             .name = relay_name(arguments),
                             .replicate = arguments.has("--replicate"),
                             .stream_replicas = replicas,
                             .supervision = nats_supervision(arguments, signal.token())};
  if (arguments.has("--after"))
    options.after = inspect::revision_argument(database, arguments, "--after");
  if (arguments.has("--to")) options.to = inspect::revision_argument(database, arguments, "--to");
  const nats::LibraryScope library;
  print_reached(output, nats::relay(database, options), options.to);
}

}  // namespace

Command relay_command() {
  return {
      .name = "relay",
      .summary = "Publish events to NATS JetStream, each once and in order",
      .details =
          "Each event goes to wakedb.S.event.TOPIC.NAMESPACE.KEY, without its secrets. The\n"
          "stream is created if it is missing. The relay runs until it is stopped, waits\n"
          "out any outage, and resumes after the stream's last message. As a consumer, it\n"
          "keeps the log from being trimmed. A second instance stands by to take over.\n\n"
          "--replicate also publishes the log's records, for \"wakedb follow\". They hold\n"
          "every secret field, and go to the stream S-records. If a replica is promoted, the\n"
          "relay makes its own database refuse writes, and exits with 4.",
      .parameters = with_nats_parameters(
          database_operand,
          {{.name = "--replicate", .help = "Also publish the records, secrets included"},
           {.name = "--buffered", .help = "The database's writers are buffered, or will be"},
           {.name = "--consumer", .value = "NAME", .help = "Its name; by default relay-S"},
           {.name = "--after",
            .value = "REV",
            .help = "Where a new relay begins, if not the floor"},
           {.name = "--to", .value = "REV", .help = "Exit once the stream has this revision"},
           {.name = "--stream-replicas",
            .value = "N",
            .help = "How many servers keep a stream that it creates"}}),
      .examples = {"wakedb relay state --nats nats://bus:4222 --stream tasks",
                   "wakedb relay state --nats tls://a,tls://b,tls://c --stream tasks --replicate"},
      .run = run_relay};
}

}  // namespace wakedb::cli
