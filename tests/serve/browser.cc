#include "serve/browser.h"

#include <fmt/format.h>
#include <unistd.h>

#include "program/json_parts.h"
#include "program/json_string.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

std::string origin_of(Process& driver) {
  constexpr std::string_view announcement = "started successfully on port ";
  while (const std::optional<std::string> line = driver.read_line()) {
    if (const std::size_t found = line->find(announcement); found != std::string::npos) {
      const int port = std::stoi(line->substr(found + announcement.size()));
      return fmt::format("http://127.0.0.1:{}", port);
    }
  }
  throw std::runtime_error("chromedriver did not start: " + driver.wait().err);
}

std::string capabilities(const std::string& profile) {
  // Over a pipe, the browser ends with its driver. As root, it starts only without its sandbox.
  return fmt::format(
      R"({{"capabilities":{{"alwaysMatch":{{"timeouts":{{"implicit":60000}},)"
      R"("goog:chromeOptions":{{"args":["--headless","--disable-gpu","--disable-quic",)"
      R"("--no-first-run","--disable-background-networking","--disable-component-update",)"
      R"("--disable-sync","--disable-dev-shm-usage","--remote-debugging-pipe",)"
      R"("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1","--window-size=1280,900",)"
      R"({}{}]}}}}}}}})",
      program::json_string("--user-data-dir=" + profile),
      ::geteuid() == 0 ? R"(,"--no-sandbox")" : "");
}

}  // namespace

Browser::Browser() : driver_({"chromedriver", "--port=0"}), origin_(origin_of(driver_)) {
  const std::string created = command("POST", "", capabilities(profile_.path()));
  session_ += '/' + program::json_unquoted(member(created, "sessionId"));
}

Browser::~Browser() { fetch(origin_, session_, {.method = "DELETE"}); }

void Browser::open(const std::string& url) {
  command("POST", "/url", fmt::format(R"({{"url":{}}})", program::json_string(url)));
}

void Browser::reload() { command("POST", "/refresh", "{}"); }

std::string Browser::url() { return program::json_unquoted(command("GET", "/url")); }

void Browser::click(std::string_view selector) { command("POST", find(selector) + "/click", "{}"); }

void Browser::enter(std::string_view selector, std::string_view text) {
  // WebDriver's code for the Enter key.
  command("POST", find(selector) + "/value",
          fmt::format(R"({{"text":{}}})", program::json_string(std::string(text) + "\uE007")));
}

std::string Browser::evaluate(std::string_view script) {
  return command("POST", "/execute/sync",
                 fmt::format(R"({{"script":{},"args":[]}})", program::json_string(script)));
}

std::string Browser::text(std::string_view selector) {
  return program::json_unquoted(evaluate(
      fmt::format("return [...document.querySelectorAll({})].map((e) => e.textContent).join('|')",
                  program::json_string(selector))));
}

::testing::AssertionResult Browser::shows(std::string_view selector, std::string_view expected) {
  if (eventually([&] { return text(selector) == expected; })) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "it shows \"" << text(selector) << "\", in a page of: " << text("body");
}

std::string Browser::command(const char* method, const std::string& path, const std::string& body) {
  const Answer answer = fetch(origin_, session_ + path, {.method = method, .body = body});
  if (answer.status != 200) throw std::runtime_error(path + " " + body + ": " + answer.body);
  return member(answer.body, "value");
}

std::string Browser::find(std::string_view selector) {
  const std::string found = command(
      "POST", "/element",
      fmt::format(R"({{"using":"css selector","value":{}}})", program::json_string(selector)));
  return "/element/" + program::json_unquoted(program::json_members(found).at(0).value);
}

}  // namespace wakedb::testing
