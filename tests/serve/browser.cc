#include "serve/browser.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "program/json_parts.h"
#include "program/json_string.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

// WebDriver's codes for keys. The last is Control and A, the release of Control, and Backspace.
constexpr const char* tab_key = "\uE004";
constexpr const char* enter_key = "\uE007";
constexpr const char* erase_all_keys = "\uE009a\uE000\uE003";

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

std::string capabilities(const std::string& profile, const std::string& downloads) {
  // Over a pipe, the browser ends with its driver. As root, it starts only without its sandbox.
  return fmt::format(
      R"({{"capabilities":{{"alwaysMatch":{{"timeouts":{{"implicit":60000}},)"
      R"("acceptInsecureCerts":true,"goog:chromeOptions":{{"prefs":{{)"
      R"("download.default_directory":{},)"
      R"("profile.default_content_setting_values.automatic_downloads":1}},)"
      R"("args":["--headless","--disable-gpu","--disable-quic",)"
      R"("--no-first-run","--disable-background-networking","--disable-component-update",)"
      R"("--disable-sync","--disable-dev-shm-usage","--remote-debugging-pipe",)"
      R"("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1","--window-size=1280,900",)"
      R"({}{}]}}}}}}}})",
      program::json_string(downloads), program::json_string("--user-data-dir=" + profile),
      ::geteuid() == 0 ? R"(,"--no-sandbox")" : "");
}

}  // namespace

Browser::Browser() : driver_({"chromedriver", "--port=0"}), origin_(origin_of(driver_)) {
  const std::string created = command("POST", "", capabilities(profile_.path(), downloads_.path()));
  session_ += '/' + program::json_unquoted(member(created, "sessionId"));
}

Browser::~Browser() { fetch(origin_, session_, {.method = "DELETE"}); }

void Browser::open(const std::string& url) {
  command("POST", "/url", fmt::format(R"({{"url":{}}})", program::json_string(url)));
}

void Browser::reload() { command("POST", "/refresh", "{}"); }

std::string Browser::url() { return program::json_unquoted(command("GET", "/url")); }

void Browser::back() { command("POST", "/back", "{}"); }

void Browser::resize(int width, int height) {
  command("POST", "/window/rect", fmt::format(R"({{"width":{},"height":{}}})", width, height));
}

void Browser::click(std::string_view selector) { act(selector, "/click", "{}"); }

void Browser::type(std::string_view text) {
  std::string actions;
  for (const char letter : text) {
    const std::string key = letter == '\t'   ? tab_key
                            : letter == '\n' ? enter_key
                                             : std::string{letter};
    actions += fmt::format(R"({0}{{"type":"keyDown","value":{1}}},{{"type":"keyUp","value":{1}}})",
                           actions.empty() ? "" : ",", program::json_string(key));
  }
  command("POST", "/actions",
          fmt::format(R"({{"actions":[{{"type":"key","id":"keys","actions":[{}]}}]}})", actions));
}

void Browser::enter(std::string_view selector, std::string_view text) {
  const std::string keys = fmt::format("{}{}{}", erase_all_keys, text, enter_key);
  act(selector, "/value", fmt::format(R"({{"text":{}}})", program::json_string(keys)));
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

::testing::AssertionResult Browser::mentions(std::string_view selector, std::string_view part) {
  return ::testing::AssertionResult(eventually([&] { return contains(text(selector), part); }))
         << "in a page of: " << text("body");
}

::testing::AssertionResult Browser::reaches(std::string_view condition) {
  const std::string script = fmt::format("return {}", condition);
  return ::testing::AssertionResult(eventually([&] { return evaluate(script) == "true"; }))
         << "in a page of: " << text("body");
}

std::string Browser::download(std::string_view selector) {
  click(selector);
  std::filesystem::path saved;
  // The file has another name until it is complete, and an empty one may hold its place.
  const auto is_saved = [&] {
    for (const auto& entry : std::filesystem::directory_iterator(downloads_.path())) {
      saved = entry.path();
      if (saved.extension() != ".csv" && saved.extension() != ".jsonl") return false;
    }
    std::error_code error;
    return std::filesystem::file_size(saved, error) > 0 && !error;
  };
  if (!eventually(is_saved)) throw std::runtime_error("nothing was saved: " + text("body"));
  std::string content = read_file(saved);
  std::filesystem::remove(saved);
  return content;
}

void Browser::act(std::string_view selector, const char* action, const std::string& body) {
  Answer answer;
  eventually([&] {
    answer = fetch(origin_, session_ + find(selector) + action, {.method = "POST", .body = body});
    return !contains(answer.body, "stale element") && !contains(answer.body, "not interactable") &&
           !contains(answer.body, "click intercepted");
  });
  if (answer.status != 200) throw std::runtime_error(std::string(selector) + ": " + answer.body);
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
