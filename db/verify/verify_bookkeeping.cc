#include <unordered_map>

#include "os/bytes.h"
#include "txn/clock_leaps.h"
#include "verify/entry_names.h"
#include "verify/verify.h"

namespace wakedb::detail {
namespace {

void expect(HeldDatabase& database, const StoreView& view, std::string_view key,
            std::string_view logged) {
  const auto stored = view.find(key);
  if (stored && stored->data == logged) return;
  report_entry(database, key, {}, stored ? "differs from the log" : "is missing");
}

bool check_share(HeldDatabase& database, const StoreView& view, KeyShare& share) {
  // Each key's last value, as a hash, or nothing if it was erased.
  std::unordered_map<std::string, std::optional<std::uint64_t>> logged;
  const auto set = [&](std::string_view key, std::optional<std::uint64_t> value) {
    if (share.too_large() || !share.has(key)) return;
    if (logged.insert_or_assign(std::string(key), value).second) share.remember(key);
  };
  database.for_each_frame(view.place, [&](const Frame& frame) {
    if (frame.bookkeeping.empty()) return;
    const format::Bookkeeping& bookkeeping = bookkeeping_in(frame.bookkeeping);
    if (bookkeeping.trim() != nullptr) {
      set(make_key(spaces::settings, last_trim_setting), hash(frame.bookkeeping));
    }
    if (bookkeeping.settings() == nullptr) return;
    for (const format::Setting* setting : *bookkeeping.settings()) {
      const ByteVector* value = setting->value();
      set(view_of(setting->key()),
          value != nullptr ? std::optional(hash(view_of(value))) : std::nullopt);
    }
  });
  if (share.too_large()) return false;

  // A trim removes settings from the log, and an erasure the reconcilers' records of keys.
  const bool may_be_unlogged = database.start().end > 0 || !database.erased_rows().empty();
  const std::string salvage_key = make_key(spaces::settings, salvage_setting);
  for (StoreCursor stored(view, {make_key(spaces::consumers), make_key(spaces::after_bookkeeping)});
       stored.valid(); stored.advance()) {
    if (!share.has(stored.key())) continue;
    const auto last = logged.extract(std::string(stored.key()));
    if (stored.key() == salvage_key) continue;
    if (last ? last.mapped() == hash(stored.entry().data) : may_be_unlogged) continue;
    report_entry(database, stored.key(), {}, "differs from the log");
  }
  for (const auto& [key, value] : logged) {
    if (value) report_entry(database, key, {}, "is missing");
  }
  return true;
}

/// Goes through the entries that a space has for some revisions, beside the records of the log.
class Landmarks {
 public:
  Landmarks(HeldDatabase& database, Space space, Revision first)
      : database_(database),
        space_(space),
        stored_(database.state().view,
                {revision_key(space, first), KeyRange::starting_with(space).high}) {}

  void expect_next(Revision revision, std::string_view data) {
    const std::string key = revision_key(space_, revision);
    expect(database_, stored_.view(), key, data);
    if (stored_.key() != key) expect_end();
    stored_.advance();
  }

  void expect_end() {
    if (stored_.valid()) report_entry(database_, stored_.key(), {}, "should not be there");
  }

 private:
  HeldDatabase& database_;
  const Space space_;
  StoreCursor stored_;
};

}  // namespace

void check_settings(HeldDatabase& database, const StoreView& view) {
  KeyShare::for_each([&](KeyShare& share) { return check_share(database, view, share); });
}

void check_landmarks(HeldDatabase& database) {
  const StoreView folded = database.folded();
  std::optional<Landmarks> schemas;
  std::optional<Landmarks> marks;
  std::optional<Landmarks> leaps;
  std::optional<Landmarks> erasures;
  Head head = database.start();
  bool met_checkpoint = head.end == folded.place;
  database.for_each_frame(database.state().head.end, [&](const Frame& frame) {
    if (!frame.record.empty()) {
      const format::Record& record = record_in(frame.record);
      const std::string mark = revision_key(spaces::marks, record.revision());
      // The floor's record has a mark of its own only once a fold has given it one.
      const bool is_marked = !head.started() && head.end > 0 && !frame.storage
                                 ? database.state().view.find(mark).has_value()
                                 : takes_mark(head, frame);
      if (!schemas) {
        schemas.emplace(database, spaces::schemas, record.revision());
        leaps.emplace(database, spaces::leaps, record.revision());
        erasures.emplace(database, spaces::erasures, record.revision());
      }
      // The marks of packed log stay until the next fold, and nothing reads them.
      if (!marks && !frame.storage) marks.emplace(database, spaces::marks, record.revision());
      if (record.erasure() != nullptr)
        erasures->expect_next(record.revision(), erasure_entry(record));
      if (record.schema_change() != nullptr) schemas->expect_next(record.revision(), frame.record);
      if (is_marked) marks->expect_next(record.revision(), bytes_of(frame.place));
      // A replica that ran release 1.0 took in leaps forwards without listing them.
      if (const auto leap = leap_in(record);
          leap && (leap->goes_back() ||
                   database.state().view.find(revision_key(spaces::leaps, leap->revision)))) {
        leaps->expect_next(leap->revision, bytes_of(*leap));
      }
    }
    head = head_after(head, frame);
    if (head.end != folded.place) return;
    met_checkpoint = true;
    // A trimmed log may have no record before the checkpoint, to work it out from.
    if (head.started()) expect(database, folded, Head::key, bytes_of(head));
    head = folded.head();
  });
  if (!met_checkpoint) report_entry(database, Head::key, {}, "matches no point in the log");
  if (!schemas) return;
  schemas->expect_end();
  if (marks) marks->expect_end();
  erasures->expect_end();
  leaps->expect_end();
}

}  // namespace wakedb::detail
