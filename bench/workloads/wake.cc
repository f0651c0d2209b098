#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wakedb/subscription.h>

#include <atomic>
#include <thread>

#include "child.h"
#include "require.h"
#include "trial.h"
#include "workloads/bare_log.h"
#include "workloads/workload.h"

namespace {

thread_local wakedb::Instant last_sync_end;

}  // namespace

// A commit wakes its subscribers before it returns, so no call of wakedb's tells when it became
// durable. The linker sends the program's calls of fdatasync through here, which does tell.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int __real_fdatasync(int file);
extern "C" int __wrap_fdatasync(int file) {
  const int result = __real_fdatasync(file);
  last_sync_end = std::chrono::steady_clock::now();
  return result;
}
// NOLINTEND(readability-identifier-naming)

namespace wakedb::bench {
namespace {

/// Long enough for the other process to have gone back to sleep.
constexpr std::chrono::microseconds pause_between_wakes{200};

std::size_t wakes_in(const Run& run) { return std::min<std::size_t>(run.settings().changes, 2000); }

/// In the other process: tells the time at which each call of `sleep` returns.
void report_wakes(const Run& run, const Child::Send& send, const std::function<void()>& sleep) {
  send("ready");
  for (std::size_t i = 0; i < wakes_in(run); ++i) {
    sleep();
    send(std::to_string(std::chrono::steady_clock::now().time_since_epoch().count()));
  }
}

/// `commit` must sync a file on this thread, and then wake the sleeper.
void time_wakes(Run& run, Child& sleeper, const std::function<void(std::size_t)>& commit) {
  std::vector<double> latencies(wakes_in(run));
  sleeper.expect();
  run.time([&] {
    for (std::size_t i = 0; i < latencies.size(); ++i) {
      std::this_thread::sleep_for(pause_between_wakes);
      last_sync_end = {};
      commit(i);
      require(last_sync_end != Instant(), "the commit's call of fdatasync was not seen");
      const Instant woken(Instant::duration(std::stoll(sleeper.expect())));
      latencies[i] = Microseconds(woken - last_sync_end).count();
    }
    return latencies.size();
  });
  sleeper.wait();
  run.record_latencies(std::move(latencies));
  run.record(figure::rate, 1e6 / run.figures().at(figure::p50));
}

}  // namespace

void wake_workload(Run& run, const EngineKind& kind) {
  Settings settings = run.settings();
  settings.rows = largest_transaction;
  Trial trial(kind, settings, run.workspace(), Stage::loaded);
  const auto updates = trial.model().plan_updates(wakes_in(run), 1);
  trial.open();

  Child subscriber([&](const Child::Send& send) {
    Subscription feed = subscribe(Database::open(trial.directory(), {.read_only = true}));
    Revision revision = feed.position().revision;
    report_wakes(run, send, [&] {
      const MaybeBatch batch = feed.next();
      require(batch && batch->revision() == ++revision && batch->size() == 1, "a batch is wrong");
    });
  });
  time_wakes(run, subscriber, [&](std::size_t i) { trial.engine().update({&updates[i], 1}); });
  trial.check();
}

void wake_limit(Run& run) {
  using Word = std::atomic<std::uint32_t>;
  BareLog log(run, wakes_in(run));
  // It lasts as long as the run's process.
  void* shared =
      ::mmap(nullptr, sizeof(Word), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require_call(shared != MAP_FAILED, "cannot map memory");
  Word& commits = *new (shared) Word(0);

  Child sleeper([&](const Child::Send& send) {
    std::uint32_t seen = 0;
    report_wakes(run, send, [&] {
      while (commits == seen) ::syscall(SYS_futex, &commits, FUTEX_WAIT, seen, nullptr, nullptr, 0);
      require(commits == ++seen, "a wake was missed");
    });
  });
  time_wakes(run, sleeper, [&](std::size_t) {
    log.commit();
    ++commits;
    ::syscall(SYS_futex, &commits, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  });
  log.check();
}

}  // namespace wakedb::bench
