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
  return later != nullptr ? with_secrets_of(schema, later->schema()) : schema;
}

[[noreturn]] void report_missing(std::string_view what, Revision revision) {
  throw Error(ErrorCode::damaged, fmt::format("the schema of revision {} is damaged: {} is "
                                              "missing; run `wakedb rebuild` to repair the tables",
                                              revision, what));
}

}  // namespace

bool same_entries(const IndexDef& left, const IndexDef& right) {
  return std::ranges::equal(left.fields, right.fields, {}, &FieldPath::name, &FieldPath::name);
}

Catalog::Catalog(Schema schema, Revision revision, const Catalog* previous)
    : schema_(std::move(schema)), revision_(revision) {
  if (previous != nullptr) next_space_ = previous->next_space_;
  const auto new_space = [this] {
    if (next_space_ >= spaces::first_table + limits::tables_and_indexes) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("a database can have {} tables and indexes over its whole life",
                              limits::tables_and_indexes));
    }
    return next_space_++;
  };
  for (const TableDef& table : schema_.tables()) {
    const TableDef* before =
        previous != nullptr ? previous->schema_.find_table(table.name) : nullptr;
    const StoredTable* kept = before != nullptr ? &previous->tables_[before->ordinal] : nullptr;
    StoredTable stored{&table, kept != nullptr ? kept->space : new_space(), {}};
    for (const IndexDef& index : table.indexes) {
      Space space = 0;
      for (std::size_t old = 0; kept != nullptr && old < before->indexes.size(); ++old) {
        const IndexDef& other = before->indexes[old];
        if (other.name == index.name && other.unique == index.unique &&
            same_entries(other, index)) {
          space = kept->index_spaces[old];
        }
      }
      stored.index_spaces.push_back(space != 0 ? space : new_space());
    }
    tables_.push_back(std::move(stored));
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
  index_by_space();
}

void Catalog::index_by_space() {
  by_space_.resize(next_space_);
  for (const StoredTable& table : tables_) by_space_[table.space] = &table;
}

flatbuffers::Offset<format::SchemaChange> Catalog::encode(
    flatbuffers::FlatBufferBuilder& builder) const {
  std::vector<flatbuffers::Offset<format::TableIds>> ids;
  for (const StoredTable& table : tables_) {
    std::vector<std::string> index_names;
    index_names.reserve(table.index_spaces.size());
    for (const IndexDef& index : table.definition->indexes) index_names.push_back(index.name);
    const auto name = builder.CreateString(table.definition->name);
    const auto names = builder.CreateVectorOfStrings(index_names);
    const auto index_ids = builder.CreateVector(table.index_spaces);
    ids.push_back(format::CreateTableIds(builder, name, table.space, names, index_ids));
  }
  const auto schema = add_bytes(builder, serialize_schema(schema_));
  return format::CreateSchemaChange(builder, schema, builder.CreateVector(ids), next_space_);
}

const StoredTable& Catalog::table_in(Space space) const {
  if (space >= by_space_.size() || by_space_[space] == nullptr) {
    report_missing(fmt::format("table number {}", space), revision_);
  }
  return *by_space_[space];
}

const StoredTable& Catalog::table(TableRef table) const {
  if (table.definition == nullptr) return tables_[schema_.table(table.name).ordinal];
  if (const StoredTable* found = match(*table.definition).table) return *found;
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
  return (binding != nullptr ? *binding : bind(table)).matches[table.ordinal];
}

const Catalog::Binding& Catalog::bind(const TableDef& table) const {
  auto binding = std::make_unique<Binding>(Binding{Schema::of(table), {}, {}});
  const Schema marked = with_secrets_of(binding->schema, schema_);
  const bool misses_secrets = data_of(marked) != data_of(binding->schema);
  // A later mark drops `required`, which must not count against a program from before that mark.
  const bool program_is_older =
      is_older(has_later_secrets_ ? marked : binding->schema, schema_, "the database");
  for (const TableDef& theirs : binding->schema.tables()) {
    const TableDef* ours = schema_.find_table(theirs.name);
    binding->matches.push_back(
        {ours != nullptr ? &tables_[ours->ordinal] : nullptr, program_is_older, misses_secrets});
  }
  const std::lock_guard guard(binding_mutex_);
  binding->next = std::move(owned_bindings_);
  owned_bindings_ = std::move(binding);
  bindings_.store(owned_bindings_.get(), std::memory_order_release);
  return *owned_bindings_;
}

std::shared_ptr<const Catalog> Catalogs::at(const StoreView& view, Revision revision,
                                            Revision secrets_revision) {
  const std::pair key(revision, secrets_revision);
  {
    const std::lock_guard guard(mutex_);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
  }
  const auto later = secrets_revision != revision ? at(view, secrets_revision) : nullptr;
  const auto record = view.find(revision_key(spaces::schemas, revision));
  if (!record) report_missing("its record", revision);
  auto catalog = std::make_shared<const Catalog>(record_in(record->data), later.get());
  const std::lock_guard guard(mutex_);
  return known_.try_emplace(key, std::move(catalog)).first->second;
}

}  // namespace wakedb::detail
