#include "history/sieve.h"

#include <algorithm>

#include "history/mended_links.h"
#include "history/record_finder.h"

namespace wakedb::detail {

void for_each_change_to_erase(Engine& engine, const State& state, std::map<Link, bool> rows,
                              const std::function<void(const format::Record&, const format::Change&,
                                                       Link, format::Fate)>& visit) {
  std::optional<FoundRecord> found;
  // Taking the newest each time reads each record once, however many of the rows it has.
  while (!rows.empty() && rows.rbegin()->first.revision > state.head.floor) {
    const auto [link, keeps_image] = *rows.rbegin();
    rows.erase(link);
    if (!found || record_in(found->frame().record).revision() != link.revision) {
      found = find_record(engine, state, link.revision, no_change);
    }
    const format::Record& record = record_in(found->frame().record);
    try {
      const format::Change& change = linked_change(record, link.ordinal);
      // Packs are written oldest first, so all that comes before an erased change is erased.
      if (change.fate() == format::Fate::erased) continue;
      const auto fate = keeps_image ? format::Fate::before_erased : format::Fate::erased;
      if (fate != change.fate()) visit(record, change, link, fate);
      if (change.fate() == format::Fate::kept)
        rows[change_before(state.view, change, link)] = false;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed) throw;
    }
  }
}

Sieve::Sieve(Engine& engine, const State& state)
    : horizon_(state),
      folded_floor_(state.view.checkpoint->head().floor),
      last_erasure_(last_erasure(state.view)) {
  for_each_change_to_erase(
      engine, state, erased_rows(state.view, Scrubbed::stored_in(state.view).erasure),
      [this](const format::Record&, const format::Change& change, Link link, format::Fate fate) {
        if (!horizon_.has_expired(change, link.revision)) erased_.emplace(link, fate);
      });
}

format::Fate Sieve::fate_of(const format::Change& change, Link link) const {
  if (horizon_.has_expired(change, link.revision)) return format::Fate::expired;
  const auto found = erased_.find(link);
  return found != erased_.end() ? found->second : format::Fate::kept;
}

bool Sieve::catches_any_of(const LogFile& pack) const {
  const auto has_begun = [this](const ShortSpan& span) {
    return span.first <= horizon_.expired_through(static_cast<Space>(span.table));
  };
  return trims_in(*pack.pack) || std::ranges::any_of(pack.short_spans, has_begun) ||
         erases_in(*pack.pack);
}

bool Sieve::catches_much_of(const LogFile& pack) const {
  const auto is_over = [this](const ShortSpan& span) {
    return span.last <= horizon_.expired_through(static_cast<Space>(span.table));
  };
  // A rebuild would bring a row back from a trimmed change, once its later ones are erased.
  const bool precedes_erasure = !erased_.empty() && trims_in(*pack.pack);
  return std::ranges::any_of(pack.short_spans, is_over) || erases_in(*pack.pack) ||
         precedes_erasure;
}

bool Sieve::trims_in(const PackSummary& pack) const {
  return pack.first_revision <= floor() && pack.floor < floor();
}

bool Sieve::erases_in(const PackSummary& pack) const {
  const auto first = erased_.lower_bound({pack.first_revision, 0});
  return (first != erased_.end() && first->first.revision <= pack.last_revision) ||
         catches_key_records_at(pack.first_noted_revision);
}

}  // namespace wakedb::detail
