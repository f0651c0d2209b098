#include "txn/write_set.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include "txn/consumer_keys.h"
#include "txn/row_cursors.h"
#include "txn/schema_fit.h"

namespace wakedb::detail {
namespace {

/// The most that a record spends on one change or setting, besides its bytes.
constexpr std::uint64_t overhead_bytes = 80;

std::uint64_t log_bytes_of(const WriteSet::RowChange& change) {
  return change.changed ? overhead_bytes + change.before.data.size() + change.after.size() : 0;
}

/// Names a row in a message: `tasks ["web",7]`.
std::string describe(const TableDef& table, const KeyRef& key) {
  std::string text = table.name + " ";
  if (key.row != nullptr) return text + key_to_json(*key.row);
  std::string part;
  for (std::size_t i = 0; i < key.parts.size(); ++i) {
    text += i == 0 ? '[' : ',';
    part.clear();
    append_text(part, table.primary_key[i].leaf(), key.parts[i]);
    if (std::holds_alternative<std::string_view>(key.parts[i].variant())) {
      append_json_string(text, part);
    } else {
      text += part;
    }
  }
  return text + "]";
}

}  // namespace

WriteSet::WriteSet(State state, const TxnInfo& info, bool any_type)
    : Source(std::move(state)),
      needs_declared_type_(!any_type && !catalog().schema().messages().empty()),
      memory_(4096),
      settings_(this->state().view) {
  if (needs_declared_type_ && !info.type.name.empty()) catalog().schema().message(info.type.name);
  if (const auto last = head().last_index(); info.index && last && *info.index < *last) {
    throw Error(
        ErrorCode::conflict,
        fmt::format("the caller's index {} is lower than the last one, {}", *info.index, *last));
  }
  account(2 * overhead_bytes + info.type.name.size() + info.actor.size() + info.reason.size(), 0);
  info_ = {keep(info.type.name), keep(info.actor), keep(info.reason), info.index};
}

void WriteSet::run(const std::function<void(WriteTxn&)>& function) {
  WriteTxn txn(shared_from_this());
  function(txn);
}

std::unique_ptr<WriteTxn> WriteSet::new_txn() {
  return std::unique_ptr<WriteTxn>(new WriteTxn(shared_from_this()));
}

void WriteSet::put(const Row& given, Expect expect) {
  if (given.table == nullptr) throw Error(ErrorCode::invalid_argument, "the row has no table");
  const StoredTable& table = catalog().table(*given.table);
  const Catalog::Match match = catalog().match(*given.table);
  if (given.bytes.size() > limits::row_bytes) verify_row(given);
  Row row{table.definition, keep(given.bytes)};
  // An older schema's row must be sound as that, before it is merged and checked as a whole.
  if (match.program_is_older) {
    verify_older_row({given.table, row.bytes});
  } else {
    verify_row_as({given.table, row.bytes}, *table.definition);
  }

  const std::string_view key = row_key(table, row, key_);
  const RowChange change = look_up(table, key);
  check(change, row, expect);
  if (match.program_is_older) {
    if (!change.after.empty()) {
      if (match.program_misses_copies) {
        refuse_unknown_copy({table.definition, change.after}, *given.table);
      }
      const RowBuffer merged =
          keep_unknown_fields({given.table, row.bytes}, {table.definition, change.after});
      row.bytes = keep(merged.row().bytes);
    }
    verify_row(row);
  }
  // Such a program's types cannot tell a copy of an event's image from a row of its own.
  if (given.redacted || match.program_misses_secrets) {
    refuse_erasing_hidden_fields(change, row, given.redacted);
  }
  if (const std::optional<Rival> rival = rival_of(table, row)) {
    // The value is not shown, as it may be a secret.
    throw Error(
        ErrorCode::unique_violation,
        fmt::format("{} has the same value in unique secondary index \"{}\" as {}",
                    describe(*table.definition, row), rival->index->name, key_to_json(rival->row)));
  }
  record(key, change, row.bytes);
}

bool WriteSet::erase(TableRef table, const KeyRef& key, Expect expect) {
  const StoredTable& stored = catalog().table(table);
  const std::string_view encoded = row_key(stored, key, key_);
  const RowChange change = look_up(stored, encoded);
  check(change, key, expect);
  if (change.after.empty()) return false;
  record(encoded, change, {});
  return true;
}

void WriteSet::set(const std::string& key, std::optional<std::string_view> value) {
  if (settings_.find(key) != value) change_setting(key, value);
  touched_consumers_.insert(consumer_in(key));
}

void WriteSet::change_setting(const std::string& key, std::optional<std::string_view> value) {
  account(overhead_bytes + key.size() + value.value_or("").size(), 0);
  if (value) {
    value = keep(*value);
    ordered().put(key, stamp_, {*value});
  } else {
    ordered().erase(key, stamp_);
  }
  settings_.set(key, value);
}

void WriteSet::set_type(std::string_view type) {
  if (needs_declared_type_) catalog().schema().message(type);
  account(type.size(), info_.type.size());
  info_.type = keep(type);
}

void WriteSet::set_reason(std::string_view reason) {
  account(reason.size(), info_.reason.size());
  info_.reason = keep(reason);
}

void WriteSet::set_reverts(std::vector<Revision> revisions) {
  account(revisions.size() * sizeof(Revision), info_.reverts.size() * sizeof(Revision));
  info_.reverts = std::move(revisions);
}

std::optional<Entry> WriteSet::find_row(std::string_view key) {
  const auto written = row_by_key_.find(key);
  if (written == row_by_key_.end()) return find_stored(key);
  const RowChange& change = rows_[written->second];
  if (change.after.empty()) return std::nullopt;
  return current(change);
}

StoreView WriteSet::store() {
  for (; !unordered_.empty(); unordered_.pop_back()) {
    RowChange& change = rows_[unordered_.back()];
    row_entries_.write(ordered(), stamp_, *change.table, change.ordered, current(change));
    change.ordered = change.after;
    change.queued = false;
  }
  StoreView view = state().view;
  if (ordered_) {
    view.pending = {shared_from_this(), &*ordered_};
    view.pending_stamp = stamp_++;
  }
  return view;
}

std::optional<Entry> WriteSet::find_stored(std::string_view key) {
  if (key != last_found_key_) {
    const std::optional<Entry> found = state().view.find(key);
    last_found_key_ = key;
    last_found_ = found;
  }
  return last_found_;
}

// Many a table has no tombstones, and a load would search in vain for one for each of its rows. One
// search can show that there are none, which pays in any transaction but the smallest.
std::optional<Entry> WriteSet::find_tombstone(std::string_view key) {
  constexpr std::size_t few_rows = 4;
  const StoreView& view = state().view;
  if (rows_.size() < few_rows) return tombstone_of(view, key);

  const Space space = spaces::tombstones_of(space_of(key));
  if (!may_have_folded_tombstones_.contains(space)) {
    const KeyRange all = KeyRange::starting_with(space);
    // Damage there need not concern this row, so it only rules out the short cut.
    bool may_have_some = true;
    finds_no_damage([&] {
      may_have_some = CheckpointCursor(*view.checkpoint, all, Direction::forward).valid();
    });
    may_have_folded_tombstones_.emplace(space, may_have_some);
  }
  return may_have_folded_tombstones_.at(space) ? tombstone_of(view, key)
                                               : view.find_unfolded(tombstone_key(key));
}

WriteSet::RowChange WriteSet::look_up(const StoredTable& table, std::string_view key) {
  if (const auto written = row_by_key_.find(key); written != row_by_key_.end()) {
    return rows_[written->second];
  }
  const std::optional<Entry> row = find_stored(key);
  const Entry entry = row ? *row : find_tombstone(key).value_or(Entry());
  return {.table = &table, .before = entry, .after = entry.data, .ordered = entry.data};
}

Entry WriteSet::current(const RowChange& change) const {
  const bool existed = !change.before.data.empty();
  return {change.after, existed ? change.before.created : next_revision(),
          change.changed ? next_revision() : change.before.modified};
}

void WriteSet::check(const RowChange& change, const KeyRef& key, Expect expect) const {
  const TableDef& table = *change.table->definition;
  if (needs_declared_type_ && info_.type.empty()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("this schema declares message types, so a transaction must name one, "
                            "such as \"{}\"",
                            catalog().schema().messages().front().name));
  }
  const Revision actual = change.after.empty() ? 0 : current(change).modified;
  if (expect.new_row && actual != 0) {
    throw Error(ErrorCode::already_exists, fmt::format("{} already exists", describe(table, key)));
  }
  if (expect.revision && *expect.revision != actual) {
    const auto state = [](Revision revision) {
      return revision == 0 ? "absent" : fmt::format("at revision {}", revision);
    };
    throw Error(ErrorCode::conflict,
                fmt::format("{} is {}, but was expected to be {}", describe(table, key),
                            state(actual), state(*expect.revision)));
  }
}

void WriteSet::refuse_erasing_hidden_fields(const RowChange& change, const Row& row,
                                            bool is_image) const {
  if (change.after.empty() || !erases_hidden_fields(row, {row.table, change.after})) return;
  if (!is_image) {
    throw Error(
        ErrorCode::schema_mismatch,
        fmt::format("this write would erase a hidden field of {}, and the program was built "
                    "before some field became secret, so it may not know: build it with "
                    "the database's schema",
                    describe(*row.table, row)));
  }
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("writing all or part of an event's image over {} would erase secret or "
                  "event_omit fields, which events leave out: use update(), and copy single "
                  "fields from the image rather than tables",
                  describe(*row.table, row)));
}

std::optional<WriteSet::Rival> WriteSet::rival_of(const StoredTable& table, const Row& row) {
  std::string primary_key;
  for (const IndexDef& index : table.definition->indexes) {
    // Computing the entries is what checks their size, which a small row cannot exceed.
    if (!index.unique && row.bytes.size() <= limits::indexed_value_bytes) continue;
    for (const IndexEntries::Entry& entry : index_entries_.compute(index, row.bytes)) {
      if (!index.unique || !entry.complete) continue;
      const StoreCursor holder(
          store(), KeyRange::starting_with(table.index_spaces[index.ordinal], entry.key));
      if (!holder.valid()) continue;
      if (primary_key.empty()) encode_primary_key(row, primary_key);
      const std::string_view other_key = primary_key_in(holder.key(), index);
      if (other_key == primary_key) continue;
      return Rival{&index, indexed_row(holder.view(), table, index, other_key)};
    }
  }
  return std::nullopt;
}

void WriteSet::record(std::string_view key, RowChange change, std::string_view after) {
  const std::uint64_t old_bytes = log_bytes_of(change);
  const TableDef* table = change.table->definition;
  const std::string_view before = change.before.data;
  change.after = after;
  change.changed = before.empty() || after.empty() ? before.empty() != after.empty()
                                                   : !equal({table, before}, {table, after});
  account(log_bytes_of(change), old_bytes);

  auto written = row_by_key_.find(key);
  if (written == row_by_key_.end()) {
    rows_.push_back(
        {.table = change.table, .before = change.before, .after = before, .ordered = before});
    written = row_by_key_.emplace(keep(key), rows_.size() - 1).first;
  }
  RowChange& kept = rows_[written->second];
  if (!kept.queued) unordered_.push_back(written->second);
  kept.queued = true;
  kept.after = after;
  kept.changed = change.changed;
}

void WriteSet::account(std::uint64_t added_bytes, std::uint64_t removed_bytes) {
  const std::uint64_t total = log_bytes_ + added_bytes - removed_bytes;
  if (total > limits::transaction_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the transaction is over the limit of {} MiB, counting each row before "
                            "and after",
                            limits::transaction_bytes >> 20U));
  }
  log_bytes_ = total;
}

std::string_view WriteSet::keep(std::string_view bytes) {
  auto* copy = static_cast<char*>(memory_.allocate(bytes.size() + 1, 8));
  return {copy, bytes.copy(copy, bytes.size())};
}

VersionedMap& WriteSet::ordered() { return ordered_ ? *ordered_ : ordered_.emplace(); }

}  // namespace wakedb::detail
