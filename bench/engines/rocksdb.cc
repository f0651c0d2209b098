#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/snapshot.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <stdexcept>
#include <thread>
#include <vector>

#include "engines/engine.h"
#include "engines/packing.h"
#include "require.h"
#include "workspace.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t block_cache_bytes = std::size_t{1} << 30;
constexpr std::size_t log_block_bytes = std::size_t{64} << 10;

using Family = std::unique_ptr<rocksdb::ColumnFamilyHandle>;
using Iterator = std::unique_ptr<rocksdb::Iterator>;

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error("RocksDB: " + status.ToString());
}

rocksdb::ColumnFamilyOptions family_options(const rocksdb::BlockBasedTableOptions& table) {
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.max_write_buffer_number = 4;
  options.level_compaction_dynamic_level_bytes = true;
  return options;
}

rocksdb::BlockBasedTableOptions cached_table() {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(block_cache_bytes);
  table.prepopulate_block_cache =
      rocksdb::BlockBasedTableOptions::PrepopulateBlockCache::kFlushOnly;
  return table;
}

rocksdb::ColumnFamilyOptions point_lookup_options(rocksdb::BlockBasedTableOptions table) {
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  rocksdb::ColumnFamilyOptions options = family_options(table);
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  return options;
}

// The log is only read in order, which large blocks suit.
rocksdb::ColumnFamilyOptions log_options() {
  rocksdb::BlockBasedTableOptions table;
  table.block_size = log_block_bytes;
  return family_options(table);
}

/// What the handles on one database share.
struct Store {
  // Compressing random bytes would only cost time.
  Store(const std::string& directory, Commits commits,
        rocksdb::CompressionType compression = rocksdb::kNoCompression) {
    rocksdb::DBOptions options;
    options.create_if_missing = true;
    options.create_missing_column_families = true;
    options.avoid_flush_during_recovery = true;
    // Uncompressed blocks are then read in place. Their checksums are still checked.
    options.allow_mmap_reads = true;
    options.IncreaseParallelism(std::max(2, static_cast<int>(std::thread::hardware_concurrency())));
    const rocksdb::BlockBasedTableOptions table = cached_table();
    std::vector<rocksdb::ColumnFamilyDescriptor> descriptors{
        {rocksdb::kDefaultColumnFamilyName, point_lookup_options(table)},
        {"by_owner", family_options(table)},
        {"changes", log_options()}};
    for (auto& descriptor : descriptors) descriptor.options.compression = compression;
    std::vector<rocksdb::ColumnFamilyHandle*> families;
#if ROCKSDB_MAJOR >= 10
    check(rocksdb::DB::Open(options, directory, descriptors, &families, &database));
#else
    rocksdb::DB* opened = nullptr;
    check(rocksdb::DB::Open(options, directory, descriptors, &families, &opened));
    database.reset(opened);
#endif
    items.reset(families[0]);
    by_owner.reset(families[1]);
    changes.reset(families[2]);
    write_options.sync = commits != Commits::buffered;

    const Iterator record(database->NewIterator({}, changes.get()));
    record->SeekToLast();
    check(record->status());
    if (record->Valid()) last_transaction = OrderedKey::number_in(record->key().ToStringView());
  }

  std::unique_ptr<rocksdb::DB> database;
  Family items;
  Family by_owner;
  Family changes;
  rocksdb::WriteOptions write_options;
  std::atomic<std::uint64_t> last_transaction = 0;
};

class RocksdbEngine final : public Engine {
 public:
  explicit RocksdbEngine(std::shared_ptr<Store> store) : store_(std::move(store)) {}
  RocksdbEngine(const std::string& directory, Commits commits)
      : store_(std::make_shared<Store>(directory, commits)) {}

  std::unique_ptr<Engine> connect() override { return std::make_unique<RocksdbEngine>(store_); }

  void insert(std::span<const Item> items) override {
    for (const Item& item : items) {
      put_item(item, {});
      check(batch_.Put(by_owner_, OrderedKey(item.owner, item.key).bytes(), {}));
    }
    commit();
  }

  void update(std::span<const Update> updates) override {
    keys_.clear();
    for (const Update& update : updates) keys_.emplace_back(view_of(update.key));
    get_many({}, false);
    for (std::size_t i = 0; i < updates.size(); ++i) {
      const Update& update = updates[i];
      check(statuses_[i]);
      const std::string_view old_value = values_[i].ToStringView();
      const Item old = unpack_item(view_of(update.key), old_value);
      put_item(update.apply_to(old), old_value);
      if (update.new_owner) {
        // An entry is never put twice running, which allows the cheaper kind of delete.
        check(batch_.SingleDelete(by_owner_, OrderedKey(old.owner, old.key).bytes()));
        check(batch_.Put(by_owner_, OrderedKey(*update.new_owner, old.key).bytes(), {}));
      }
      values_[i].Reset();
    }
    commit();
  }

  std::uint64_t get(std::span<const ItemKey> keys) override {
    rocksdb::ManagedSnapshot snapshot(database_);
    rocksdb::ReadOptions options;
    options.snapshot = snapshot.snapshot();
    rocksdb::PinnableSlice value;
    std::uint64_t sum = 0;
    for (const ItemKey& key : keys) {
      check(database_->Get(options, items_, view_of(key), &value));
      sum += glance_at(unpack_item(view_of(key), value.ToStringView()));
      value.Reset();
    }
    return sum;
  }

  Glances scan() override {
    Glances rows;
    read_all(items_, [&](auto key, auto value) { rows.add(unpack_item(key, value)); });
    return rows;
  }

  Glances index_scan(std::span<const std::uint64_t> owners) override {
    rocksdb::ManagedSnapshot snapshot(database_);
    rocksdb::ReadOptions options;
    options.snapshot = snapshot.snapshot();
    const Iterator entry(database_->NewIterator(options, by_owner_));
    Glances rows;
    for (const std::uint64_t owner : owners) {
      find_keys_of(owner, *entry);
      get_many(options, true);
      for (std::size_t i = 0; i < keys_.size(); ++i) {
        check(statuses_[i]);
        rows.add(unpack_item(keys_[i].ToStringView(), values_[i].ToStringView()));
        values_[i].Reset();
      }
    }
    return rows;
  }

  std::uint64_t log_end() override { return store_->last_transaction; }

  Glances replay(std::uint64_t after) override {
    Glances changes;
    read_log(after, [&](const Item& old, const Item& now) { changes.add(old, now); });
    return changes;
  }

  void settle() override {
    check(database_->Flush({}, {items_, by_owner_, changes_}));
    // Version 7 has no call that waits for compactions.
    using Properties = rocksdb::DB::Properties;
    while (is_nonzero(Properties::kCompactionPending) ||
           is_nonzero(Properties::kNumRunningCompactions)) {
      if (is_nonzero(Properties::kBackgroundErrors)) {
        throw std::runtime_error("RocksDB: a compaction failed");
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  void finish_loading() override {
    check(database_->CompactRange({}, items_, nullptr, nullptr));
    check(database_->CompactRange({}, by_owner_, nullptr, nullptr));
    settle();
  }

  Contents contents(std::uint64_t after) override {
    Contents contents;
    read_all(items_, [&](auto key, auto value) { contents.add_row(unpack_item(key, value)); });
    read_all(by_owner_, [&](auto key, auto) {
      contents.add_index_entry(OrderedKey::number_in(key), OrderedKey::item_key_in(key));
    });
    read_log(after, [&](const Item& old, const Item& now) { contents.add_change(old, now); });
    return contents;
  }

 private:
  void find_keys_of(std::uint64_t owner, rocksdb::Iterator& entry) {
    const OrderedKey prefix(owner);
    owned_keys_.clear();
    for (entry.Seek(prefix.bytes()); entry.Valid() && entry.key().starts_with(prefix.bytes());
         entry.Next()) {
      OrderedKey::item_key_in(entry.key().ToStringView())
          .copy(owned_keys_.emplace_back().data(), sizeof(ItemKey));
    }
    check(entry.status());
    keys_.clear();
    for (const ItemKey& key : owned_keys_) keys_.emplace_back(view_of(key));
  }

  /// Reads the rows of keys_ into values_ and statuses_.
  void get_many(const rocksdb::ReadOptions& options, bool sorted) {
    values_.resize(std::max(values_.size(), keys_.size()));
    statuses_.resize(values_.size());
    database_->MultiGet(options, items_, keys_.size(), keys_.data(), values_.data(),
                        statuses_.data(), sorted);
  }

  void put_item(const Item& item, std::string_view old_value) {
    pack_value(item, value_);
    check(batch_.Put(items_, item.key, value_));
    append_change(item.key, old_value, value_, record_);
  }

  // One log entry for the whole transaction costs less than one for each change.
  void commit() {
    check(batch_.Put(changes_, OrderedKey(++store_->last_transaction).bytes(), record_));
    check(database_->Write(store_->write_options, &batch_));
    batch_.Clear();
    record_.clear();
  }

  bool is_nonzero(const std::string& property) {
    std::uint64_t sum = 0;
    if (!database_->GetAggregatedIntProperty(property, &sum)) {
      throw std::runtime_error("RocksDB: no property " + property);
    }
    return sum != 0;
  }

  template <typename Visit>
  void read_all(rocksdb::ColumnFamilyHandle* family, const Visit& visit,
                const rocksdb::ReadOptions& options = {}, std::string_view first_key = "") {
    const Iterator entry(database_->NewIterator(options, family));
    for (entry->Seek(first_key); entry->Valid(); entry->Next()) {
      visit(entry->key().ToStringView(), entry->value().ToStringView());
    }
    check(entry->status());
  }

  template <typename Visit>
  void read_log(std::uint64_t after, const Visit& visit) {
    rocksdb::ReadOptions options;
    options.verify_checksums = true;
    // A block that comes from the cache is not checked again.
    options.fill_cache = false;
    read_all(
        changes_, [&](auto, auto record) { for_each_packed_update(record, visit); }, options,
        OrderedKey(after + 1).bytes());
  }

  std::shared_ptr<Store> store_;
  rocksdb::DB* database_ = store_->database.get();
  rocksdb::ColumnFamilyHandle* items_ = store_->items.get();
  rocksdb::ColumnFamilyHandle* by_owner_ = store_->by_owner.get();
  rocksdb::ColumnFamilyHandle* changes_ = store_->changes.get();

  // Buffers that every transaction reuses.
  rocksdb::WriteBatch batch_;
  std::vector<ItemKey> owned_keys_;
  std::vector<rocksdb::Slice> keys_;
  std::vector<rocksdb::PinnableSlice> values_;
  std::vector<rocksdb::Status> statuses_;
  std::string value_;
  std::string record_;
};

std::unique_ptr<Engine> open_with_lz4(const std::string& directory, Commits commits) {
  return std::make_unique<RocksdbEngine>(
      std::make_shared<Store>(directory, commits, rocksdb::kLZ4Compression));
}

void compact_fully(const std::string& directory, rocksdb::CompressionType compression) {
  const Store store(directory, Commits::synced, compression);
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  for (auto* family : {store.items.get(), store.by_owner.get(), store.changes.get()}) {
    check(store.database->CompactRange(options, family, nullptr, nullptr));
    rocksdb::TablePropertiesCollection files;
    check(store.database->GetPropertiesOfAllTables(family, &files));
    for (const auto& [path, file] : files) {
      require(file->compression_name != "NoCompression", "RocksDB left a file uncompressed");
    }
  }
}

/// The size of the data, without the diary of what RocksDB did, which it calls LOG.
std::uint64_t bytes_without_diary(const std::string& directory) {
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().filename().string().starts_with("LOG")) std::filesystem::remove(entry);
  }
  return bytes_under(directory);
}

/// Tries LZ4 and zstd, where the library has them, and gives the smaller size.
std::uint64_t pack_rocksdb(const std::string& directory) {
  std::vector<std::uint64_t> sizes;
  const auto supported = rocksdb::GetSupportedCompressions();
  for (const rocksdb::CompressionType compression : {rocksdb::kLZ4Compression, rocksdb::kZSTD}) {
    if (std::ranges::find(supported, compression) == supported.end()) continue;
    compact_fully(directory, compression);
    sizes.push_back(bytes_without_diary(directory));
  }
  require(!sizes.empty(), "this build of RocksDB has neither LZ4 nor zstd");
  return std::ranges::min(sizes);
}

}  // namespace

EngineKind rocksdb_engine() {
  return {.name = "rocksdb",
          .version = rocksdb::GetRocksVersionAsString(),
          .open = open_engine<RocksdbEngine>,
          .groups_commits = true,
          .pack = pack_rocksdb,
          .open_for_text = open_with_lz4};
}

}  // namespace wakedb::bench
