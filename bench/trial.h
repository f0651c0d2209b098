#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engines/engine.h"
#include "model.h"
#include "settings.h"
#include "workspace.h"

namespace wakedb::bench {

/// How many gets, or lookups in the index, share a snapshot or read transaction, in every engine.
inline constexpr std::size_t gets_per_snapshot = 100;

/// The size of the transactions in a log that is to be read.
inline constexpr std::size_t logged_transaction_size = 10;

/// Keys to look up, and what Engine::get() must give for them in total.
struct Lookups {
  void add(const Model& model, std::size_t row);

  std::vector<ItemKey> keys;
  std::uint64_t expected_sum = 0;
};

/// What a database has been through when a run begins.
enum class Stage {
  /// Nothing: it has yet to be created.
  empty,
  /// Its rows were loaded, and no background work is left.
  loaded,
  /// It then took the updates that bring wakedb half way to a fold, and was never closed.
  unfolded,
  /// Or it then took a run's worth of updates, and finished all work but packing them. Runs may
  /// only read it.
  logged,
};

/// One run's database, and the model of what it must hold. Calls throw if the two disagree.
class Trial {
 public:
  /// Each stage is reached once for an engine and a number of rows, and later trials copy it.
  Trial(EngineKind kind, const Settings& settings, const Workspace& workspace, Stage stage);

  void open(Commits commits = Commits::synced);
  /// Other handles on the database must have ended.
  void close() { engine_.reset(); }
  /// Closes and compresses the database, and returns its size. The engine must have compression.
  std::uint64_t pack();
  /// What that gives straight after the load. It may fork, so call it before open().
  std::uint64_t packed_load_bytes() const;

  Engine& engine() { return *engine_; }
  Model& model() { return model_; }
  const std::string& directory() const { return directory_; }
  /// Where the engine's log stood after the load.
  std::uint64_t log_start() const { return log_start_; }

  void write(const std::vector<Update>& updates, std::size_t transaction_size);
  void read(const Lookups& lookups);
  /// Reads every row once, which also fills the engine's caches.
  void scan();
  /// Reads both images of each change since the load.
  void replay();
  /// Checks every row and index entry, and each change since the load.
  void check();

 private:
  void load(const std::string& kept, const Settings& settings);
  std::string advance(const Settings& settings, Stage stage);

  const Workspace& workspace_;
  EngineKind kind_;
  const std::string load_name_;
  std::string loaded_;
  Model model_;
  std::string directory_;
  std::uint64_t log_start_ = 0;
  std::unique_ptr<Engine> engine_;
};

}  // namespace wakedb::bench
