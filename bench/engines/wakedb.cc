#include <wakedb/database.h>

#include <stdexcept>

#include "engines/engine.h"
#include "items.wakedb.h"

namespace wakedb::bench {
namespace {

using bench_schema::items;

std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::span<const std::uint8_t> as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

Item to_item(const bench_schema::ItemView& view) {
  return {as_text(view.key()), view.owner(), view.version(), as_text(view.payload())};
}

Item find(const Reader& reader, const ItemKey& key) {
  const auto view = reader.get(items, view_of(key));
  if (!view) throw std::runtime_error("a row is missing");
  return to_item(*view);
}

class WakedbEngine final : public Engine {
 public:
  explicit WakedbEngine(const std::string& directory)
      : database_(Database::open(directory, bench_schema::schema())) {}

  void insert(std::span<const Item> new_items) override {
    database_.write({}, [&](WriteTxn& txn) {
      for (const Item& item : new_items) txn.insert(items, to_record(item));
    });
  }

  void update(std::span<const Update> updates) override {
    database_.write({}, [&](WriteTxn& txn) {
      for (const Update& update : updates) {
        txn.put(items, to_record(update.apply_to(find(txn, update.key))));
      }
    });
  }

  std::uint64_t get(std::span<const ItemKey> keys) override {
    const Snapshot snapshot = database_.snapshot();
    std::uint64_t sum = 0;
    for (const ItemKey& key : keys) sum += glance_at(find(snapshot, key));
    return sum;
  }

  void settle() override { database_.fold(); }

  Contents contents() override {
    Contents contents;
    const Snapshot snapshot = database_.snapshot();
    for (const auto view : snapshot.scan(items)) contents.add_row(to_item(view));
    // A scan yields rows, not entries, so only the value asked for shows where an entry lies.
    for (std::uint64_t owner = 0; owner < owner_count; ++owner) {
      for (const auto view : snapshot.scan(items.by_owner, owner)) {
        contents.add_index_entry(owner, as_text(view.key()));
      }
    }
    LogReader log = database_.read_log(Revision{0});
    while (const auto transaction = log.next(Wait::none())) {
      for (const Change& change : transaction->changes()) {
        const auto before = change.before(items);
        contents.add_change(before ? std::optional(to_item(*before)) : std::nullopt,
                            to_item(change.after(items).value()));
      }
    }
    return contents;
  }

  std::optional<std::uint64_t> unfolded_bytes() override {
    return database_.stats().unfolded_bytes;
  }

 private:
  const bench_schema::Item& to_record(const Item& item) {
    const auto key = as_bytes(item.key);
    const auto payload = as_bytes(item.payload);
    record_.key.assign(key.begin(), key.end());
    record_.owner = item.owner;
    record_.version = item.version;
    record_.payload->assign(payload.begin(), payload.end());
    return record_;
  }

  Database database_;
  // Reused for every write, as the peers reuse their buffers.
  bench_schema::Item record_{.payload = std::vector<std::uint8_t>()};
};

}  // namespace

EngineKind wakedb_engine() { return {"wakedb", WAKEDB_VERSION, create_engine<WakedbEngine>}; }

}  // namespace wakedb::bench
