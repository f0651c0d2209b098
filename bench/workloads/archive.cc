#include <wakedb/archive.h>

#include <filesystem>
#include <future>
#include <thread>

#include "require.h"
#include "trial.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

/// Returns how many microseconds the archiver needed after the last heartbeat.
double write_beside_archiver(Run& run, Trial& trial, ArchiveStore& store,
                             std::size_t transaction_size) {
  const auto heartbeats =
      trial.model().plan_heartbeats(run.settings().heartbeats, transaction_size);
  trial.open(Commits::buffered);
  const Database database = Database::open(trial.directory(), {.durability = Durability::buffered});
  archive(database, store);
  std::packaged_task<Archived(std::stop_token)> follow([&](std::stop_token stop) {
    return archive(database, store, {.follow = true, .stop = std::move(stop)});
  });
  std::future<Archived> followed = follow.get_future();
  std::jthread archiver(std::move(follow));
  run.time([&] {
    trial.write(heartbeats, transaction_size);
    trial.engine().settle();
    return heartbeats.size();
  });
  archiver.request_stop();
  return microseconds_for([&] {
    require(followed.get().revision == database.revision(), "the archive lacks some heartbeats");
  });
}

}  // namespace

void archived_heartbeat_workload(Run& run, const EngineKind& kind, std::size_t transaction_size) {
  Trial trial(kind, run.settings().with(Table::fleet), run.workspace(), Stage::loaded);
  const std::string target = trial.directory() + ".archive";
  const std::string copy = trial.directory() + ".restored";
  const auto store = directory_store(target);
  run.record("catch_up_ms", write_beside_archiver(run, trial, *store, transaction_size) / 1000);
  trial.close();
  run.record_growth("archived_bytes", 0, bytes_under(target), run.settings().heartbeats);

  const Database source = Database::open(trial.directory(), {.read_only = true});
  const auto seconds_to_restore = [&](Revision revision) {
    const double microseconds = microseconds_for([&] { restore(*store, copy, {.to = revision}); });
    require(Database::open(copy, {.read_only = true}).snapshot().position() ==
                source.read_log(revision).position(),
            "a restore gave another history");
    std::filesystem::remove_all(copy);
    return microseconds / 1e6;
  };
  run.record("restore_half_s", seconds_to_restore((trial.log_start() + source.revision()) / 2));
  run.record("restore_s", seconds_to_restore(source.revision()));
  std::filesystem::remove_all(target);
}

}  // namespace wakedb::bench
