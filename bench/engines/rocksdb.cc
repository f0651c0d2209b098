#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/snapshot.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include "engines/engine.h"
#include "engines/packing.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t block_cache_bytes = std::size_t{1} << 30;

using Family = std::unique_ptr<rocksdb::ColumnFamilyHandle>;

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error("RocksDB: " + status.ToString());
}

// Payloads are random, so compression would only cost time.
rocksdb::ColumnFamilyOptions common_options() {
  rocksdb::ColumnFamilyOptions options;
  options.compression = rocksdb::kNoCompression;
  options.max_write_buffer_number = 4;
  options.level_compaction_dynamic_level_bytes = true;
  return options;
}

rocksdb::ColumnFamilyOptions point_lookup_options() {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(block_cache_bytes);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  table.prepopulate_block_cache =
      rocksdb::BlockBasedTableOptions::PrepopulateBlockCache::kFlushOnly;

  rocksdb::ColumnFamilyOptions options = common_options();
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  return options;
}

std::unique_ptr<rocksdb::DB> create_database(const std::string& directory) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.IncreaseParallelism(std::max(2, static_cast<int>(std::thread::hardware_concurrency())));
  rocksdb::DB* database = nullptr;
  check(rocksdb::DB::Open(options, directory, &database));
  return std::unique_ptr<rocksdb::DB>(database);
}

class RocksdbEngine final : public Engine {
 public:
  explicit RocksdbEngine(const std::string& directory) : database_(create_database(directory)) {}

  void insert(std::span<const Item> items) override {
    for (const Item& item : items) {
      put_item(item, {});
      check(batch_.Put(by_owner_.get(), OrderedKey(item.owner, item.key).bytes(), {}));
    }
    commit();
  }

  void update(std::span<const Update> updates) override {
    read_old_values(updates);
    for (std::size_t i = 0; i < updates.size(); ++i) {
      const Update& update = updates[i];
      check(statuses_[i]);
      const std::string_view old_value = old_values_[i].ToStringView();
      const Item old = unpack_item(view_of(update.key), old_value);
      put_item(update.apply_to(old), old_value);
      if (update.new_owner) {
        // An entry is never put twice running, which allows the cheaper kind of delete.
        check(batch_.SingleDelete(by_owner_.get(), OrderedKey(old.owner, old.key).bytes()));
        check(batch_.Put(by_owner_.get(), OrderedKey(*update.new_owner, old.key).bytes(), {}));
      }
      old_values_[i].Reset();
    }
    commit();
  }

  std::uint64_t get(std::span<const ItemKey> keys) override {
    rocksdb::ManagedSnapshot snapshot(database_.get());
    rocksdb::ReadOptions options;
    options.snapshot = snapshot.snapshot();
    rocksdb::PinnableSlice value;
    std::uint64_t sum = 0;
    for (const ItemKey& key : keys) {
      check(database_->Get(options, items_.get(), view_of(key), &value));
      sum += glance_at(unpack_item(view_of(key), value.ToStringView()));
      value.Reset();
    }
    return sum;
  }

  void settle() override {
    check(database_->Flush({}, {items_.get(), by_owner_.get(), changes_.get()}));
    // This version has no call that waits for compactions.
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
    check(database_->CompactRange({}, items_.get(), nullptr, nullptr));
    check(database_->CompactRange({}, by_owner_.get(), nullptr, nullptr));
    settle();
  }

  Contents contents() override {
    Contents contents;
    scan(items_, [&](auto key, auto value) { contents.add_row(unpack_item(key, value)); });
    scan(by_owner_, [&](auto key, auto) { add_packed_index_entry(key, contents); });
    scan(changes_, [&](auto, auto record) { add_packed_changes(record, contents); });
    return contents;
  }

 private:
  Family create_family(const std::string& name, const rocksdb::ColumnFamilyOptions& options) {
    rocksdb::ColumnFamilyHandle* family = nullptr;
    check(database_->CreateColumnFamily(options, name, &family));
    return Family(family);
  }

  void read_old_values(std::span<const Update> updates) {
    keys_.clear();
    for (const Update& update : updates) keys_.emplace_back(view_of(update.key));
    old_values_.resize(keys_.size());
    statuses_.resize(keys_.size());
    database_->MultiGet({}, items_.get(), keys_.size(), keys_.data(), old_values_.data(),
                        statuses_.data());
  }

  void put_item(const Item& item, std::string_view old_value) {
    pack_value(item, value_);
    check(batch_.Put(items_.get(), item.key, value_));
    append_change(item.key, old_value, value_, record_);
  }

  // One log entry for the whole transaction costs less than one for each change.
  void commit() {
    check(batch_.Put(changes_.get(), OrderedKey(++last_transaction_).bytes(), record_));
    rocksdb::WriteOptions options;
    options.sync = true;
    check(database_->Write(options, &batch_));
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
  void scan(const Family& family, const Visit& visit) {
    const std::unique_ptr<rocksdb::Iterator> entry(database_->NewIterator({}, family.get()));
    for (entry->SeekToFirst(); entry->Valid(); entry->Next()) {
      visit(entry->key().ToStringView(), entry->value().ToStringView());
    }
    check(entry->status());
  }

  std::unique_ptr<rocksdb::DB> database_;
  Family items_ = create_family("items", point_lookup_options());
  Family by_owner_ = create_family("by_owner", common_options());
  Family changes_ = create_family("changes", common_options());
  std::uint64_t last_transaction_ = 0;

  // Buffers that every transaction reuses.
  rocksdb::WriteBatch batch_;
  std::vector<rocksdb::Slice> keys_;
  std::vector<rocksdb::PinnableSlice> old_values_;
  std::vector<rocksdb::Status> statuses_;
  std::string value_;
  std::string record_;
};

}  // namespace

EngineKind rocksdb_engine() {
  return {"rocksdb", rocksdb::GetRocksVersionAsString(), create_engine<RocksdbEngine>};
}

}  // namespace wakedb::bench
