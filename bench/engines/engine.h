#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "contents.h"
#include "item.h"

namespace wakedb::bench {

/// What is promised when a write returns.
enum class Commits {
  /// It survives power loss.
  synced,
  /// Nothing yet, but it is on its way to the disk. Only wakedb has this.
  pipelined,
  /// It survives its process. Power loss may take it back, and never corrupts. LMDB lacks this.
  buffered,
};

/// A handle on a database under test, with a table of items, an index on their owner and a log of
/// their changes. One thread uses it. Failures, a missing row among them, throw.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  /// Another handle on the same database, for another thread.
  virtual std::unique_ptr<Engine> connect() = 0;

  /// Adds new rows in one transaction.
  virtual void insert(std::span<const Item> items) = 0;

  /// In one transaction, for each of these distinct rows: reads it, writes the new one,
  /// keeps the index and logs both images.
  virtual void update(std::span<const Update> updates) = 0;

  /// Looks up each key in turn, in one snapshot. Returns the sum of glance_at() over the rows.
  virtual std::uint64_t get(std::span<const ItemKey> keys) = 0;

  /// Reads every row, in order of key.
  virtual Glances scan() = 0;

  /// Reads the rows of each owner in turn through the index, in one snapshot.
  virtual Glances index_scan(std::span<const std::uint64_t> owners) = 0;

  /// A place in the log, in the engine's own terms, after all that is committed.
  virtual std::uint64_t log_end() = 0;

  /// Reads both images of each update after a place, checking what checksums the engine has.
  virtual Glances replay(std::uint64_t after) = 0;

  /// Finishes the work that earlier writes have left for later.
  virtual void settle() = 0;

  /// Does what the engine's users would after a bulk load.
  virtual void finish_loading() { settle(); }

  /// Tunes this handle as the engine's users would for a job that is mostly reads.
  virtual void favour_reads(bool /*beside_writer*/) {}

  /// Reads back the rows, the index and the updates after a place in the log.
  virtual Contents contents(std::uint64_t after) = 0;

  /// How much log is waiting for a fold, in an engine that folds. It may be slow.
  virtual std::optional<std::uint64_t> unfolded_bytes() { return std::nullopt; }
};

struct EngineKind {
  std::string name;
  std::string version;
  /// Opens the database in a directory, or creates one if that is empty.
  std::unique_ptr<Engine> (*open)(const std::string& directory, Commits commits);
  /// Whether threads that commit at once share a sync, with no help from the program.
  bool groups_commits = false;
  /// Compresses all of a closed database, and returns the size of its files. Null if the engine
  /// has no compression.
  std::uint64_t (*pack)(const std::string& directory) = nullptr;
  /// Like `open`, but the log stays as it is written. Null if it does anyway.
  decltype(open) open_unpacked = nullptr;
  /// Like `open`, with the compression that suits rows of text. Null if that makes no difference.
  decltype(open) open_for_text = nullptr;
};

template <typename Concrete>
std::unique_ptr<Engine> open_engine(const std::string& directory, Commits commits) {
  return std::make_unique<Concrete>(directory, commits);
}

EngineKind wakedb_engine();
EngineKind lmdb_engine();
// These two are defined only where the build found their libraries.
EngineKind sqlite_engine();
EngineKind rocksdb_engine();

}  // namespace wakedb::bench
