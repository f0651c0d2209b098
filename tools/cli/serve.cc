#include <fmt/format.h>

#include "notice.h"
#include "parameters.h"
#include "program/json_string.h"
#include "program/stop_signal.h"
#include "serve/access.h"
#include "serve/http_server.h"
#include "serve/routes.h"

namespace wakedb::cli {
namespace {

constexpr std::string_view default_address = "127.0.0.1:8646";
constexpr std::size_t default_max_streams = 200;

serve::ServerOptions server_options(const Arguments& arguments) {
  serve::ServerOptions options{
      .address = serve::parse_address(arguments.has("--listen") ? arguments.text("--listen")
                                                                : default_address),
      .certificate_file = std::string(text_or_empty(arguments, "--tls-cert")),
      .key_file = std::string(text_or_empty(arguments, "--tls-key"))};
  const bool wants_tls = arguments.has("--tls-cert") || arguments.has("--tls-key");
  if (wants_tls && (options.certificate_file.empty() || options.key_file.empty())) {
    throw UsageError("--tls-cert and --tls-key go together, and each names a file");
  }
  if (arguments.has("--stall-timeout")) {
    options.stall_timeout =
        program::period_of("--stall-timeout", arguments.text("--stall-timeout"));
  }
  return options;
}

std::size_t max_streams_argument(const Arguments& arguments) {
  const std::size_t count = arguments.number("--max-streams").value_or(default_max_streams);
  if (count < 1 || count > serve::most_streams) {
    throw UsageError(fmt::format("--max-streams takes 1 to {}", serve::most_streams));
  }
  return count;
}

serve::Access access_for(const serve::Address& address, const Arguments& arguments) {
  serve::Access access{.checks_host = address.is_loopback, .hosts = arguments.all("--allow-host")};
  access.checks_host |= !access.hosts.empty();
  if (arguments.has("--token-file")) {
    access.token = serve::read_token(arguments.text("--token-file"));
  } else if (!address.is_loopback) {
    throw UsageError(
        fmt::format("other machines can reach {}, so it needs --token-file", address.host));
  }
  return access;
}

void serve_database(const Arguments& arguments, Output& output) {
  const serve::ServerOptions options = server_options(arguments);
  const std::size_t max_streams = max_streams_argument(arguments);
  serve::Access access = access_for(options.address, arguments);
  const Database database = open_to_read(arguments);
  const program::StopSignal signal({});
  serve::Site site{.database = database,
                   .access = std::move(access),
                   .max_streams = max_streams,
                   .stop = signal.token()};
  serve::HttpServer server(options, site.traffic, [&site](const serve::Request& request) {
    return serve::answer(site, request);
  });
  if (!options.address.is_loopback && options.key_file.empty()) {
    notice("serve", "without --tls-cert, the token and the data cross the network as plain text");
  }
  output.line(output.for_people()
                  ? "Serving at " + output.styled(Style::cyan, server.url())
                  : fmt::format(R"({{"url":{}}})", program::json_string(server.url())));
  output.flush();
  server.run(signal.token());
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Serve events, rows, history and an audit page over HTTP",
      .details =
          "It only reads, and never shows a secret. /v1/event/stream speaks Nomad's\n"
          "protocol, / is the audit page, and /metrics is for Prometheus. It prints its\n"
          "URL once it listens, and runs until a signal. Without --token-file it admits\n"
          "only those users of this machine who could read the database's files.",
      .parameters =
          {database_operand,
           {.name = "--listen", .value = "HOST:PORT", .help = "By default, 127.0.0.1:8646"},
           {.name = "--token-file",
            .value = "FILE",
            .help = "Require this token; needed beyond loopback"},
           {.name = "--tls-cert", .value = "FILE", .help = "Speak TLS with this PEM chain"},
           {.name = "--tls-key", .value = "FILE", .help = "The certificate's PEM key"},
           {.name = "--allow-host",
            .value = "NAME",
            .help = "Accept this Host besides loopback's names",
            .repeated = true},
           {.name = "--max-streams", .value = "N", .help = "Open event streams; by default 200"},
           {.name = "--stall-timeout",
            .value = "D",
            .help = "Drop a client that stops reading; by default 30s"}},
      .examples = {"wakedb serve state",
                   "wakedb serve state --listen 0.0.0.0:8646 --token-file token"},
      .run = serve_database};
}

}  // namespace wakedb::cli
