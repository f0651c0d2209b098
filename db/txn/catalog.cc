#include "txn/catalog.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/limits.h>

#include <algorithm>

#include "txn/schema_fit.h"

namespace wakedb::detail {
namespace {

Schema schema_in(const format::Record& record, const Catalog* later) {
  Schema schema = deserialize_schema(view_of(record.schema_change()->schema()));
  if (later == nullptr) return schema;
  return with_secrets_of(with_names_of(schema, later->schema()), later->schema());
}

[[noreturn]] void report_missing(std::string_view what, Revision revision) {
  throw Error(ErrorCode::damaged, fmt::format("the schema of revision {} is damaged: {} is "
                                              "missing; run `wakedb rebuild` to repair the tables",
                                              revision, what));
}

}  // namespace

Catalog::Catalog(const Schema& schema, Revision revision, const Catalog* previous)
    : schema_(with_past_of(schema, previous != nullptr ? &previous->schema_ : nullptr)),
      revision_(revision) {
  if (previous != nullptr) next_space_ = previous->next_space_;
  const auto new_space = [this] {
    if (next_space_ >= spaces::first_table + limits::tables_and_indexes) {
      throw Error(
          ErrorCode::limit_exceeded,
          fmt::format("a database can have {} tables and secondary indexes over its whole life",
                      limits::tables_and_indexes));
    }
    return next_space_++;
  };
  for (const TableDef& table : schema_.tables()) {
    const StoredTable* kept = previous != nullptr ? previous->version_of(table) : nullptr;
    StoredTable stored{&table, kept != nullptr ? kept->space : new_space(), {}};
    for (const IndexDef& index : table.indexes) {
      Space space = 0;
      for (std::size_t old = 0; kept != nullptr && old < kept->index_spaces.size(); ++old) {
        const IndexDef& other = kept->definition->indexes[old];
        if (other.name == index.name && other.unique == index.unique &&
            same_fields(other.fields, index.fields)) {
          space = kept->index_spaces[old];
        }
      }
      stored.index_spaces.push_back(space != 0 ? space : new_space());
    }
    tables_.push_back(std::move(stored));
  }
  for (const TableDef* table : schema_.dropped_tables()) {
    const StoredTable& last = *previous->version_of(*table);
    tables_.push_back({table, last.space, {}, last.dropped_at != 0 ? last.dropped_at : revision});
  }
  index_by_space();
}

Catalog::Catalog(const format::Record& record, const Catalog* later)
    : schema_(schema_in(record, later)),
      revision_(record.revision()),
      next_space_(record.schema_change()->next_id()),
      has_later_secrets_(later != nullptr) {
  std::map<std::pair<std::string_view, std::string_view>, Space> ids;
  for (const format::TableIds* table : *record.schema_change()->tables()) {
    const std::string_view name = view_of(table->name());
    ids[{name, {}}] = table->id();
    const std::uint32_t indexes =
        std::min(table->index_names()->size(), table->index_ids()->size());
    for (std::uint32_t i = 0; i < indexes; ++i) {
      ids[{name, view_of(table->index_names()->Get(i))}] = table->index_ids()->Get(i);
    }
  }
  const auto space_for = [&](std::string_view table, std::string_view index) {
    const Space space = ids[{table, index}];
    if (space < spaces::first_table || space >= next_space_) report_missing(table, revision_);
    return space;
  };
  for (const TableDef& table : schema_.tables()) {
    StoredTable stored{&table, space_for(table.name, {}), {}};
    for (const IndexDef& index : table.indexes) {
      stored.index_spaces.push_back(space_for(table.name, index.name));
    }
    tables_.push_back(std::move(stored));
  }
  const auto* dropped = record.schema_change()->dropped();
  std::uint32_t place = 0;
  for (const TableDef* table : schema_.dropped_tables()) {
    if (dropped == nullptr || place >= dropped->size()) report_missing(table->name, revision_);
    const format::DroppedTable& logged = *dropped->Get(place++);
    ids[{table->name, {}}] = logged.id();
    tables_.push_back({table, space_for(table->name, {}), {}, logged.revision()});
  }
  index_by_space();
}

const StoredTable* Catalog::version_of(const TableDef& table) const {
  const auto found =
      std::ranges::find(tables_, version_in(schema_, table), &StoredTable::definition);
  return found != tables_.end() ? &*found : nullptr;
}

void Catalog::index_by_space() {
  by_space_.resize(next_space_);
  for (const StoredTable& table : tables_) by_space_[table.space] = &table;
}

flatbuffers::Offset<format::SchemaChange> Catalog::encode(
    flatbuffers::FlatBufferBuilder& builder) const {
  std::vector<flatbuffers::Offset<format::TableIds>> ids;
  std::vector<flatbuffers::Offset<format::DroppedTable>> dropped;
  for (const StoredTable& table : tables_) {
    if (table.dropped_at != 0) {
      dropped.push_back(format::CreateDroppedTable(
          builder, builder.CreateString(table.definition->name), table.space, table.dropped_at));
      continue;
    }
    std::vector<std::string> index_names;
    index_names.reserve(table.index_spaces.size());
    for (const IndexDef& index : table.definition->indexes) index_names.push_back(index.name);
    const auto name = builder.CreateString(table.definition->name);
    const auto names = builder.CreateVectorOfStrings(index_names);
    const auto index_ids = builder.CreateVector(table.index_spaces);
    ids.push_back(format::CreateTableIds(builder, name, table.space, names, index_ids));
  }
  const auto schema = add_bytes(builder, serialize_schema(schema_));
  const auto tables = builder.CreateVector(ids);
  return format::CreateSchemaChange(builder, schema, tables, next_space_,
                                    dropped.empty() ? 0 : builder.CreateVector(dropped));
}

const StoredTable& Catalog::table_in(Space space) const {
  if (space >= by_space_.size() || by_space_[space] == nullptr) {
    report_missing(fmt::format("table number {}", space), revision_);
  }
  return *by_space_[space];
}

const StoredTable& Catalog::table(TableRef table) const {
  const StoredTable& found = table_in_history(table);
  // The schema has the words for that.
  if (found.dropped_at != 0) schema_.table(found.definition->name);
  return found;
}

const StoredTable& Catalog::table_in_history(TableRef table) const {
  if (table.definition == nullptr) {
    const TableDef& named = schema_.table_in_history(table.name);
    return named.dropped ? *version_of(named) : tables_[named.ordinal];
  }
  if (const StoredTable* found = match(*table.definition).table) return *found;
  check_is_related(schema_, Schema::of(*table.definition), "the database");
  throw Error(ErrorCode::invalid_argument,
              fmt::format("unknown table \"{}\": it comes from a newer schema, and exists only "
                          "from the revision at which the database is migrated to that",
                          table.definition->name));
}

Catalog::Match Catalog::match(const TableDef& table) const {
  if (table.owner == data_of(schema_)) return {&tables_[table.ordinal]};
  const Binding* binding = bindings_.load(std::memory_order_acquire);
  while (binding != nullptr && data_of(binding->schema) != table.owner) {
    binding = binding->next.get();
  }
  const Match match = (binding != nullptr ? *binding : bind(table)).matches[table.ordinal];
  if (match.program_misreads) refuse_misreading(table, *match.table->definition);
  return match;
}

const Catalog::Binding& Catalog::bind(const TableDef& table) const {
  auto binding = std::make_unique<Binding>(Binding{Schema::of(table), {}, {}});
  const Schema marked = with_secrets_of(binding->schema, schema_);
  const bool misses_secrets = data_of(marked) != data_of(binding->schema);
  // A later mark drops `required`, which must not count against a program from before that mark.
  for (const TableDef& theirs : (has_later_secrets_ ? marked : binding->schema).tables()) {
    const StoredTable* ours = version_of(theirs);
    const TableFit fit = ours != nullptr ? fit_of(theirs, *ours->definition) : TableFit();
    binding->matches.push_back(
        {ours, fit.is_older, misses_secrets, !fit.missed_copy.empty(), !fit.obstacles.empty()});
  }
  const std::lock_guard guard(binding_mutex_);
  binding->next = std::move(owned_bindings_);
  owned_bindings_ = std::move(binding);
  bindings_.store(owned_bindings_.get(), std::memory_order_release);
  return *owned_bindings_;
}

std::shared_ptr<const Catalog> Catalogs::at(const StoreView& view, Revision revision,
                                            Revision later_revision) {
  const std::pair key(revision, later_revision);
  {
    const std::lock_guard guard(mutex_);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
  }
  const auto later = later_revision != revision ? at(view, later_revision) : nullptr;
  const auto record = view.find(revision_key(spaces::schemas, revision));
  if (!record) report_missing("its record", revision);
  auto catalog = std::make_shared<const Catalog>(record_in(record->data), later.get());
  const std::lock_guard guard(mutex_);
  return known_.try_emplace(key, std::move(catalog)).first->second;
}

}  // namespace wakedb::detail
