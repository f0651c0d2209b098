#include "history/past.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <set>
#include <unordered_map>

#include "history/changed_rows.h"
#include "history/mended_links.h"
#include "history/record_finder.h"
#include "os/attempt.h"
#include "txn/positions.h"
#include "txn/row_cursors.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

State state_as_of(Engine& engine, const State& now, Revision revision) {
  const FoundRecord found = find_record(engine, now, revision, no_change);
  const format::Record& record = record_in(found.frame().record);
  State past = now;
  past.head.revision = revision;
  past.head.chain = found.frame().header.record_hash;
  past.head.time_microseconds = record.time();
  past.head.has_index = record.index() ? 1 : 0;
  past.head.index = record.index().value_or(0);
  past.catalog = engine.catalogs().at(now.view, record.schema_revision(), now.head.schema_revision);
  return past;
}

class PastSource final : public Source, public std::enable_shared_from_this<PastSource> {
 public:
  PastSource(std::shared_ptr<Engine> engine, State now, Revision revision)
      : Source(state_as_of(*engine, now, revision)),
        engine_(std::move(engine)),
        now_(std::move(now)),
        horizon_(now_) {}

  std::optional<Entry> find_row(std::string_view key) override {
    check_reaches(catalog().table_in(space_of(key)));
    const Entry past = rewind(last_change_of(now_.view, key).value_or(Entry()));
    return past.data.empty() ? std::nullopt : std::optional(past);
  }

  std::unique_ptr<RowCursor> open(const ScanPlan& plan) override;

  void check_reaches(const StoredTable& table) const {
    if (const Revision floor = horizon_.expired_through(table.space); head().revision < floor) {
      report_expired(table.definition->name, head().revision, floor);
    }
  }

  /// The entry or tombstone that a row had at this snapshot's revision, given its present one.
  Entry rewind(Entry entry) {
    std::optional<PastVersion> unpacked;
    while (entry.modified > head().revision) {
      unpacked = version_from_pack(entry);
      if (!unpacked) {
        const format::Change& change = linked_change(record(entry.modified), entry.ordinal);
        if (change.fate() != format::Fate::kept) return {};
        entry = entry_before(now_.view, entry, change);
      } else {
        entry = {{}, unpacked->created, unpacked->made_by.revision, unpacked->made_by.ordinal};
      }
    }
    if (unpacked && !unpacked->image.empty()) {
      const auto [kept, is_new] = images_.try_emplace(unpacked->made_by);
      if (is_new) kept->second = keep(unpacked->image);
      entry.data = kept->second;
    }
    return entry;
  }

  /// For a caller that is done with every row that it was given.
  void forget_images() {
    images_.clear();
    memory_.release();
  }

 private:
  /// What the rows that have changed since were then. A join asks for them again and again.
  const std::vector<Row>& changed_rows(const StoredTable& table) {
    if (const auto known = changed_.find(table.space); known != changed_.end())
      return known->second;
    std::vector<Row> rows;
    for (const Entry& present : rows_changed_since(*engine_, now_, table, head().revision)) {
      if (const Entry past = rewind(present); !past.data.empty())
        rows.push_back(row_of(table, past));
    }
    return changed_[table.space] = std::move(rows);
  }

  /// A pack has a row's versions side by side, so this passes many changes at once. Empty if the
  /// change is not packed, or its record must say what came before it.
  std::optional<PastVersion> version_from_pack(const Entry& entry) {
    if (records_.contains(entry.modified)) return std::nullopt;
    std::shared_ptr<const Segment> packed;
    // If a trim is why it fails, finding the record will say so.
    attempt([&] { packed = pack_with(engine_->segments(), entry.modified); });
    if (!packed) return std::nullopt;
    PackReader frames(packed->pack);
    frames.seek_revision(entry.modified);
    auto version = frames.version_before(entry.ordinal, head().revision);
    if (version && version->made_by.revision == 0) {
      // The run begins with an insert, whose link this copy may have mended.
      version->made_by = mended_link(now_.view, version->replaced_by);
    }
    return version && version->made_by.revision < entry.modified ? version : std::nullopt;
  }

  /// Finding a record checks all of it, and a scan meets it once for each row that it changed.
  const format::Record& record(Revision revision) {
    constexpr std::size_t max_remembered = 1 << 18;
    if (const auto known = records_.find(revision); known != records_.end()) return *known->second;
    if (records_.size() == max_remembered) records_.clear();
    const FoundRecord found = find_record(*engine_, now_, revision);
    keepers_.insert(keeper_of(found.frame(), found.segment()));
    return *(records_[revision] = &record_in(found.frame().record));
  }

  std::string_view keep(std::string_view image) {
    auto* copy = static_cast<char*>(memory_.allocate(image.size(), 8));
    return {copy, image.copy(copy, image.size())};
  }

  const std::shared_ptr<Engine> engine_;
  const State now_;
  const Horizon horizon_;
  std::unordered_map<Revision, const format::Record*> records_;
  /// The rows that were handed out point into these two.
  std::set<std::shared_ptr<const void>> keepers_;
  std::pmr::monotonic_buffer_resource memory_;
  std::map<Link, std::string_view> images_;
  std::map<Space, std::vector<Row>> changed_;
};

/// Walks every key that a table has, or has had since the floor, and rewinds each.
class PastCursor final : public RowCursor {
 public:
  PastCursor(std::shared_ptr<PastSource> source, const StoredTable& table, const ScanPlan& plan)
      : source_(std::move(source)),
        table_(table),
        reverse_(plan.reverse),
        rows_(source_->store(), range_of(plan, table.space), direction_of(plan)),
        tombstones_(source_->store(), range_of(plan, spaces::tombstones_of(table.space)),
                    direction_of(plan)) {}

  bool next(Row& row) override {
    for (Entry past; next_entry(past, nullptr);) {
      if (past.data.empty()) continue;
      row = row_of(table_, past);
      return true;
    }
    return false;
  }

  /// Gives what the next key had, which may be a tombstone or nothing.
  bool next_entry(Entry& past, std::string* key) {
    if (!rows_.valid() && !tombstones_.valid()) return false;
    int order = rows_.valid() ? -1 : 1;
    if (rows_.valid() && tombstones_.valid()) {
      order = reverse_ ? body_of(tombstones_.key()).compare(body_of(rows_.key()))
                       : body_of(rows_.key()).compare(body_of(tombstones_.key()));
    }
    const StoreCursor& present = order <= 0 ? rows_ : tombstones_;
    past = source_->rewind(present.entry());
    if (key != nullptr) *key = make_key(table_.space, body_of(present.key()));
    if (order <= 0) rows_.advance();
    if (order >= 0) tombstones_.advance();
    return true;
  }

 private:
  const std::shared_ptr<PastSource> source_;
  const StoredTable& table_;
  const bool reverse_;
  StoreCursor rows_;
  StoreCursor tombstones_;
};

class ListedRows final : public RowCursor {
 public:
  explicit ListedRows(std::span<const Row> rows) : rest_(rows) {}

  bool next(Row& row) override {
    if (rest_.empty()) return false;
    row = rest_.front();
    rest_ = rest_.subspan(1);
    return true;
  }

 private:
  std::span<const Row> rest_;
};

/// Those of the present rows that were the same at a past revision, as rows of its `table`.
class UnchangedRows final : public RowCursor {
 public:
  UnchangedRows(std::unique_ptr<RowCursor> present, const StoredTable& table, Revision revision)
      : present_(std::move(present)), table_(table), revision_(revision) {}

  bool next(Row& row) override {
    while (present_->next(row)) {
      row.table = table_.definition;
      if (row.modified <= revision_) return true;
    }
    return false;
  }

 private:
  const std::unique_ptr<RowCursor> present_;
  const StoredTable& table_;
  const Revision revision_;
};

std::unique_ptr<RowCursor> PastSource::open(const ScanPlan& plan) {
  const StoredTable& table = catalog().table(*plan.shape.table);
  check_reaches(table);
  if (plan.shape.index == nullptr)
    return std::make_unique<PastCursor>(shared_from_this(), table, plan);
  // Indexes hold only the present, which is right for every row that has not changed since.
  const StoredTable& present = now_.catalog->table_in(table.space);
  if (const IndexDef* index = stored_index(present, *plan.shape.index)) {
    ListedRows changed(changed_rows(table));
    return sort_by_index(store(), changed, plan,
                         std::make_unique<UnchangedRows>(scan_index(store(), present, *index, plan),
                                                         table, head().revision));
  }
  PastCursor all(shared_from_this(), table, {});
  return sort_by_index(store(), all, plan);
}

}  // namespace

void for_each_past_entry(const std::shared_ptr<Engine>& engine, const State& now, Revision revision,
                         const StoredTable& table,
                         const std::function<void(std::string_view, const Entry&)>& visit) {
  const auto source = std::make_shared<PastSource>(engine, now, revision);
  source->check_reaches(table);
  PastCursor keys(source, table, {});
  std::string key;
  for (Entry past; keys.next_entry(past, &key); source->forget_images()) {
    if (past.modified != 0) visit(key, past);
  }
}

std::shared_ptr<Source> snapshot_at(std::shared_ptr<Engine> engine, Revision revision) {
  State now = engine->readable_state();
  if (revision == now.head.revision) return std::make_shared<Source>(std::move(now));
  check_reached(now.head, revision);
  return std::make_shared<PastSource>(std::move(engine), std::move(now), revision);
}

Link last_change_by(const std::shared_ptr<Engine>& engine, const State& now, const Entry& present,
                    Revision revision) {
  const Entry past = PastSource(engine, now, revision).rewind(present);
  return {past.modified, past.ordinal};
}

}  // namespace wakedb::detail
