#include "archive/erase_rows.h"

#include <wakedb/admin.h>

#include <algorithm>

#include "archive/line_files.h"
#include "archive/run_frame.h"
#include "archive/scratch.h"
#include "copy/erasure.h"
#include "handle.h"
#include "history/log_walk.h"
#include "migrate/record_check.h"
#include "txn/consumer_keys.h"
#include "txn/row_entries.h"
#include "txn/settings.h"

namespace wakedb::detail::archiving {
namespace {

/// Does to a temporary copy what the user did to the database: deletes rows, and forgets them.
class Eraser {
 public:
  Eraser(const Erasure& erasure, Engine& copy) : copy_(copy), state_(copy.published_state()) {
    for (const StoredTable& table : state_.catalog->tables_in_history()) {
      if (auto rows = erasure.rows_of(table); !rows.empty()) rows_[table.space] = std::move(rows);
    }
  }

  /// False if the copy holds nothing that must go. It is then left as it is.
  bool run() {
    if (rows_.empty()) return false;
    walk_log(copy_, state_, state_.head.floor, state_.head.revision,
             [&](const Frame& frame, const auto&) {
               for_each_change_in(record_in(frame.record), [&](const auto& change, Link link) {
                 list_change(change, link);
               });
               return true;
             });
    for (const auto& [space, rows] : rows_) list_live_rows(state_.catalog->table_in(space));
    if (list_.rows.empty()) {
      if (!may_keep_stray_key_records()) return false;
      list_.rows[no_erased_change] = true;
    }
    drop_key_records();
    Engine::Writer writer(copy_);
    copy_.settle_later(log_erasure(copy_, writer, list_, {.actor = "archive"}));
    return true;
  }

 private:
  bool is_forgotten(std::string_view key) const {
    return std::ranges::any_of(rows_.at(space_of(key)), [&](auto* rows) { return rows->has(key); });
  }

  bool stays(std::string_view key, std::string_view image) const {
    return std::ranges::all_of(rows_.at(space_of(key)), [&](auto* rows) {
      return !rows->has(key) || rows->keeps(key, image);
    });
  }

  void list_change(const format::Change& change, Link link) {
    if (!has_image(change) || !rows_.contains(change.table_id())) return;
    const StoredTable& table = state_.catalog->table_in(change.table_id());
    if (!is_forgotten(row_key(table, changed_row(change, table), key_))) return;
    const Entry row = state_.view.find(key_).value_or(Entry());
    const bool keeps_image = Link{row.modified, row.ordinal} == link && stays(key_, row.data);
    if (keeps_image && change.before() == nullptr) return;
    list_.rows.erase(link_before(change));
    list_.rows[link] = keeps_image;
  }

  void list_live_rows(const StoredTable& table) {
    for (StoreCursor rows(state_.view, KeyRange::starting_with(table.space)); rows.valid();
         rows.advance()) {
      const Entry row = rows.entry();
      if (!is_forgotten(rows.key()) || stays(rows.key(), row.data)) continue;
      // The rows of a dropped table cannot be deleted, so the erasure itself takes them.
      Link last{row.modified, row.ordinal};
      list_.rows.erase(last);
      if (table.dropped_at == 0) last = {log_delete(table, row), 0};
      list_.rows[last] = false;
    }
  }

  Revision log_delete(const StoredTable& table, const Entry& row) {
    Engine::Writer writer(copy_);
    flatbuffers::FlatBufferBuilder record;
    const auto before = add_bytes(record, row.data);
    const auto change =
        format::CreateChange(record, table.space, before, 0, row.created, row.modified, row.ordinal,
                             table.definition->history.has_value());
    const RecordBody body{.changes = record.CreateVector(&change, 1),
                          .salt = add_bytes(record, writer.salt())};
    const Head head = writer.state().head;
    finish_record(record, head, {.actor = "archive"}, copy_.location().clock.now(), body);
    copy_.settle_later(writer.append({.record = view_of(record)}));
    return head.next_revision();
  }

  bool may_keep_stray_key_records() const {
    if (!has_lost_history(state_)) return false;
    const auto notes = Settings(state_.view).keys_in(KeyRange::starting_with(spaces::notes));
    return std::ranges::any_of(notes, is_key_record_entry) || has_logged_key_records(copy_, state_);
  }

  /// What a reconciler has noted of a key may quote the row.
  void drop_key_records() {
    Engine::Writer writer(copy_);
    Settings settings(writer.state().view);
    for (const std::string& key : settings.keys_in(KeyRange::starting_with(spaces::notes))) {
      if (is_key_record_entry(key)) settings.set(key, std::nullopt);
    }
    flatbuffers::FlatBufferBuilder builder;
    const std::string_view changes = settings.encode(builder);
    if (!changes.empty()) copy_.settle_later(writer.append({.bookkeeping = changes}));
  }

  Engine& copy_;
  const State state_;
  std::map<Space, std::vector<const ForgottenRows*>> rows_;
  ErasureList list_;
  std::string key_;
};

class LineRewriter {
 public:
  LineRewriter(Index& index, const Line& line, const Erasure& erasure, const Database& database,
               const std::string& scratch)
      : index_(index),
        line_(line),
        reader_(index, line),
        erasure_(erasure),
        database_(database),
        scratch_(scratch) {}

  /// Runs and a tail that no base leads to are left out, since nobody can tell what they hold.
  Line run() {
    Line result = line_;
    result.bases.clear();
    result.runs.clear();
    result.tail.clear();
    for (const Base& base : line_.bases) {
      const Revision end = line_.end_of(base);
      const std::optional<Base> rewritten = rewrite(base, end);
      result.bases.push_back(rewritten.value_or(base));
      if (rewritten) {
        ++result.rewrites;
        continue;
      }
      keep_runs(base.revision, end, result.runs);
      if (end == line_.tip.revision && !base.is_rewritten()) result.tail = line_.tail;
    }
    return result;
  }

 private:
  /// Empty if there is nothing to erase from the base, or from its runs through `end`.
  std::optional<Base> rewrite(const Base& base, Revision end) {
    const Scratch whole(scratch_, database_.path());
    reader_.assemble(base, end, whole.copy());
    const Database copy = open_without_chores(whole.copy(), &database_.clock());
    Engine& engine = Handle::engine_of(copy);
    const std::int64_t time = end == base.revision
                                  ? base.stamps.back().time
                                  : engine.published_state().head.time_microseconds;
    if (!Eraser(erasure_, engine).run()) return std::nullopt;
    hold_all_history(copy);
    copy.close();

    // A backup copies nothing that was erased.
    const Scratch sifted(scratch_, database_.path());
    backup(whole.copy(), sifted.copy(), {.database = {.clock = &database_.clock()}});
    Base result = store_base(index_, sifted.copy(), [] {});
    result.surplus = result.revision - end;
    result.revision = end;
    std::erase_if(result.stamps, [&](const Stamp& stamp) { return stamp.revision > end; });
    result.stamps.push_back({end, time});
    result.made_at = base.made_at;
    return result;
  }

  /// A run may reach past either end, into revisions that were not searched with this base.
  void keep_runs(Revision after, Revision last, std::vector<Run>& kept) {
    for (; after < last; after = kept.back().last) {
      const Run& run = *line_.run_after(after);
      kept.push_back(run.after < after || run.last > last ? part_of(run, after, last) : run);
    }
  }

  Run part_of(const Run& run, Revision after, Revision last) {
    const std::string whole = index_.fetch(run.file);
    std::string content;
    for (Fields frames(whole); !frames.done();) {
      const RunFrame frame = RunFrame::read(frames);
      if (frame.revision > after && frame.revision <= last) frame.append_to(content);
    }
    return store_run(index_, content, run.level);
  }

  Index& index_;
  const Line line_;
  LineReader reader_;
  const Erasure& erasure_;
  const Database& database_;
  const std::string& scratch_;
};

}  // namespace

std::vector<const ForgottenRows*> Erasure::rows_of(const StoredTable& table) const {
  std::vector<const ForgottenRows*> found;
  for (const ForgottenRows& each : rows) {
    if (catalog->table_in(each.table).definition->is_version_of(*table.definition)) {
      found.push_back(&each);
    }
  }
  return found;
}

void erase_rows(Index& index, const Erasure& erasure, const Database& database,
                const std::string& scratch) {
  if (erasure.rows.empty()) return;
  Lines lines = index.lines;
  for (Line& line : lines) line = LineRewriter(index, line, erasure, database, scratch).run();
  index.lines = std::move(lines);
}

}  // namespace wakedb::detail::archiving
