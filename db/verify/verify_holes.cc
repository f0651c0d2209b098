#include <fmt/format.h>

#include <algorithm>

#include "history/mended_links.h"
#include "verify/verify.h"

namespace wakedb::detail {
namespace {

[[noreturn]] void report_hole(Revision revision) {
  throw Error(ErrorCode::damaged,
              fmt::format("the log is damaged at revision {}: something is missing there that no "
                          "logged erasure or expiry accounts for, so it may have been tampered "
                          "with; open the latest backup instead",
                          revision));
}

/// Follows each row that has an erased change to a later change that an erasure names.
class HoleCheck {
 public:
  explicit HoleCheck(HeldDatabase& database) : database_(database) {}

  void add(const Frame& frame);
  void finish() const;

 private:
  struct Hole {
    Revision first_revision = 0;
    bool last_is_erased = false;
  };

  void add(const format::Change& change, Link link);

  HeldDatabase& database_;
  /// By the row's last change so far.
  std::map<Link, Hole> open_;
};

void HoleCheck::add(const Frame& frame) {
  if (frame.record.empty()) return;
  const format::Record& record = record_in(frame.record);
  const Horizon& horizon = database_.horizon();
  if (record.revision() <= horizon.floor()) return;
  if (record.first_revision() && record.revision() > horizon.last_expired()) {
    report_hole(std::max(*record.first_revision(), horizon.last_expired() + 1));
  }
  if (!record.chain() && open_.empty()) return;
  for_each_change_in(record,
                     [this](const format::Change& change, Link link) { add(change, link); });
}

void HoleCheck::add(const format::Change& change, Link link) {
  const bool has_expired = database_.horizon().has_expired(change, link.revision);
  if (change.fate() == format::Fate::expired && !has_expired) report_hole(link.revision);
  if (has_expired) return;

  const Link previous = change_before(database_.state().view, change, link);
  const auto earlier = open_.extract(previous);
  const bool is_whole = change.fate() == format::Fate::kept;
  if (!earlier && is_whole) return;
  if (earlier && is_whole && earlier.mapped().last_is_erased) database_.note_severed(previous);

  const bool is_erased = change.fate() == format::Fate::erased;
  const auto named = database_.erased_rows().find(link);
  const bool is_accounted_for =
      named != database_.erased_rows().end() && !(is_erased && named->second);
  if (!is_accounted_for)
    open_[link] = {earlier ? earlier.mapped().first_revision : link.revision, is_erased};
}

void HoleCheck::finish() const {
  if (open_.empty()) return;
  const auto first = [](const auto& hole) { return hole.second.first_revision; };
  report_hole(first(*std::ranges::min_element(open_, {}, first)));
}

}  // namespace

void check_holes(HeldDatabase& database) {
  HoleCheck holes(database);
  database.for_each_frame(database.state().head.end, [&](const Frame& frame) { holes.add(frame); });
  holes.finish();
}

}  // namespace wakedb::detail
