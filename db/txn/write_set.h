#pragma once

#include <wakedb/write_txn.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "txn/row_entries.h"
#include "txn/settings.h"
#include "txn/source.h"

namespace wakedb::detail {

/// A TxnInfo that only views its text.
struct TxnDescription {
  std::string_view type = {};
  std::string_view actor = {};
  std::string_view reason = {};
  std::optional<std::uint64_t> index = {};
  std::vector<Revision> reverts = {};
};

/// What a transaction has written so far, laid over the state that it began with.
class WriteSet final : public Source, public std::enable_shared_from_this<WriteSet> {
 public:
  /// All that the transaction has done to one row. An image is empty where there is no row.
  struct RowChange {
    const StoredTable* table = nullptr;
    /// If there is no row, this has the revisions of its tombstone, if any.
    Entry before;
    std::string_view after;
    /// Whether the two differ by value.
    bool changed = false;
    /// The image that `ordered_` has, and whether this is in `unordered_`.
    std::string_view ordered;
    bool queued = false;
  };

  /// What a write demands of the row that is there.
  struct Expect {
    std::optional<Revision> revision = {};
    bool new_row = false;
  };

  /// Checks the description against the schema and the last index. With `any_type`, the
  /// message type need not be one that the schema declares.
  WriteSet(State state, const TxnInfo& info, bool any_type);

  /// Lends `function` a transaction that writes here.
  void run(const std::function<void(WriteTxn&)>& function);
  /// The same transaction, to keep.
  std::unique_ptr<WriteTxn> new_txn();

  static WriteSet& behind(WriteTxn& txn) { return txn.write_set(); }

  /// A row that has a value which a unique index lets only one row have.
  struct Rival {
    const IndexDef* index;
    Row row;
  };
  /// What keeps `row`, of the stored version of its table, from being put.
  std::optional<Rival> rival_of(const StoredTable& table, const Row& row);

  void put(const Row& given, Expect expect);
  bool erase(TableRef table, const KeyRef& key, Expect expect);
  /// Sets a consumer's position or note, or erases it if `value` is empty.
  void set(const std::string& key, std::optional<std::string_view> value);

  void set_type(std::string_view type);
  void set_reason(std::string_view reason);
  void set_reverts(std::vector<Revision> revisions);

  std::optional<Entry> find_row(std::string_view key) override;
  StoreView store() override;

  const TxnDescription& info() const { return info_; }
  /// In order of first write.
  const std::pmr::vector<RowChange>& rows() const { return rows_; }
  Settings& settings() { return settings_; }
  /// Those for which anything was set, even to what it was.
  const std::set<std::string>& touched_consumers() const { return touched_consumers_; }
  Revision next_revision() const { return head().revision + 1; }
  /// The most that logging all this will take.
  std::uint64_t log_bytes() const { return log_bytes_; }

 private:
  /// A row as the transaction found it. The last is remembered, as a put so often follows a get.
  std::optional<Entry> find_stored(std::string_view key);
  std::optional<Entry> find_tombstone(std::string_view key);
  /// The row's change so far, or a new one that is not yet in `rows_`.
  RowChange look_up(const StoredTable& table, std::string_view key);
  Entry current(const RowChange& change) const;
  void check(const RowChange& change, const KeyRef& key, Expect expect) const;
  void refuse_erasing_hidden_fields(const RowChange& change, const Row& row, bool is_image) const;
  void record(std::string_view key, RowChange change, std::string_view after);
  void change_setting(const std::string& key, std::optional<std::string_view> value);
  void account(std::uint64_t added_bytes, std::uint64_t removed_bytes);
  std::string_view keep(std::string_view bytes);
  VersionedMap& ordered();

  TxnDescription info_;
  const bool needs_declared_type_;
  std::uint64_t log_bytes_ = 0;
  std::string key_;

  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::string last_found_key_{&memory_};
  std::optional<Entry> last_found_;
  std::pmr::vector<RowChange> rows_{&memory_};
  std::pmr::unordered_map<std::string_view, std::size_t> row_by_key_{&memory_};
  std::pmr::unordered_map<Space, bool> may_have_folded_tombstones_{&memory_};
  Settings settings_;
  std::set<std::string> touched_consumers_;

  // Scans need the writes in key order and with their index entries. Most transactions never scan,
  // so that is worked out only when one does.
  std::optional<VersionedMap> ordered_;
  std::uint64_t stamp_ = 1;
  std::pmr::vector<std::size_t> unordered_{&memory_};
  RowEntries row_entries_;
  IndexEntries index_entries_;
};

}  // namespace wakedb::detail
