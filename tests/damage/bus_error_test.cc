// How wakedb's handler for SIGBUS gets on with the rest of a program.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "db/fixture.h"
#include "support/child.h"

namespace wakedb::testing {
namespace {

class BusErrorDeathTest : public ::testing::Test {
 protected:
  // This style starts a new process, in which wakedb has installed nothing yet.
  BusErrorDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

/// Maps the start of a file, in place of what is at `address` if that is given.
volatile char* map_start_of(const std::string& path, void* address = nullptr) {
  const int file = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* const start = ::mmap(address, 1, PROT_READ | PROT_WRITE,
                             MAP_SHARED | (address != nullptr ? MAP_FIXED : 0), file, 0);
  ::close(file);
  require(start != MAP_FAILED, "cannot map the file");
  return static_cast<char*>(start);
}

void fault_in_own_mapping_beside_a_database(void (*handler)(int)) {
  std::ignore = std::signal(SIGBUS, handler);
  volatile char* own = nullptr;
  std::optional<Database> db;
  {
    const TempDirectory directory;
    db = Database::open(directory / "db", things::schema());
    own = map_start_of(directory / "empty");
  }
  *own = 1;
}

TEST_F(BusErrorDeathTest, ProgramsOwnGoesToItsHandlerOrTheDefaultAction) {
  EXPECT_EXIT(fault_in_own_mapping_beside_a_database([](int) { ::_exit(42); }),
              ::testing::ExitedWithCode(42), "");
  EXPECT_EXIT(fault_in_own_mapping_beside_a_database(SIG_DFL), ::testing::KilledBySignal(SIGBUS),
              "");
}

void fault_where_the_tables_were_mapped_during_an_open() {
  std::ignore = std::signal(SIGBUS, SIG_DFL);
  volatile char* own = nullptr;
  std::optional<Database> db;
  {
    const TempDirectory directory;
    Database::open(directory / "db", things::schema()).close();
    own = map_start_of(directory / "db/tables.mdb");
    db = Database::open(directory / "db");
    map_start_of(directory / "empty", const_cast<char*>(own));
  }
  *own = 1;
}

TEST_F(BusErrorDeathTest, AddressThatOnceShowedTheTablesIsNotTakenForThem) {
  EXPECT_EXIT(fault_where_the_tables_were_mapped_during_an_open(),
              ::testing::KilledBySignal(SIGBUS), "");
}

/// Opens a database, calls `meanwhile`, and then reads from tables that were cut.
void survive_a_cut(const std::function<void()>& meanwhile) {
  const TempDirectory directory;
  Database db = Database::open(directory / "db", things::schema());
  set_counter(db, "n", 1);
  db.fold();
  db.close();
  db = Database::open(directory / "db", {.read_only = true});
  const Snapshot snapshot = db.snapshot();
  meanwhile();
  std::filesystem::resize_file(directory / "db/tables.mdb", 0);
  require(throws(ErrorCode::damaged, {"tables.mdb"}, [&] { counter(snapshot, "n"); }), "no error");
}

void use_up_a_one_shot_handler() {
  struct sigaction once{};
  once.sa_handler = [](int) {};
  once.sa_flags = static_cast<int>(SA_RESETHAND);
  ::sigaction(SIGBUS, &once, nullptr);
  survive_a_cut([] { std::ignore = std::raise(SIGBUS); });
  std::ignore = std::fputs("survived", stderr);
  std::ignore = std::raise(SIGBUS);
}

TEST_F(BusErrorDeathTest, ProgramsOneShotHandlerRunsOnceAndLeavesOursInPlace) {
  EXPECT_EXIT(use_up_a_one_shot_handler(), ::testing::KilledBySignal(SIGBUS), "survived");
}

void reset_the_signal_between_two_opens() {
  std::ignore = std::signal(SIGBUS, [](int) { ::_exit(42); });
  survive_a_cut([] {});
  std::ignore = std::signal(SIGBUS, SIG_DFL);
  survive_a_cut([] {});
  std::ignore = std::fputs("survived", stderr);
  std::ignore = std::raise(SIGBUS);
}

TEST_F(BusErrorDeathTest, OpenPutsBackAHandlerThatWasResetToTheDefault) {
  EXPECT_EXIT(reset_the_signal_between_two_opens(), ::testing::KilledBySignal(SIGBUS), "survived");
}

}  // namespace
}  // namespace wakedb::testing
