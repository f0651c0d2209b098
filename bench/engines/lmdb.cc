#include <lmdb.h>

#include <stdexcept>

#include "engines/engine.h"
#include "engines/packing.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t map_bytes = std::size_t{256} << 30;

void check(int status) {
  if (status != MDB_SUCCESS) throw std::runtime_error(std::string("LMDB: ") + mdb_strerror(status));
}

MDB_val to_val(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

std::string_view to_view(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

using Environment = std::unique_ptr<MDB_env, decltype(&mdb_env_close)>;
using Txn = std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)>;

/// It must be destroyed before its transaction ends.
class Cursor {
 public:
  Cursor(const Txn& txn, MDB_dbi table) { check(mdb_cursor_open(txn.get(), table, &cursor_)); }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { mdb_cursor_close(cursor_); }

  /// Moves to `key`, which must exist, and returns its value.
  std::string_view seek(std::string_view key) {
    key_ = to_val(key);
    check(mdb_cursor_get(cursor_, &key_, &value_, MDB_SET));
    return value();
  }

  /// Moves to the next entry, or at first to the first. False at the end.
  bool next() {
    const int status = mdb_cursor_get(cursor_, &key_, &value_, MDB_NEXT);
    if (status == MDB_NOTFOUND) return false;
    check(status);
    return true;
  }

  std::string_view key() const { return to_view(key_); }
  std::string_view value() const { return to_view(value_); }

  void put(std::string_view key, std::string_view value, unsigned flags) {
    key_ = to_val(key);
    value_ = to_val(value);
    check(mdb_cursor_put(cursor_, &key_, &value_, flags));
  }

  void erase(std::string_view key) {
    seek(key);
    check(mdb_cursor_del(cursor_, 0));
  }

 private:
  MDB_cursor* cursor_ = nullptr;
  MDB_val key_{};
  MDB_val value_{};
};

class LmdbEngine final : public Engine {
 public:
  explicit LmdbEngine(const std::string& directory) {
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    environment_.reset(environment);
    check(mdb_env_set_mapsize(environment, map_bytes));
    check(mdb_env_set_maxdbs(environment, 3));
    check(mdb_env_open(environment, directory.c_str(), MDB_NOMEMINIT, 0600));

    Txn txn = begin(0);
    check(mdb_dbi_open(txn.get(), "items", MDB_CREATE, &items_));
    check(mdb_dbi_open(txn.get(), "by_owner", MDB_CREATE, &by_owner_));
    check(mdb_dbi_open(txn.get(), "changes", MDB_CREATE, &changes_));
    check(mdb_txn_commit(txn.release()));
  }

  void insert(std::span<const Item> items) override {
    write([&](Cursors& cursors) {
      for (const Item& item : items) {
        pack_value(item, value_);
        log_change(cursors, item.key, {});
        cursors.by_owner.put(OrderedKey(item.owner, item.key).bytes(), "", 0);
        cursors.items.put(item.key, value_, MDB_NOOVERWRITE);
      }
    });
  }

  void update(std::span<const Update> updates) override {
    write([&](Cursors& cursors) {
      for (const Update& update : updates) {
        const std::string_view key = view_of(update.key);
        const std::string_view old_value = cursors.items.seek(key);
        const Item old = unpack_item(key, old_value);
        pack_value(update.apply_to(old), value_);
        log_change(cursors, key, old_value);
        if (update.new_owner) {
          cursors.by_owner.erase(OrderedKey(old.owner, key).bytes());
          cursors.by_owner.put(OrderedKey(*update.new_owner, key).bytes(), "", 0);
        }
        cursors.items.put(key, value_, MDB_CURRENT);
      }
    });
  }

  std::uint64_t get(std::span<const ItemKey> keys) override {
    const Txn txn = begin(MDB_RDONLY);
    std::uint64_t sum = 0;
    for (const ItemKey& key : keys) {
      MDB_val wanted = to_val(view_of(key));
      MDB_val value{};
      check(mdb_get(txn.get(), items_, &wanted, &value));
      sum += glance_at(unpack_item(view_of(key), to_view(value)));
    }
    return sum;
  }

  // A commit leaves nothing for later.
  void settle() override {}

  Contents contents() override {
    Contents contents;
    const Txn txn = begin(MDB_RDONLY);
    for (Cursor row(txn, items_); row.next();) {
      contents.add_row(unpack_item(row.key(), row.value()));
    }
    for (Cursor entry(txn, by_owner_); entry.next();) add_packed_index_entry(entry.key(), contents);
    for (Cursor record(txn, changes_); record.next();) add_packed_changes(record.value(), contents);
    return contents;
  }

 private:
  struct Cursors {
    Cursor items;
    Cursor by_owner;
    Cursor changes;
  };

  Txn begin(unsigned flags) {
    MDB_txn* txn = nullptr;
    check(mdb_txn_begin(environment_.get(), nullptr, flags, &txn));
    return {txn, mdb_txn_abort};
  }

  template <typename Function>
  void write(const Function& function) {
    Txn txn = begin(0);
    {
      Cursors cursors{{txn, items_}, {txn, by_owner_}, {txn, changes_}};
      function(cursors);
    }
    check(mdb_txn_commit(txn.release()));
  }

  // An entry for each change, since one for each transaction would need runs of free pages.
  void log_change(Cursors& cursors, std::string_view key, std::string_view before) {
    record_.clear();
    append_change(key, before, value_, record_);
    cursors.changes.put(OrderedKey(++last_change_).bytes(), record_, MDB_APPEND);
  }

  Environment environment_{nullptr, mdb_env_close};
  MDB_dbi items_ = 0;
  MDB_dbi by_owner_ = 0;
  MDB_dbi changes_ = 0;
  std::uint64_t last_change_ = 0;
  /// The new value of the row being written.
  std::string value_;
  std::string record_;
};

}  // namespace

EngineKind lmdb_engine() {
  return {"lmdb", mdb_version(nullptr, nullptr, nullptr), create_engine<LmdbEngine>};
}

}  // namespace wakedb::bench
