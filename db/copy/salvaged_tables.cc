#include "copy/salvaged_tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "copy/losses.h"
#include "migrate/record_check.h"
#include "os/attempt.h"
#include "os/bytes.h"
#include "store/salvage.h"
#include "txn/clock_leaps.h"
#include "txn/row_cursors.h"
#include "txn/row_entries.h"
#include "txn/spare_schemas.h"

namespace wakedb::detail {
namespace {

KeyRange bookkeeping_keys() { return {make_key(spaces::consumers), make_key(spaces::first_table)}; }

bool overlap(const KeyRange& left, const KeyRange& right) {
  return left.low < right.high && right.low < left.high;
}

/// The revision that last changed a row or deleted it, or 0.
Revision last_change_in(const CheckpointReader& tables, std::string_view key) {
  auto entry = tables.find(key);
  if (!entry) entry = tables.find(tombstone_key(key));
  return entry ? entry->modified : 0;
}

bool is_row_of(const StoredTable& table, std::string_view key, const Entry& entry) {
  std::string own_key;
  const bool is_valid = entry.modified != 0 && attempt([&] {
                          verify_row(row_of(table, entry));
                          row_key(table, row_of(table, entry), own_key);
                        });
  return is_valid && own_key == key;
}

/// Rows were left out of the old tables because the log had them, so none of it may be passed over.
[[noreturn]] void report_changed_log() {
  throw Error(ErrorCode::trimmed,
              "nothing was changed, because the log changed while it was read: try again");
}

}  // namespace

SalvagedTables::SalvagedTables(const Location& location, Segments& log, const LogMap& map,
                               const Checkpoint& tables, Backup backup)
    : location_(location),
      log_(log),
      map_(map),
      tables_(tables),
      backup_(backup),
      writer_(tables),
      first_logged_(map.first_logged),
      first_logged_space_(map.gaps.empty() ? 0 : spaces::tombstones_of(0)),
      head_(map.head) {
  for_each_sound_frame(log, 0, map.end, [&](const Frame& frame) {
    if (!frame.record.empty() && record_in(frame.record).schema_change() != nullptr) {
      note_schema(frame.record);
    }
  });
  read_spare_schemas(location, [this](std::string_view record) { note_schema(record); });
  if (backup.state == nullptr) return;
  for (StoreCursor schemas(backup.state->view, KeyRange::starting_with(spaces::schemas));
       schemas.valid(); schemas.advance()) {
    note_schema(schemas.entry().data);
  }
}

void SalvagedTables::take_old_tables() {
  salvage_tables(
      location_, location_ / names::tables,
      [this](std::string_view key, const Entry& entry) { take_old_entry(key, entry); },
      [this](KeyRange range) { doubts_.push_back(std::move(range)); }, map_.sound_from());
  settle_head();
}

void SalvagedTables::take_old_entry(std::string_view key, const Entry& entry) {
  const Space space = space_of(key);
  if (key == Head::key) old_head_ = from_bytes<Head>(entry.data);
  if (space == spaces::schemas) note_schema(entry.data);
  if (space < spaces::consumers) return;
  settle_head();
  if (space < spaces::first_table) {
    if (!prefers_backup_ || !backup_.knows_bookkeeping) writer_.put(key, entry);
    return;
  }
  if (prefers_backup_ || is_logged(space, entry.modified)) return;
  // A fold that was cut short has left rows of records that are lost from the end of the log.
  head_.revision = std::max(head_.revision, entry.modified);
  for (const StoredTable& table : catalog_->tables_in_history()) {
    if (has_let_go(table)) continue;
    if (space == table.space && !is_row_of(table, key, entry)) {
      doubts_.push_back({std::string(key), std::string(key).append(8, '\0')});
    } else if (space == table.space || space == spaces::tombstones_of(table.space)) {
      writer_.put(key, entry);
    }
  }
}

bool SalvagedTables::has_let_go(const StoredTable& table) const {
  return table.dropped_at != 0 &&
         table.dropped_at <= std::max(head_.floor, map_.horizon.expired_through(table.space));
}

bool SalvagedTables::is_logged(Space space, Revision revision) const {
  const auto table = static_cast<Space>(space & ~spaces::tombstones_of(0));
  return revision >= first_logged_ && revision > map_.horizon.expired_through(table);
}

void SalvagedTables::settle_head() {
  if (catalog_) return;
  if (old_head_ && old_head_->end > map_.end) {
    throw Error(ErrorCode::damaged,
                "the tables are damaged, and so is the end of the log that they had folded; open "
                "the latest backup instead");
  }
  // The tables know what the last frames did, if those were folded before they were damaged.
  if (old_head_ && (old_head_->end >= map_.sound_from() || !head_.started() ||
                    old_head_->revision > head_.revision)) {
    head_ = *old_head_;
    for_each_sound_frame(log_, head_.end, map_.end,
                         [this](const Frame& frame) { head_ = head_after(head_, frame); });
  } else if (old_head_ && old_head_->floor > head_.floor) {
    head_.floor = old_head_->floor;
    head_.floor_place = old_head_->floor_place;
  }
  head_.end = map_.end;
  catalog_ = std::make_unique<const Catalog>(record_in(schema_record(head_.schema_revision)));
  prefers_backup_ = backup_.state != nullptr && std::ranges::any_of(map_.gaps, [this](auto& gap) {
                      return hides_changes(gap);
                    });
}

void SalvagedTables::note_schema(std::string_view record) {
  schemas_.try_emplace(record_in(record).revision(), record);
}

const std::string& SalvagedTables::schema_record(Revision revision) const {
  if (const auto found = schemas_.find(revision); found != schemas_.end()) return found->second;
  throw Error(ErrorCode::damaged,
              fmt::format("nothing was changed, because no file of {} still has the schema of "
                          "revision {}, without which its rows cannot be read; run this again "
                          "with `--from BACKUP`, or else open the latest backup instead",
                          location_.path, revision));
}

/// Whether the old tables lack what happened in a gap. A trim removes only what is folded.
bool SalvagedTables::hides_changes(const LogMap::Gap& gap) const {
  if (gap.end - gap.begin <= sizeof(FrameHeader)) return false;
  return old_head_ ? old_head_->end + sizeof(FileHeader) < gap.end
                   : gap.revision_after.value_or(UINT64_MAX) > head_.floor;
}

std::vector<Loss> SalvagedTables::complete(Meter& meter) {
  doubts_bookkeeping_ =
      !map_.gaps.empty() && std::ranges::any_of(doubts_, [](const KeyRange& range) {
        return overlap(range, bookkeeping_keys());
      });
  if (backup_.knows_bookkeeping) take_backup_bookkeeping();
  take_log(meter);
  build_indexes();
  if (backup_.state != nullptr) {
    take_backup_rows();
    doubts_bookkeeping_ = (doubts_bookkeeping_ || prefers_backup_) && !backup_.knows_bookkeeping;
  }
  list_lost_rows();
  if (backup_.state == nullptr) list_lost_transactions();
  if (doubts_bookkeeping_) losses_.push_back(lost_bookkeeping());
  drop_needless_tombstones();
  for (const auto& [revision, record] : schemas_) {
    if (revision <= head_.revision) writer_.put(revision_key(spaces::schemas, revision), {record});
  }
  if (!losses_.empty() || backup_.state != nullptr) {
    const std::uint64_t id = random_id();
    writer_.put(make_key(spaces::settings, salvage_setting), {bytes_of(id)});
  }
  writer_.put(Head::key, {bytes_of(head_)});
  writer_.commit();
  return std::move(losses_);
}

void SalvagedTables::take_backup_bookkeeping() {
  for (StoreCursor kept(backup_.state->view, bookkeeping_keys()); kept.valid(); kept.advance()) {
    const auto has_it = [&](const KeyRange& range) { return range.contains(kept.key()); };
    if (prefers_backup_ || std::ranges::any_of(doubts_, has_it)) {
      writer_.put(kept.key(), kept.entry());
    }
  }
}

void SalvagedTables::take_log(Meter& meter) {
  writer_.commit();
  const Place sound_from = map_.sound_from();
  const Place folded = old_head_ ? old_head_->end : 0;
  meter.begin(0.8, 0, map_.end);
  Head before;
  for_each_sound_frame(log_, 0, map_.end, [&](const Frame& frame) {
    meter.reach(frame.place);
    const bool is_after_gaps = frame.place >= sound_from;
    const bool is_unfolded = frame.place >= folded;
    if (is_after_gaps && !follows(log_, std::max(before.end, sound_from), frame)) {
      report_changed_log();
    }
    if (!frame.record.empty()) {
      const format::Record& record = record_in(frame.record);
      const Revision revision = record.revision();
      const bool is_history = revision >= head_.floor;
      if (is_history) schema_record(record.schema_revision());
      if (revision == first_logged_ && !map_.gaps.empty() &&
          schemas_.contains(record.schema_revision())) {
        const format::Record& schema = record_in(schema_record(record.schema_revision()));
        first_logged_space_ = schema.schema_change()->next_id();
      }
      if (is_history &&
          (takes_mark(before, frame) || (revision == head_.floor && !frame.storage))) {
        writer_.put(revision_key(spaces::marks, revision), {bytes_of(frame.place)});
      }
      if (record.erasure() != nullptr) {
        writer_.put(revision_key(spaces::erasures, revision), {erasure_entry(record)});
        for (const format::ErasedRow* row : *record.erasure()) {
          if (row->keeps_image() == 0) erased_versions_.insert({row->revision(), row->ordinal()});
        }
      }
      if (const auto leap = leap_in(record)) {
        writer_.put(revision_key(spaces::leaps, revision), {bytes_of(*leap)});
      }
      // Below the floor no tombstone would tell that a row was deleted in a later gap.
      const bool may_help = revision > head_.floor || (old_head_ && is_unfolded);
      if (is_after_gaps || (may_help && backup_.state == nullptr)) take_changes(frame, is_unfolded);
    }
    if (!frame.bookkeeping.empty() &&
        (is_after_gaps || (is_unfolded && !backup_.knows_bookkeeping && before.started() &&
                           (old_head_ || before.revision >= head_.floor)))) {
      take_bookkeeping(frame.bookkeeping);
    }
    before = head_after(before, frame);
  });
  if (sound_from < map_.end && before.end < map_.end) report_changed_log();
  writer_.commit();
}

void SalvagedTables::take_changes(const Frame& frame, bool is_unfolded) {
  const format::Record& record = record_in(frame.record);
  if (record.changes() == nullptr) return;
  // Before a gap, the old tables may have a later version than the log.
  std::optional<CheckpointReader> old;
  if (frame.place < map_.sound_from()) old.emplace(tables_);
  for_each_change_in(record, [&](const format::Change& change, Link link) {
    if (change.fate() == format::Fate::erased && backup_.state != nullptr)
      erased_versions_.insert(link_before(change));
    // A change can expire before it is folded, and then only the log has the row.
    const bool has_expired = link.revision <= map_.horizon.expired_through(change.table_id());
    if (!has_image(change) || (has_expired && !is_unfolded)) return;
    const StoredTable& table = catalog_->table_in(change.table_id());
    const std::string_view key = row_key(table, changed_row(change, table), key_);
    const Entry after{view_of(change.after()), change.created(), link.revision, link.ordinal};
    if (old && last_change_in(*old, key) > after.modified) return;
    if (after.data.empty()) {
      writer_.erase(key);
      writer_.put(tombstone_key(key), after);
    } else {
      writer_.put(key, after);
    }
  });
}

void SalvagedTables::take_bookkeeping(std::string_view bookkeeping) {
  const format::Bookkeeping& logged = bookkeeping_in(bookkeeping);
  if (logged.trim() != nullptr) {
    writer_.put(make_key(spaces::settings, last_trim_setting), {bookkeeping});
  }
  if (logged.settings() == nullptr) return;
  for (const format::Setting* setting : *logged.settings()) {
    if (setting->value() != nullptr) {
      writer_.put(view_of(setting->key()), {view_of(setting->value())});
    } else {
      writer_.erase(view_of(setting->key()));
    }
  }
}

void SalvagedTables::build_indexes() {
  // A reader keeps freed pages from being used again, so each lasts for only so many rows.
  constexpr int rows_a_reader = 4000;
  for (const StoredTable& table : catalog_->tables()) {
    if (table.definition->indexes.empty()) continue;
    for (KeyRange rest = KeyRange::starting_with(table.space); rest.low < rest.high;) {
      const CheckpointReader saved(tables_);
      const KeyRange range = rest;
      CheckpointCursor rows(saved, range, Direction::forward);
      for (int count = 0; rows.valid() && count < rows_a_reader; rows.advance(), ++count) {
        put_index_entries(table, row_of(table, rows.entry()));
      }
      rest.low = rows.valid() ? std::string(rows.key()) : rest.high;
      writer_.commit();
    }
    for (const IndexDef& index : table.definition->indexes) {
      if (index.unique) drop_rows_that_break(table, index);
    }
  }
}

// A row that missed a change may still have a value that another has taken since.
void SalvagedTables::drop_rows_that_break(const StoredTable& table, const IndexDef& unique) {
  const CheckpointReader saved(tables_);
  const auto holder_of = [&](std::string_view entry_key) {
    return row_of(table,
                  saved.find(make_key(table.space, primary_key_in(entry_key, unique))).value());
  };
  std::map<std::string, Row> stale;
  std::string_view last_fields;
  std::string_view newest;
  const KeyRange range = KeyRange::starting_with(table.index_spaces[unique.ordinal]);
  for (CheckpointCursor entries(saved, range, Direction::forward); entries.valid();
       entries.advance()) {
    const std::string_view body = body_of(entries.key());
    const std::string_view fields = body.substr(0, encoded_key_size({unique.table, &unique}, body));
    std::string_view other = std::exchange(newest, entries.key());
    if (std::exchange(last_fields, fields) != fields) continue;
    if (holder_of(other).modified > holder_of(newest).modified) std::swap(other, newest);
    const Row row = holder_of(other);
    for (const IndexEntries::Entry& entry : index_entries_.compute(unique, row.bytes)) {
      if (entry.complete && entry.key == fields) stale.emplace(row_key(table, row, key_), row);
    }
  }

  for (const auto& [key, row] : stale) {
    losses_.push_back(lost_row(row, ", because another row has since taken its unique value"));
    writer_.erase(key);
    std::string primary_key;
    encode_primary_key(row, primary_key);
    for (const IndexDef& index : table.definition->indexes) {
      for (const IndexEntries::Entry& entry : index_entries_.compute(index, row.bytes)) {
        writer_.erase(index_key(table.index_spaces[index.ordinal], entry.key, primary_key, key_));
      }
    }
  }
  writer_.commit();
}

void SalvagedTables::put_index_entries(const StoredTable& table, const Row& row) {
  std::string primary_key;
  encode_primary_key(row, primary_key);
  for (const IndexDef& index : table.definition->indexes) {
    for (const IndexEntries::Entry& entry : index_entries_.compute(index, row.bytes)) {
      writer_.put(index_key(table.index_spaces[index.ordinal], entry.key, primary_key, key_), {});
    }
  }
}

bool SalvagedTables::backup_knows(Space table) const {
  return backup_.state != nullptr && backup_.state->head.revision >= map_.horizon.last_lost(table);
}

// This looks at every key, and not only those in doubt, so that it also brings back what an earlier
// repair had to leave out.
void SalvagedTables::take_backup_rows() {
  const CheckpointReader saved(tables_);
  for (const StoredTable& kept : backup_.state->catalog->tables_in_history()) {
    const StoredTable& table = catalog_->table_in(kept.space);
    if (!backup_knows(table.space) || has_let_go(table)) continue;
    for (StoreCursor rows(backup_.state->view, KeyRange::starting_with(table.space)); rows.valid();
         rows.advance()) {
      if (saved.find(rows.key()) || last_change_in(saved, rows.key()) > rows.entry().modified ||
          erased_versions_.contains({rows.entry().modified, rows.entry().ordinal})) {
        continue;
      }
      const Row row = row_of(table, rows.entry());
      if (breaks_unique_index(saved, table, row)) {
        losses_.push_back(lost_row(row, ", because another row has since taken its unique value"));
        continue;
      }
      writer_.put(rows.key(), rows.entry());
      put_index_entries(table, row);
    }
  }
  writer_.commit();
}

bool SalvagedTables::breaks_unique_index(const CheckpointReader& saved, const StoredTable& table,
                                         const Row& row) {
  for (const IndexDef& index : table.definition->indexes) {
    if (!index.unique) continue;
    for (const IndexEntries::Entry& entry : index_entries_.compute(index, row.bytes)) {
      const KeyRange holders =
          KeyRange::starting_with(table.index_spaces[index.ordinal], entry.key);
      if (entry.complete && CheckpointCursor(saved, holders, Direction::forward).valid())
        return true;
    }
  }
  return false;
}

void SalvagedTables::list_lost_rows() {
  const CheckpointReader saved(tables_);
  for (const StoredTable& table : catalog_->tables_in_history()) {
    const bool has_all =
        table.space >= first_logged_space_ && map_.horizon.expired_through(table.space) == 0;
    if (has_all || backup_knows(table.space) || has_let_go(table)) continue;
    for (const KeyRange& range : doubts_) {
      if (!overlap(range, KeyRange::starting_with(table.space))) continue;
      if (is_single_key(range) && is_logged(table.space, last_change_in(saved, range.low)))
        continue;
      losses_.push_back(lost_rows(saved, table, range));
    }
  }
}

void SalvagedTables::list_lost_transactions() {
  // Where rows are in doubt, the log before a gap has filled in, and knew nothing of that gap.
  const bool doubts_rows = !losses_.empty();
  for (const LogMap::Gap& gap : map_.gaps) {
    const bool is_history = gap.revision_after.value_or(UINT64_MAX) > head_.floor;
    const bool is_unfolded = hides_changes(gap);
    if (!is_unfolded && !(doubts_rows && is_history)) continue;
    Revision first = gap.revision_before ? *gap.revision_before + 1 : 0;
    if (old_head_ && !doubts_rows) first = std::max(first, old_head_->next_revision());
    if (!gap.revision_after) {
      losses_.push_back(lost_transactions(first, std::nullopt));
    } else if (first < *gap.revision_after) {
      losses_.push_back(lost_transactions(first, *gap.revision_after - 1));
    }
    doubts_bookkeeping_ = doubts_bookkeeping_ || is_unfolded;
  }
}

void SalvagedTables::drop_needless_tombstones() {
  const auto saved = std::make_shared<const CheckpointReader>(tables_);
  const NeedlessTombstones needless(Horizon(head_.floor, map_.horizon.setting()),
                                    erased_rows({saved, std::make_shared<const Overlay>(), 0}));
  const KeyRange range{make_key(spaces::tombstones_of(0)), KeyRange::everything().high};
  for (CheckpointCursor deleted(*saved, range, Direction::forward); deleted.valid();
       deleted.advance()) {
    if (needless.has(deleted.key(), deleted.entry())) writer_.erase(deleted.key());
  }
}

}  // namespace wakedb::detail
