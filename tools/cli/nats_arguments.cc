#include "nats_arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "parameters.h"
#include "program/activity_log.h"
#include "program/text_input.h"
#include "program/text_parts.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t longest_stream_name = 64;
constexpr std::size_t longest_prefix = 128;
constexpr std::size_t longest_secret = std::size_t{64} << 10;
constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";

bool is_name(std::string_view text) {
  return !text.empty() && text.find_first_not_of(name_characters) == text.npos;
}

/// libnats would fill in a missing host, and takes any scheme for plain text.
bool is_server_url(std::string_view url) {
  if (const std::size_t end = url.find("://"); end != url.npos) {
    if (url.substr(0, end) != "nats" && url.substr(0, end) != "tls") return false;
    url.remove_prefix(end + 3);
  }
  url.remove_prefix(url.rfind('@') + 1);
  if (const std::size_t colon = url.rfind(':'); colon != url.npos && !url.ends_with(']')) {
    const std::uint64_t port = program::parse_whole_number(url.substr(colon + 1)).value_or(0);
    if (port == 0 || port > 65535) return false;
    url = url.substr(0, colon);
  }
  return !url.empty() &&
         url.find_first_not_of(std::string(name_characters) + ".:[]") == std::string_view::npos;
}

std::vector<std::string> server_urls(const Arguments& arguments) {
  std::vector<std::string> urls;
  for (const std::string& list : arguments.all("--nats")) {
    for (const std::string_view url : program::split(list, ',')) urls.emplace_back(url);
  }
  // The message leaves the URL out, since it may hold a password.
  if (!std::ranges::all_of(urls, is_server_url)) {
    throw UsageError("--nats takes nats://HOST:PORT or tls://HOST:PORT");
  }
  return urls;
}

/// The text of the file that an option names, without its line ending.
std::string file_text(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return {};
  program::TextInput input(arguments.text(option), {});
  std::optional<std::string> text = input.read_all(longest_secret);
  if (text) text->erase(text->find_last_not_of("\r\n") + 1);
  if (!text || text->empty()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} is {}", input.name(), text ? "empty" : "too long"));
  }
  return *text;
}

/// An empty value, as from a variable that is not set, must not pass for a missing option.
std::string setting(const Arguments& arguments, std::string_view option) {
  if (arguments.has(option) && arguments.text(option).empty()) {
    throw UsageError(fmt::format("{} is empty", option));
  }
  return std::string(text_or_empty(arguments, option));
}

void require_together(const Arguments& arguments, std::string_view one, std::string_view other) {
  if (arguments.has(one) == arguments.has(other)) return;
  throw UsageError(fmt::format("{} and {} go together", one, other));
}

}  // namespace

std::vector<Parameter> with_nats_parameters(const Parameter& operand,
                                            const std::vector<Parameter>& own) {
  std::vector<Parameter> all{
      operand,
      {.name = "--nats",
       .value = "URL",
       .help = "A server, or several with commas between",
       .required = true,
       .repeated = true},
      {.name = "--stream", .value = "S", .help = "The JetStream stream", .required = true}};
  all.insert(all.end(), own.begin(), own.end());
  all.insert(
      all.end(),
      {{.name = "--subject-prefix",
        .value = "PREFIX",
        .help = "What subjects begin with; by default wakedb.S"},
       {.name = "--timeout",
        .value = "D",
        .help = "Give up after an outage or a wait for a writer this long"},
       {.name = "--creds", .value = "FILE", .help = "A NATS credentials file"},
       {.name = "--token-file", .value = "FILE", .help = "Log in with the token in this file"},
       {.name = "--user", .value = "NAME", .help = "Log in as this user"},
       {.name = "--password-file", .value = "FILE", .help = "Holds that user's password"},
       {.name = "--tls-ca", .value = "FILE", .help = "Require TLS, and trust this authority"},
       {.name = "--tls-cert", .value = "FILE", .help = "Require TLS, and show this certificate"},
       {.name = "--tls-key", .value = "FILE", .help = "That certificate's private key"}});
  return all;
}

nats::Address nats_address(const Arguments& arguments) {
  const std::string& stream = arguments.text("--stream");
  if (!is_name(stream) || stream.size() > longest_stream_name) {
    throw UsageError(
        fmt::format("--stream takes up to {} letters, digits, - and _", longest_stream_name));
  }
  const std::string prefix =
      arguments.has("--subject-prefix") ? arguments.text("--subject-prefix") : "wakedb." + stream;
  if (!std::ranges::all_of(program::split(prefix, '.'), is_name) ||
      prefix.size() > longest_prefix) {
    throw UsageError(
        fmt::format("--subject-prefix takes up to {} letters, digits, - and _, with dots between",
                    longest_prefix));
  }
  require_together(arguments, "--user", "--password-file");
  require_together(arguments, "--tls-cert", "--tls-key");
  // libnats reads this file only if a server asks for it.
  file_text(arguments, "--creds");
  return {.urls = server_urls(arguments),
          .stream = stream,
          .prefix = prefix,
          .credentials_file = setting(arguments, "--creds"),
          .token = file_text(arguments, "--token-file"),
          .user = setting(arguments, "--user"),
          .password = file_text(arguments, "--password-file"),
          .ca_file = setting(arguments, "--tls-ca"),
          .certificate_file = setting(arguments, "--tls-cert"),
          .key_file = setting(arguments, "--tls-key")};
}

std::string relay_name(const Arguments& arguments) {
  return arguments.has("--consumer") ? arguments.text("--consumer")
                                     : "relay-" + arguments.text("--stream");
}

nats::Supervision nats_supervision(const Arguments& arguments, std::stop_token stop) {
  nats::Supervision supervision{.stop = std::move(stop), .report = program::log_line};
  if (const auto timeout = arguments.duration("--timeout")) {
    supervision.timeout = Wait(*timeout).timeout;
  }
  return supervision;
}

void print_reached(Output& output, std::optional<Revision> reached, std::optional<Revision> to) {
  if (to && reached < to) {
    throw Error(ErrorCode::timed_out, fmt::format("stopped short of revision {}", *to));
  }
  if (!reached) return;
  output.line(output.for_people() ? fmt::format("at revision {}", *reached)
                                  : fmt::format(R"({{"revision":{}}})", *reached));
}

}  // namespace wakedb::cli
