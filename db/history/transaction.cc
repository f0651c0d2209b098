#include <wakedb/log.h>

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

const Schema& Transaction::schema() const { return owner_->catalog->schema(); }

bool Transaction::is_migration() const { return record_in(record_).schema_change() != nullptr; }

std::size_t Transaction::change_count() const {
  const auto* changes = record_in(record_).changes();
  return changes != nullptr ? changes->size() : 0;
}

Change Transaction::change(std::size_t ordinal) const {
  const format::Record& record = record_in(record_);
  const auto* changes = record.changes();
  if (changes == nullptr || ordinal >= changes->size()) {
    throw Error(ErrorCode::invalid_argument, "the transaction has no change of that number");
  }
  const format::Change* stored = changes->Get(static_cast<std::uint32_t>(ordinal));
  // Whoever reads this record will check the next, so fetch the like part of that meanwhile.
  constexpr std::size_t framing_bytes = 64;
  detail::prefetch(
      {reinterpret_cast<const char*>(stored) + record_.size(),
       view_of(stored->before()).size() + view_of(stored->after()).size() + framing_bytes});
  return detail::change_in(record, *stored, {owner_, owner_->catalog.get()});
}

}  // namespace wakedb
