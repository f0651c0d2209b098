#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "engines/engine.h"
#include "model.h"
#include "scratch_directory.h"
#include "settings.h"

namespace wakedb::bench {

/// How many gets share a snapshot or read transaction, in every engine.
inline constexpr std::size_t gets_per_snapshot = 100;

/// Keys to look up, and what Engine::get() must give for them in total.
struct Lookups {
  void add(const Model& model, std::size_t row);

  std::vector<ItemKey> keys;
  std::uint64_t expected_sum = 0;
};

/// One run's database, and the model of what it must hold. Calls throw if the two disagree.
class Trial {
 public:
  /// Creates the database, loads the rows and leaves no background work.
  Trial(const EngineKind& kind, const Settings& settings);

  Engine& engine() { return *engine_; }
  Model& model() { return model_; }

  void write(const std::vector<Update>& updates, std::size_t transaction_size);
  void read(const Lookups& lookups);
  /// Reads every row once, which fills the engine's caches.
  void warm_up();
  /// Checks every row, index entry and change.
  void check();

 private:
  void load(std::size_t transaction_size);

  ScratchDirectory directory_;
  Model model_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace wakedb::bench
