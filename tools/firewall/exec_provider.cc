#include "exec_provider.h"

#include <fmt/format.h>

#include <exception>
#include <sstream>
#include <vector>

#include "program/run_process.h"
#include "program/terminal_text.h"

namespace wakedb::firewall {
namespace {

constexpr int unknown_target_code = 3;
// Far below the least that Linux allows a command line.
constexpr std::size_t ports_per_call = 1000;

class ExecProvider : public Provider {
 public:
  ExecProvider(std::string program, std::chrono::milliseconds timeout, program::CallLock* lock)
      : program_(std::move(program)), timeout_(timeout), lock_(lock) {}

  Listing list(const std::string& target, std::stop_token stop) override {
    Listing listing;
    std::istringstream words(call({program_, "list", target}, stop));
    for (std::string word; words >> word;) {
      const std::optional<Port> port = parse_port(word);
      if (!port) {
        throw std::runtime_error(fmt::format("{} list printed \"{}\", not a port such as 80/tcp",
                                             program_, program::clipped(word, 64)));
      }
      listing.open.insert(*port);
    }
    return listing;
  }

  void apply(const std::string& target, const PortChange& change, const PortSet& /*wanted*/,
             std::stop_token stop) override {
    // Closing comes first, to free a quota. A port that will not close must not keep others shut.
    std::exception_ptr close_failure;
    try {
      call_in_parts("close", target, change.close, stop);
    } catch (const std::exception&) {
      close_failure = std::current_exception();
    }
    call_in_parts("open", target, change.open, stop);
    if (close_failure) std::rethrow_exception(close_failure);
  }

 private:
  void call_in_parts(const char* verb, const std::string& target, const PortSet& ports,
                     std::stop_token stop) const {
    for (auto next = ports.begin(); next != ports.end();) {
      std::vector<std::string> arguments{program_, verb, target};
      for (std::size_t count = 0; count < ports_per_call && next != ports.end(); ++count) {
        arguments.push_back(to_string(*next++));
      }
      call(arguments, stop);
    }
  }

  std::string call(const std::vector<std::string>& arguments, std::stop_token stop) const {
    program::RunResult result =
        program::run_process(arguments, {.timeout = timeout_, .stop = stop, .lock = lock_});
    if (result.exit_code == 0) return std::move(result.out);
    // Only list has this meaning for the code. After any other failure, the retry begins with one.
    if (result.exit_code == unknown_target_code && arguments[1] == "list") throw UnknownTarget();
    throw std::runtime_error(fmt::format("{} {} {}", program_, arguments[1], result.describe()));
  }

  std::string program_;
  std::chrono::milliseconds timeout_;
  program::CallLock* lock_;
};

}  // namespace

std::shared_ptr<Provider> make_exec_provider(std::string program, std::chrono::milliseconds timeout,
                                             program::CallLock* lock) {
  program::check_runnable(program);
  return std::make_shared<ExecProvider>(std::move(program), timeout, lock);
}

}  // namespace wakedb::firewall
