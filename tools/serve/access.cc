#include "serve/access.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <wakedb/error.h>

#include <algorithm>

#include "program/text_input.h"
#include "program/text_parts.h"
#include "serve/address.h"

namespace wakedb::serve {
namespace {

constexpr std::size_t longest_token_bytes = 4096;

std::string without_port(const std::string& host) {
  const std::size_t last = host.find_last_not_of("0123456789");
  return last != std::string::npos && host[last] == ':' ? host.substr(0, last) : host;
}

std::string_view bearer_token(const std::string& authorization) {
  constexpr std::string_view scheme = "bearer ";
  if (!program::lower_case(authorization).starts_with(scheme)) return {};
  return program::trimmed(std::string_view(authorization).substr(scheme.size()));
}

void check_user(const Request& request, const DatabaseFiles& files) {
  if (!request.user) {
    throw Refusal(403, "forbidden",
                  "the server cannot tell which user is asking; start it with --token-file to "
                  "admit clients by a token instead");
  }
  if (files.are_readable_by(*request.user)) return;
  throw Refusal(403, "forbidden",
                fmt::format("user {} may not read the database's files; let that user read them, "
                            "or start the server with --token-file",
                            *request.user));
}

}  // namespace

void Access::check_host(const Request& request) const {
  const std::string name = program::lower_case(without_port(request.host));
  const auto is_named = [&](const std::string& host) {
    return program::lower_case(without_port(host)) == name;
  };
  if (!checks_host || is_loopback(name) || std::ranges::any_of(hosts, is_named)) return;
  throw Refusal(403, "forbidden",
                "the Host header names another server; --allow-host admits more names");
}

void Access::check_reader(const Request& request, const DatabaseFiles& files) const {
  if (token.empty()) return check_user(request, files);
  const auto is_right = [&](std::string_view given) {
    return given.size() == token.size() &&
           CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
  };
  if (is_right(bearer_token(request.authorization)) || is_right(request.nomad_token)) return;
  throw Refusal(401, "unauthorized",
                "this needs the server's token, as Authorization: Bearer or X-Nomad-Token");
}

std::string read_token(const std::string& path) {
  program::TextInput input(path, {});
  const std::string text = input.read_all(longest_token_bytes).value_or("");
  const std::string_view token = program::trimmed(text);
  // Some HTTP libraries decode percent signs in headers, so a token with one may not arrive whole.
  const auto fits = [](char letter) { return letter > ' ' && letter <= '~' && letter != '%'; };
  if (token.empty() || !std::ranges::all_of(token, fits)) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} must hold a token: one word of ASCII, without %, in {} bytes",
                            input.name(), longest_token_bytes));
  }
  return std::string(token);
}

}  // namespace wakedb::serve
