#include <fmt/format.h>
#include <lmdb.h>

#include <stdexcept>

#include "engines/engine.h"
#include "engines/packing.h"
#include "require.h"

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

using Environment = std::shared_ptr<MDB_env>;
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

  // These are false if there is no such entry.

  /// Moves to the next entry, or at first to the first.
  bool next() { return move(MDB_NEXT); }
  bool last() { return move(MDB_LAST); }
  bool first_from(std::string_view key) {
    key_ = to_val(key);
    return move(MDB_SET_RANGE);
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
  bool move(MDB_cursor_op operation) {
    const int status = mdb_cursor_get(cursor_, &key_, &value_, operation);
    if (status == MDB_NOTFOUND) return false;
    check(status);
    return true;
  }

  MDB_cursor* cursor_ = nullptr;
  MDB_val key_{};
  MDB_val value_{};
};

Environment open_environment(const std::string& directory, Commits commits) {
  require(commits == Commits::synced, "LMDB is safe only when every commit is synced");
  MDB_env* handle = nullptr;
  check(mdb_env_create(&handle));
  Environment environment(handle, mdb_env_close);
  check(mdb_env_set_mapsize(handle, map_bytes));
  check(mdb_env_set_maxdbs(handle, 3));
  check(mdb_env_open(handle, directory.c_str(), MDB_NOMEMINIT, 0600));
  return environment;
}

class LmdbEngine final : public Engine {
 public:
  explicit LmdbEngine(Environment environment) : environment_(std::move(environment)) {
    Txn txn = begin(0);
    check(mdb_dbi_open(txn.get(), "items", MDB_CREATE, &items_));
    check(mdb_dbi_open(txn.get(), "by_owner", MDB_CREATE, &by_owner_));
    check(mdb_dbi_open(txn.get(), "changes", MDB_CREATE, &changes_));
    check(mdb_txn_commit(txn.release()));
  }
  LmdbEngine(const std::string& directory, Commits commits)
      : LmdbEngine(open_environment(directory, commits)) {}

  std::unique_ptr<Engine> connect() override { return std::make_unique<LmdbEngine>(environment_); }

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
    for (const ItemKey& key : keys) sum += glance_at(find(txn, view_of(key)));
    return sum;
  }

  Glances scan() override {
    const Txn txn = begin(MDB_RDONLY);
    Glances rows;
    for (Cursor row(txn, items_); row.next();) rows.add(unpack_item(row.key(), row.value()));
    return rows;
  }

  Glances index_scan(std::span<const std::uint64_t> owners) override {
    const Txn txn = begin(MDB_RDONLY);
    Cursor entry(txn, by_owner_);
    Glances rows;
    for (const std::uint64_t owner : owners) {
      const OrderedKey prefix(owner);
      for (bool more = entry.first_from(prefix.bytes());
           more && entry.key().starts_with(prefix.bytes()); more = entry.next()) {
        rows.add(find(txn, OrderedKey::item_key_in(entry.key())));
      }
    }
    return rows;
  }

  std::uint64_t log_end() override {
    const Txn txn = begin(MDB_RDONLY);
    Cursor changes(txn, changes_);
    return last_number(changes);
  }

  Glances replay(std::uint64_t after) override {
    Glances changes;
    read_log(begin(MDB_RDONLY), after,
             [&](const Item& old, const Item& now) { changes.add(old, now); });
    return changes;
  }

  // A commit leaves nothing for later.
  void settle() override {}

  Contents contents(std::uint64_t after) override {
    Contents contents;
    const Txn txn = begin(MDB_RDONLY);
    for (Cursor row(txn, items_); row.next();) {
      contents.add_row(unpack_item(row.key(), row.value()));
    }
    for (Cursor entry(txn, by_owner_); entry.next();) {
      contents.add_index_entry(OrderedKey::number_in(entry.key()),
                               OrderedKey::item_key_in(entry.key()));
    }
    read_log(txn, after, [&](const Item& old, const Item& now) { contents.add_change(old, now); });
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

  Item find(const Txn& txn, std::string_view key) const {
    MDB_val wanted = to_val(key);
    MDB_val value{};
    check(mdb_get(txn.get(), items_, &wanted, &value));
    return unpack_item(key, to_view(value));
  }

  static std::uint64_t last_number(Cursor& changes) {
    return changes.last() ? OrderedKey::number_in(changes.key()) : 0;
  }

  template <typename Visit>
  void read_log(const Txn& txn, std::uint64_t after, const Visit& visit) const {
    Cursor record(txn, changes_);
    for (bool more = record.first_from(OrderedKey(after + 1).bytes()); more; more = record.next()) {
      for_each_packed_update(record.value(), visit);
    }
  }

  template <typename Function>
  void write(const Function& function) {
    Txn txn = begin(0);
    {
      Cursors cursors{{txn, items_}, {txn, by_owner_}, {txn, changes_}};
      last_change_ = last_number(cursors.changes);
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

  Environment environment_;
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
  int major = 0;
  int minor = 0;
  int patch = 0;
  mdb_version(&major, &minor, &patch);
  return {"lmdb", fmt::format("{}.{}.{}", major, minor, patch), open_engine<LmdbEngine>};
}

}  // namespace wakedb::bench
