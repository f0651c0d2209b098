#include "history/past.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "history/mended_links.h"
#include "history/record_finder.h"
#include "history/record_owner.h"
#include "txn/positions.h"
#include "txn/row_cursors.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

/// The change that a row, a tombstone or a later change points to.
const format::Change& linked_change(const format::Record& record, std::uint32_t ordinal) {
  const auto* changes = record.changes();
  if (changes == nullptr || ordinal >= changes->size() ||
      changes->Get(ordinal)->previous_revision() >= record.revision()) {
    throw Error(ErrorCode::damaged,
                fmt::format("the log is damaged at revision {}: a row's history breaks off there; "
                            "run `wakedb verify` to find the cause",
                            record.revision()));
  }
  return *changes->Get(ordinal);
}

State state_as_of(Engine& engine, const State& now, Revision revision) {
  const FoundRecord found = find_record(engine, now, revision);
  const format::Record& record = record_in(found.frame.record);
  State past = now;
  past.head.revision = revision;
  past.head.chain = found.frame.header.record_hash;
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
        now_(std::move(now)) {}

  std::optional<Entry> find_row(std::string_view key) override {
    const auto last = last_change_of(now_.view, key);
    return last ? rewind(*last) : std::nullopt;
  }

  std::unique_ptr<RowCursor> open(const ScanPlan& plan) override;

  /// What the row was at this snapshot's revision, given its present entry or tombstone.
  std::optional<Entry> rewind(Entry entry) {
    while (entry.modified > head().revision) {
      const format::Change& change = linked_change(record(entry.modified), entry.ordinal);
      entry = entry_before(now_.view, entry, change);
    }
    if (entry.data.empty()) return std::nullopt;
    return entry;
  }

 private:
  /// Finding a record checks all of it, and a scan meets it once for each row that it changed.
  const format::Record& record(Revision revision) {
    constexpr std::size_t max_remembered = 1 << 18;
    if (const auto known = records_.find(revision); known != records_.end()) return *known->second;
    if (records_.size() == max_remembered) records_.clear();
    FoundRecord found = find_record(*engine_, now_, revision);
    segments_.insert(std::move(found.segment));
    return *(records_[revision] = &record_in(found.frame.record));
  }

  const std::shared_ptr<Engine> engine_;
  const State now_;
  std::unordered_map<Revision, const format::Record*> records_;
  /// The rows that were handed out point into these.
  std::set<std::shared_ptr<const Segment>> segments_;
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
    while (rows_.valid() || tombstones_.valid()) {
      int order = rows_.valid() ? -1 : 1;
      if (rows_.valid() && tombstones_.valid()) {
        order = reverse_ ? body_of(tombstones_.key()).compare(body_of(rows_.key()))
                         : body_of(rows_.key()).compare(body_of(tombstones_.key()));
      }
      const auto past = source_->rewind(order <= 0 ? rows_.entry() : tombstones_.entry());
      if (order <= 0) rows_.advance();
      if (order >= 0) tombstones_.advance();
      if (past) {
        row = row_of(table_, *past);
        return true;
      }
    }
    return false;
  }

 private:
  const std::shared_ptr<PastSource> source_;
  const StoredTable& table_;
  const bool reverse_;
  StoreCursor rows_;
  StoreCursor tombstones_;
};

std::unique_ptr<RowCursor> PastSource::open(const ScanPlan& plan) {
  const StoredTable& table = catalog().table(*plan.shape.table);
  if (plan.shape.index == nullptr)
    return std::make_unique<PastCursor>(shared_from_this(), table, plan);
  // Indexes hold only the present.
  PastCursor all(shared_from_this(), table, {});
  return sort_by_index(all, plan);
}

}  // namespace

std::shared_ptr<Source> snapshot_at(std::shared_ptr<Engine> engine, Revision revision) {
  State now = engine->published_state();
  if (revision == now.head.revision) return std::make_shared<Source>(std::move(now));
  check_reached(now.head, revision);
  return std::make_shared<PastSource>(std::move(engine), std::move(now), revision);
}

void walk_history(Engine& engine, TableRef table, const KeyRef& key,
                  const std::function<bool(RowVersion)>& visit) {
  const State now = engine.published_state();
  std::string encoded;
  Entry link =
      last_change_of(now.view, row_key(now.catalog->table(table), key, encoded)).value_or(Entry());

  std::shared_ptr<const RecordOwner> owner;
  while (link.modified > now.head.floor) {
    const FoundRecord found = find_record(engine, now, link.modified);
    const format::Record& record = record_in(found.frame.record);
    const format::Change& change = linked_change(record, link.ordinal);
    if (!owner || owner->segment != found.segment ||
        owner->catalog->revision() != record.schema_revision()) {
      owner = std::make_shared<const RecordOwner>(RecordOwner{
          found.segment,
          engine.catalogs().at(now.view, record.schema_revision(), now.head.schema_revision)});
    }
    if (!visit({{owner, found.frame.record, found.frame.header.record_hash}, link.ordinal})) return;
    link = entry_before(now.view, link, change);
  }
}

std::vector<RowVersion> history(Engine& engine, TableRef table, const KeyRef& key) {
  std::vector<RowVersion> versions;
  walk_history(engine, table, key, [&](RowVersion version) {
    versions.push_back(std::move(version));
    return true;
  });
  std::ranges::reverse(versions);
  return versions;
}

}  // namespace wakedb::detail
