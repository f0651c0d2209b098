#include "copy/base_copy.h"

#include <fmt/format.h>

#include <set>

#include "copy/bookkeeping_copy.h"
#include "copy/pack_copy.h"
#include "copy/tables_copy.h"
#include "history/past.h"
#include "history/record_finder.h"
#include "history/trim.h"
#include "os/bytes.h"
#include "txn/consumer_keys.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

class BaseCopy {
 public:
  BaseCopy(HeldDatabase& source, const Location& target, Revision last)
      : source_(source),
        now_(source.state()),
        target_(target),
        last_(last),
        sieve_(source.sieve()),
        head_{.floor = now_.head.floor, .floor_place = now_.head.floor_place} {
    base_.revision = std::min(last, sieve_.reach());
  }

  /// Copies the log, and works out the head and the settings at its end.
  void copy_log() {
    const Frame last = held_frame_of(base_.revision);
    base_.revision = record_in(last.record).revision();
    base_.next = last.end;
    settings_ = bookkeeping_as_of(source_, base_.next);
    const PackCopy copy{source_, sieve_, target_, [this](Frame& frame) { note(frame); },
                        [this] { return last_frames(); }};
    head_.end = copy.copy(base_.next);
    write_blank_segment(target_, Segments(target_).path_of(head_.end), Segment::first_bytes);
  }

  void copy_tables(const Checkpoint& tables) {
    BulkWriter writer(tables);
    const auto catalog = source_.catalog_at(head_.schema_revision);
    for (const StoredTable& table : catalog->tables_in_history()) {
      if (source_.horizon().has_let_go(table.space, table.dropped_at)) continue;
      if (source_.horizon().expired_through(table.space) <= last_) copy_rows(table, writer);
    }
    writer.put(Head::key, {bytes_of(head_)});
    for (const Space space : {spaces::schemas, spaces::erasures, spaces::leaps}) {
      for (StoreCursor kept(now_.view, {make_key(space), revision_key(space, base_.revision + 1)});
           kept.valid(); kept.advance()) {
        writer.put(kept.key(), kept.entry());
      }
    }
    for (const auto& [key, value] : settings_) {
      if (value) writer.put(key, {*value});
    }
    if (!trim_.empty()) writer.put(make_key(spaces::settings, last_trim_setting), {trim_});
    writer.commit();
  }

  CopiedBase result() { return std::move(base_); }

 private:
  Frame held_frame_of(Revision revision) {
    // The handle's own files may have been packed since, with other places for the ends of frames.
    FrameReader frames(source_.segments(),
                       find_record(source_.engine(), now_, revision, no_change).place());
    return frames.next(revision);
  }

  void note(Frame& frame) {
    if (!frame.bookkeeping.empty() && bookkeeping_in(frame.bookkeeping).trim() != nullptr) {
      frame.bookkeeping = {};
    }
    head_ = head_after(head_, frame);
    if (!frame.record.empty()) note_erasures(record_in(frame.record));
    const auto* settings =
        frame.bookkeeping.empty() ? nullptr : bookkeeping_in(frame.bookkeeping).settings();
    if (settings == nullptr) return;
    for (const format::Setting* setting : *settings) {
      const std::string key(view_of(setting->key()));
      if (!is_erased_note(key)) settings_[key] = optional_view_of(setting->value());
    }
  }

  void note_erasures(const format::Record& record) {
    if (record.revision() <= head_.floor) return;
    for_each_change_in(record, [&](const format::Change& change, Link link) {
      const format::Fate fate = std::max(change.fate(), sieve_.fate_of(change, link));
      if (fate != format::Fate::erased && fate != format::Fate::before_erased) return;
      base_.erased_later.erase(link_before(change));
      base_.erased_later[link] = fate == format::Fate::before_erased;
      if (fate == format::Fate::erased) erased_.insert(link);
    });
    if (record.erasure() == nullptr) return;
    for (const format::ErasedRow* row : *record.erasure()) {
      const auto named = base_.erased_later.find({row->revision(), row->ordinal()});
      if (named != base_.erased_later.end() && (named->second || row->keeps_image() == 0)) {
        base_.erased_later.erase(named);
      }
    }
  }

  /// The tables know of it even if its record was trimmed.
  Revision last_erasure_in_base() const {
    const StoreCursor last(
        now_.view, {make_key(spaces::erasures), revision_key(spaces::erasures, base_.revision + 1)},
        Direction::backward);
    return last.valid() ? revision_in(last.key()) : 0;
  }

  bool is_erased_note(std::string_view key) const {
    return is_key_record_entry(key) && sieve_.catches_key_records_at(head_.revision);
  }

  /// They log the floors and all the settings, since the frames that set them may not be in the
  /// copy.
  std::vector<std::string> last_frames() {
    std::erase_if(settings_, [this](const auto& setting) { return is_erased_note(setting.first); });
    Horizon horizon;
    horizon.raise_tables(source_.horizon(), base_.revision);
    if (!horizon.tables().empty()) settings_[Horizon::key()] = horizon.setting();
    // No erasure finds anything left to do in the copy, not even one that it is about to log.
    const Revision last_erasure =
        base_.erased_later.empty() ? last_erasure_in_base() : base_.revision + 1;
    settings_[Scrubbed::key()] = bytes_of(Scrubbed{.erasure = last_erasure});

    flatbuffers::FlatBufferBuilder builder;
    std::vector<flatbuffers::Offset<format::Setting>> settings;
    for (const auto& [key, value] : settings_) {
      const auto bytes = add_optional_bytes(builder, value);
      settings.push_back(
          format::CreateSetting(builder, add_bytes(builder, key), bytes, bytes, !value));
    }
    builder.Finish(format::CreateBookkeeping(builder, builder.CreateVector(settings)));
    std::vector<std::string> frames{std::string(view_of(builder))};
    if (head_.floor == 0) return frames;
    builder.Clear();
    encode_trim(builder, head_.floor, head_.floor_place, target_.clock.now(), "replay");
    frames.push_back(trim_ = view_of(builder));
    return frames;
  }

  void copy_rows(const StoredTable& table, BulkWriter& writer) {
    const std::shared_ptr<Engine> borrowed(std::shared_ptr<void>(), &source_.engine());
    IndexEntries entries;
    std::string primary_key;
    std::string key;
    const auto copy = [&](std::string_view stored, const Entry& entry) {
      if (erased_.contains({entry.modified, entry.ordinal})) return;
      if (entry.data.empty()) {
        const bool is_history = entry.modified > source_.horizon().floor_of(table.space);
        if (is_history)
          writer.put(make_key(spaces::tombstones_of(table.space), body_of(stored)), entry);
        return;
      }
      writer.put(stored, entry);
      primary_key.clear();
      encode_primary_key(row_of(table, entry), primary_key);
      for (const IndexDef& index : table.definition->indexes) {
        for (const IndexEntries::Entry& indexed : entries.compute(index, entry.data)) {
          writer.put(index_key(table.index_spaces[index.ordinal], indexed.key, primary_key, key),
                     {});
        }
      }
    };
    for_each_past_entry(borrowed, now_, base_.revision, table, copy);
  }

  HeldDatabase& source_;
  const State& now_;
  const Location& target_;
  /// What was asked for. The base is later if that lies within a stand-in.
  const Revision last_;
  const Sieve& sieve_;
  CopiedBase base_;
  Head head_;
  OwnedSettings settings_;
  std::string trim_;
  std::set<Link> erased_;
};

}  // namespace

void check_tables_reach(const HeldDatabase& source, Revision last) {
  const Revision base = std::min(last, source.sieve().reach());
  const auto found = find_record(source.engine(), source.state(), base, no_change);
  const auto catalog = source.catalog_at(record_in(found.frame().record).schema_revision());
  for (const StoredTable& table : catalog->tables_in_history()) {
    const Revision floor = source.horizon().expired_through(table.space);
    if (floor <= last || source.horizon().has_let_go(table.space, table.dropped_at)) continue;
    throw Error(
        ErrorCode::trimmed,
        fmt::format("table \"{}\" keeps a short history, so its rows before revision {} are "
                    "not known: replay to that or later, or leave the table empty with "
                    "the option --without-expired",
                    table.definition->name, floor),
        floor);
  }
}

CopiedBase copy_base(HeldDatabase& source, NewDatabase& made, Revision last,
                     const Options& options) {
  const Location& target = made.location();
  BaseCopy copy(source, target, last);
  copy.copy_log();
  Checkpoint::create(target, target / names::tables, options);
  copy.copy_tables(Checkpoint(target, target / names::tables, options, nullptr));
  return copy.result();
}

}  // namespace wakedb::detail
