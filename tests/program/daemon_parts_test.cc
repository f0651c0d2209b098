#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "program/activity_log.h"
#include "program/run_process.h"
#include "program/settings_file.h"
#include "support/capture.h"
#include "support/child.h"
#include "support/errors.h"
#include "support/files.h"

namespace wakedb::program {
namespace {

using namespace std::chrono_literals;
using testing::throws;

TEST(RunProcess, ArgumentsStayText) {
  EXPECT_EQ(run_process({"printf", "%s|", "a b", "$HOME;*", ""}).out, "a b|$HOME;*||");
}

TEST(RunProcess, LargeInputAndOutputPassWhole) {
  const std::string text(std::size_t{1} << 20, 'x');
  EXPECT_EQ(run_process({"cat"}, {.input = text}).out, text);
  EXPECT_EQ(run_process({"true"}, {.input = text}).exit_code, 0);
}

TEST(RunProcess, AFailureKeepsItsCodeAndLastWords) {
  EXPECT_EQ(run_process({"sh", "-c", "echo no zone >&2; exit 7"}).describe(),
            "exited with 7: no zone");
  const RunResult talkative = run_process({"sh", "-c", "seq 100000 >&2"});
  EXPECT_EQ(talkative.err.size(), 4096U);
  EXPECT_TRUE(talkative.err.ends_with("\n100000\n"));
}

TEST(RunProcess, TheChildGetsDefaultSignals) {
  sigset_t blocked;
  sigset_t before;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGUSR1);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const auto handler = std::signal(SIGUSR1, SIG_IGN);
  EXPECT_EQ(run_process({"sh", "-c", "kill -USR1 $$"}).exit_code, 128 + SIGUSR1);
  std::signal(SIGUSR1, handler);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

TEST(RunProcess, AProgramThatDoesNotEndIsEnded) {
  EXPECT_TRUE(throws(ErrorCode::timed_out, {"sleep", "20 ms"},
                     [] { run_process({"sleep", "1000"}, {.timeout = 20ms}); }));
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"100 bytes"},
                     [] { run_process({"yes"}, {.max_output_bytes = 100}); }));
  std::stop_source source;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(20ms);
    source.request_stop();
  });
  EXPECT_TRUE(throws(ErrorCode::timed_out, {"stopped"}, [&] {
    run_process({"sleep", "1000"}, {.timeout = 1h, .stop = source.get_token()});
  }));
}

TEST(RunProcess, WhatItLeavesInTheBackgroundIsNotWaitedFor) {
  const RunResult result = run_process({"sh", "-c", "sleep 100 & echo $!"}, {.timeout = 50s});
  EXPECT_EQ(::kill(std::stoi(result.out), SIGKILL), 0);
}

class CallLocking : public ::testing::Test {
 protected:
  // As a new instance of a daemon would. The script's $0 is a file's path.
  std::string call(const std::string& script, std::chrono::milliseconds timeout = 1h) const {
    CallLock lock(directory / "calls");
    return run_process({"sh", "-c", script, directory / "file"},
                       {.timeout = timeout, .lock = &lock})
        .out;
  }
  // The script must make the file.
  void kill_the_caller_of(const std::string& script) const {
    const testing::Child caller([&] { call(script); });
    for (int tries = 0; tries < 12'000 && ::access((directory / "file").c_str(), F_OK) != 0;
         ++tries) {
      std::this_thread::sleep_for(5ms);
    }
  }

  testing::TempDirectory directory;
};

TEST_F(CallLocking, ASuccessorWaitsForTheCallOfAKilledPredecessor) {
  kill_the_caller_of(R"(: > "$0"; sleep 0.5; echo ended > "$0")");
  EXPECT_EQ(call(R"(cat "$0")"), "ended\n");
}

TEST_F(CallLocking, ADaemonThatAFinishedCallLeftBehindHoldsNobodyUp) {
  const int daemon = std::stoi(call("sleep 1000 & echo $!"));
  EXPECT_EQ(call("echo next"), "next\n");
  EXPECT_EQ(::kill(daemon, SIGKILL), 0);
}

TEST_F(CallLocking, ACallThatNeverEndsIsWaitedForOnlyOnce) {
  kill_the_caller_of(R"(echo $$ > "$0.new"; mv "$0.new" "$0"; exec sleep 1000)");
  CallLock lock(directory / "calls");
  EXPECT_GE(CallLock::Share(lock, 30ms, {}).descriptor(), 0);
  EXPECT_EQ(::kill(std::stoi(call(R"(cat "$0")")), SIGKILL), 0);
}

TEST(RunProcess, AMissingProgramIsNamed) {
  EXPECT_TRUE(throws(ErrorCode::io, {"./missing"}, [] { run_process({"./missing"}); }));
  for (const char* name : {"./missing", "no-such-program", "/"}) {
    EXPECT_TRUE(throws(ErrorCode::not_found, {name}, [&] { check_runnable(name); }));
  }
  EXPECT_NO_THROW(check_runnable("sh"));
}

TEST(ActivityLog, AnyTextIsOneLineAfterTheTime) {
  const std::string line = testing::captured(stderr, [] { log_activity("saw {}", "a\nb\x1b[2J"); });
  EXPECT_EQ(line.substr(std::string_view("2026-12-25T10:00:00.000").size()),
            "Z saw a\\nb\\u001b[2J\n");
}

const std::vector<std::string_view> names{"port-range", "provider"};
const Settings expected{{"port-range", "1-2"}, {"provider", "a=b#c"}};

TEST(Settings, AreReadAsPeopleTypeThem) {
  for (const char* text : {"port-range=1-2\nprovider=a=b#c",
                           "# note\r\n\r\n Port_Range\t= 1-2 # why\r\nprovider = a=b#c \r\n",
                           "port-range = '1-2'\rprovider\xC2\xA0= \"a=b#c\" # why\r"}) {
    EXPECT_EQ(parse_settings(text, names), expected) << text;
  }
}

TEST(Settings, ANameWithAStarAdmitsAnyEnding) {
  EXPECT_EQ(parse_settings("Launch.A_b = 1\nlaunch.c = 2", {"launch.*"}),
            (Settings{{"launch.A_b", "1"}, {"launch.c", "2"}}));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"unknown"},
                     [] { parse_settings("launch. = 1", {"launch.*"}); }));
}

TEST(CheckRunnable, GivesThePathThatItFound) {
  EXPECT_EQ(check_runnable("/bin/sh"), "/bin/sh");
  EXPECT_TRUE(check_runnable("sh").ends_with("/sh"));
}

TEST(Settings, AMistakeIsNamedWithItsLine) {
  for (const auto& mistake : {std::pair{"\r\nprovder = x", "port-range, provider"},
                              {"provider = x\nprovider = y", "twice"},
                              {"\nprovider: x", "name = value"},
                              {"\nprovider = \"x", "quote"},
                              {"\nprovider = 'x' y", "quote"},
                              {"\nprovider = \x1b", "control"}}) {
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"line 2", mistake.second},
                       [&] { parse_settings(mistake.first, names); }));
  }
}

TEST(SettingsFile, MayBeSavedAsUtf16OrWithAMark) {
  const testing::TempDirectory directory;
  const std::string text = "port-range = 1-2\r\nprovider = a=b#c\r\n";
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide += {letter, '\0'};
  for (const std::string& saved : {wide, "\xEF\xBB\xBF" + text}) {
    testing::write_file(directory / "settings", saved);
    Settings seen;
    const SettingsFile file(directory / "settings", names, [&](const Settings& s) { seen = s; });
    EXPECT_EQ(seen, expected);
  }
}

}  // namespace
}  // namespace wakedb::program
