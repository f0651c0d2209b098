#include <wakedb/log.h>

#include <algorithm>

#include "history/record_owner.h"
#include "os/prefetch.h"

namespace wakedb {

using detail::record_in;
using detail::view_of;

Revision Transaction::revision() const { return record_in(record_).revision(); }

Time Transaction::time() const { return Time(Time::duration(record_in(record_).time())); }

std::string_view Transaction::type() const { return view_of(record_in(record_).type()); }

std::string_view Transaction::actor() const { return view_of(record_in(record_).actor()); }

std::string_view Transaction::reason() const { return view_of(record_in(record_).reason()); }

std::optional<std::uint64_t> Transaction::index() const { return record_in(record_).index(); }

std::vector<Revision> Transaction::reverts() const {
  return detail::reverts_of(record_in(record_));
}

const Schema& Transaction::schema() const { return owner_->catalog->schema(); }

bool Transaction::is_migration() const { return record_in(record_).schema_change() != nullptr; }

bool Transaction::is_erasure() const { return record_in(record_).erasure() != nullptr; }

std::size_t Transaction::forgotten_rows() const {
  const auto* rows = record_in(record_).erasure();
  // Revision 0 has no changes, and stands in where there was no row to name.
  if (rows == nullptr || (rows->size() == 1 && rows->Get(0)->revision() == 0)) return 0;
  return rows->size() - record_in(record_).erasure_repeats();
}

std::vector<const TableDef*> Transaction::erased_changes() const {
  std::vector<const TableDef*> tables;
  const format::Record& whole = record_in(record());
  if (whole.shown() == nullptr) return tables;
  detail::for_each_change_in(whole, [&](const format::Change& change, detail::Link) {
    if (change.fate() != format::Fate::erased) return;
    tables.push_back(owner_->catalog->table_in(change.table_id()).definition);
  });
  return tables;
}

bool Transaction::has_expired_changes() const {
  const format::Record& whole = record_in(record());
  if (whole.shown() == nullptr) return whole.first_revision().has_value();
  return std::any_of(
      whole.changes()->begin(), whole.changes()->end(),
      [](const format::Change* change) { return change->fate() == format::Fate::expired; });
}

std::uint64_t Transaction::expired_transactions() const {
  const auto first = record_in(record_).first_revision();
  return first ? revision() - *first + 1 : 0;
}

std::string_view Transaction::record() const& {
  return owner_->excerpt ? owner_->excerpt->whole() : record_;
}

std::size_t Transaction::change_count() const {
  const format::Record& whole = record_in(record());
  if (const auto* shown = whole.shown()) return shown->size();
  return whole.changes() != nullptr ? whole.changes()->size() : 0;
}

Change Transaction::change(std::size_t ordinal) const {
  Change change({owner_, owner_->catalog.get()}, {}, {});
  read_change(ordinal, change);
  return change;
}

// In a unity build GCC has no budget left to inline even the smallest accessors.
[[gnu::flatten]] void Transaction::read_change(std::size_t ordinal, Change& change) const {
  const bool is_excerpt = owner_->excerpt && owner_->excerpt->ordinal == ordinal;
  const std::string_view bytes = is_excerpt ? record_ : record();
  if (is_excerpt) ordinal = 0;
  const format::Record& held = record_in(bytes);
  if (const auto* shown = held.shown()) {
    ordinal = ordinal < shown->size() ? shown->Get(static_cast<std::uint32_t>(ordinal)) : SIZE_MAX;
  }
  const auto* changes = held.changes();
  if (changes == nullptr || ordinal >= changes->size()) {
    throw Error(ErrorCode::invalid_argument, "the transaction has no change of that number");
  }
  const format::Change* stored = changes->Get(static_cast<std::uint32_t>(ordinal));
  // Whoever reads this record will check the next, so fetch a like share of that meanwhile. The
  // shares go in order of address, as the processor's own fetching does, and the changes do not.
  const std::size_t share = bytes.size() / changes->size();
  detail::prefetch({bytes.data() + bytes.size() + ordinal * share, share});
  detail::read_images(held, *stored, *owner_->catalog, change.before_, change.after_);
  change.past_erased_ = stored->fate() == format::Fate::before_erased;
}

Transaction::Changes::iterator::iterator(const Transaction& owner)
    : owner_({std::shared_ptr<void>(), owner.owner_.get()}, owner.record_, owner.chain_),
      size_(owner.change_count()),
      change_({owner.owner_, owner.owner_->catalog.get()}, {}, {}) {
  if (size_ > 0) owner_.read_change(0, change_);
}

}  // namespace wakedb
