#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "contents.h"
#include "item.h"

namespace wakedb::bench {

/// A database under test, with a table of items, an index on their owner and a log of their
/// changes. One thread uses it. Failures, a missing row among them, throw.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  /// Adds new rows in one durable transaction.
  virtual void insert(std::span<const Item> items) = 0;

  /// In one durable transaction, for each of these distinct rows: reads it, writes the new one,
  /// keeps the index and logs both images.
  virtual void update(std::span<const Update> updates) = 0;

  /// Looks up each key in turn, in one snapshot. Returns the sum of glance_at() over the rows.
  virtual std::uint64_t get(std::span<const ItemKey> keys) = 0;

  /// Finishes the work that earlier writes have left for later.
  virtual void settle() = 0;

  /// Does what the engine's users would after a bulk load.
  virtual void finish_loading() { settle(); }

  /// Reads everything back.
  virtual Contents contents() = 0;

  /// How much log is waiting for a fold, in an engine that folds. It may be slow.
  virtual std::optional<std::uint64_t> unfolded_bytes() { return std::nullopt; }
};

struct EngineKind {
  std::string name;
  std::string version;
  /// Creates a database in an empty directory.
  std::unique_ptr<Engine> (*create)(const std::string& directory);
};

template <typename Concrete>
std::unique_ptr<Engine> create_engine(const std::string& directory) {
  return std::make_unique<Concrete>(directory);
}

EngineKind wakedb_engine();
EngineKind lmdb_engine();
// These two are defined only where the build found their libraries.
EngineKind sqlite_engine();
EngineKind rocksdb_engine();

}  // namespace wakedb::bench
