#include <fmt/format.h>
#include <wakedb/admin.h>

#include "handle.h"
#include "history/change_hash.h"
#include "history/record_finder.h"
#include "os/bytes.h"
#include "os/meter.h"
#include "txn/positions.h"

namespace wakedb {
namespace detail {
namespace {

/// Hashes records one after another. Each goes in with its length, so that none runs into the next.
class DigestBuilder {
 public:
  void add(std::string_view bytes) {
    const format::Record& record = record_in(bytes);
    // One without a salt is whole for good, or else was written before there were salts.
    if (record.salt() == nullptr && !record.chain()) {
      sha_.add(bytes_of(std::uint64_t{bytes.size()}));
      sha_.add(bytes);
    } else if (const std::string_view summary = summarize(record); !summary.empty()) {
      sha_.add(bytes_of(summary.size() | std::uint64_t{1} << 63U));
      sha_.add(summary);
    }
  }

  Digest finish() {
    for (const char byte : sha_.finish()) {
      result_.text += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
    }
    return result_;
  }

 private:
  /// All of a record that neither expiry nor erasure changes. Empty if it has only short-lived
  /// changes.
  std::string_view summarize(const format::Record& record) {
    summary_.clear();
    for_each_change_in(record, [&](const format::Change& change, Link link) {
      if (change.short_lived()) return;
      if (summary_.empty()) describe(record);
      add_numbers({link.ordinal, change.table_id(), change.created(), change.previous_revision(),
                   change.previous_ordinal()});
      const std::string hashes =
          hasher_.evidence(record, link.ordinal, format::Fate::erased).hashes;
      add_text(hashes);
      if (!hashes.empty()) return;
      if (!result_.voided_at) result_.voided_at = record.revision();
      add_text(view_of(change.before()));
      add_text(view_of(change.after()));
    });
    return summary_;
  }

  void describe(const format::Record& record) {
    add_numbers({record.revision(), static_cast<std::uint64_t>(record.time()),
                 record.index() ? 1U : 0U, record.index().value_or(0)});
    for (const auto* text : {record.type(), record.actor(), record.reason()})
      add_text(view_of(text));
    // No ordinal has that bit, so these cannot be taken for the start of a change.
    for (const Revision reverted : reverts_of(record)) add_numbers({reverted | 1ULL << 63U});
  }

  void add_numbers(std::initializer_list<std::uint64_t> numbers) {
    for (const std::uint64_t number : numbers) summary_ += bytes_of(number);
  }

  void add_text(std::string_view text) {
    add_numbers({text.size()});
    summary_ += text;
  }

  Sha256 sha_;
  ChangeHasher hasher_;
  std::string summary_;
  Digest result_;
};

}  // namespace
}  // namespace detail

Digest digest(const Database& database, Revision after, Revision to,
              const ProgressFunction& progress) {
  detail::Engine& engine = detail::Handle::engine_of(database);
  detail::check_reached(engine.published_state().head, to);
  LogReader log = database.read_log(after);
  detail::DigestBuilder builder;
  if (after == 0) {
    const detail::FoundRecord first = detail::find_record(engine, engine.published_state(), 0);
    builder.add(first.frame().record);
  }
  detail::Meter meter(progress);
  meter.begin(1, after, std::max(after, to));
  while (log.position().revision < to) {
    const Transaction transaction = log.next().value();
    builder.add(transaction.record());
    meter.reach(transaction.revision());
  }
  meter.finish();
  return builder.finish();
}

}  // namespace wakedb
