#pragma once

#include <wakedb/schema.h>
#include <wakedb/snapshot.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "log/record.h"
#include "store/store_view.h"

namespace wakedb::detail {

struct StoredTable {
  const TableDef* definition = nullptr;
  Space space = 0;
  /// By the index's ordinal.
  std::vector<Space> index_spaces;
  /// The revision that dropped it, or 0.
  Revision dropped_at = 0;
};

/// One version of a database's schema, with the key space of each table and index.
/// Any thread may call it.
class Catalog {
 public:
  /// The first catalog of a database, or the one that follows `previous`. Tables and unchanged
  /// indexes keep their spaces, and a table that `schema` leaves out is dropped.
  Catalog(const Schema& schema, Revision revision, const Catalog* previous);
  /// The catalog that a schema record brought in, with the names and secrets of `later` if that is
  /// given.
  explicit Catalog(const format::Record& record, const Catalog* later = nullptr);

  flatbuffers::Offset<format::SchemaChange> encode(flatbuffers::FlatBufferBuilder& builder) const;

  const Schema& schema() const { return schema_; }
  Revision revision() const { return revision_; }
  /// The first space that no table or index has used yet.
  Space next_space() const { return next_space_; }
  std::span<const StoredTable> tables() const { return {tables_.data(), schema_.tables().size()}; }
  /// Those, followed by the ones that were dropped, which have no indexes.
  std::span<const StoredTable> tables_in_history() const { return tables_; }

  /// Throws ErrorCode::damaged if there is none, since only a record names a table this way.
  const StoredTable& table_in(Space space) const;
  /// Throws ErrorCode::invalid_argument if there is no such table.
  const StoredTable& table(TableRef table) const;
  /// The same, but it may be one that was dropped.
  const StoredTable& table_in_history(TableRef table) const;

  /// How a table of some program's schema relates to this catalog.
  struct Match {
    /// Null if this catalog has never had that table.
    const StoredTable* table = nullptr;
    /// The stored rows may have fields that the program does not know.
    bool program_is_older = false;
    /// Some field has become secret since, which events leave out without the program knowing.
    bool program_misses_secrets = false;
    /// Each row must pass refuse_unknown_copy() before the program reads or replaces it.
    bool program_misses_copies = false;
    bool program_misreads = false;
  };
  /// Throws ErrorCode::schema_mismatch if the table's schema would misread these rows.
  Match match(const TableDef& table) const;

 private:
  /// The matches of every table of one schema. These form a list that only grows.
  struct Binding {
    Schema schema;
    std::vector<Match> matches;
    std::unique_ptr<const Binding> next;
  };

  const Binding& bind(const TableDef& table) const;
  /// Null if this catalog has never had that table.
  const StoredTable* version_of(const TableDef& table) const;
  void index_by_space();

  Schema schema_;
  Revision revision_;
  std::vector<StoredTable> tables_;
  std::vector<const StoredTable*> by_space_;
  Space next_space_ = spaces::first_table;
  bool has_later_secrets_ = false;

  mutable std::mutex binding_mutex_;
  mutable std::unique_ptr<const Binding> owned_bindings_;
  mutable std::atomic<const Binding*> bindings_ = nullptr;
};

/// Each catalog that a handle has needed, parsed once. Any thread may call it.
class Catalogs {
 public:
  /// The catalog of the schema record at `revision`, which also knows the names and the
  /// secrets of the schema of `later_revision`.
  std::shared_ptr<const Catalog> at(const StoreView& view, Revision revision,
                                    Revision later_revision);
  std::shared_ptr<const Catalog> at(const StoreView& view, Revision revision) {
    return at(view, revision, revision);
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<Revision, Revision>, std::shared_ptr<const Catalog>> known_;
};

}  // namespace wakedb::detail
