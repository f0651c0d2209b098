#include "log_consumer.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wakedb/detail/log_reader_name.h>

#include "history_gaps.h"
#include "inspect/revision_argument.h"
#include "log_listing.h"
#include "log_range.h"
#include "notice.h"
#include "parameters.h"
#include "program/output_receipt.h"

namespace wakedb::cli {
namespace {

using namespace std::chrono_literals;

/// The place in the log of one name, of which this is the active instance.
class LogPosition {
 public:
  LogPosition(Database database, std::string name, ConsumerLock lock)
      : database_(std::move(database)), name_(std::move(name)), lock_(std::move(lock)) {
    const Snapshot now = database_.snapshot();
    stored_ = now.consumer_position(name_);
    if (!stored_ || now.note(name_, detail::log_reader_note)) return;
    throw Error(
        ErrorCode::conflict,
        fmt::format("consumer '{}' reads events, and not the log; choose another name", name_));
  }

  const std::optional<Position>& stored() const { return stored_; }

  /// If a crash takes this back, lines are only printed again, so it need not wait for the disk.
  void store(Position position) {
    if (position == stored_) return;
    database_.write_async({}, [&](WriteTxn& txn) {
      txn.set_consumer_position(name_, position);
      txn.set_note(name_, detail::log_reader_note, "1");
    });
    stored_ = position;
  }

 private:
  Database database_;
  std::string name_;
  ConsumerLock lock_;
  std::optional<Position> stored_;
};

bool output_continues_a_file() {
  struct stat status{};
  return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

void print_and_store(LogQuery& query, LogPosition& position, const LogRange& range,
                     LogListing& listing, Output& output) {
  program::OutputReceipt receipt;
  const std::size_t most_unconfirmed = receipt.unconfirmed_limit();
  // The position also passes what the filter leaves out, a few times a second.
  for (Duration patience = 0s; !query.finished() && !listing.is_full(); patience = 250ms) {
    std::size_t printed = 0;
    for (; printed < most_unconfirmed && !listing.is_full(); ++printed) {
      const auto entry = query.next(Wait(printed == 0 ? patience : 0s, range.stop()));
      if (!entry) break;
      listing.add(*entry);
    }
    output.flush();
    if (printed > 0 && !receipt.wait(range.stop())) return;
    position.store(query.position());
    if (range.stop().stop_requested()) return;
  }
}

}  // namespace

void print_log_as_consumer(const Arguments& arguments, Output& output) {
  // This comes before any notice, which may go to the same file.
  const bool continues_a_file = output_continues_a_file();
  const Database database = open_to_manage(arguments);
  const std::string& name = arguments.text("--consumer");
  const LogRange range(database, without_after(arguments));
  std::optional<ConsumerLock> lock = database.lock_consumer(name, Wait::none());
  if (!lock) {
    stand_by_or_refuse("log", name, arguments);
    lock = database.lock_consumer(name, range.stop());
    if (!lock) return;
  }
  LogPosition position(database, name, std::move(*lock));

  LogFilter filter = listing_filter(arguments);
  filter.tables = arguments.all(table_option.name);
  filter.to = range.to();
  if (position.stored() && !arguments.has(reposition_flag.name)) {
    // This refuses a position that was trimmed, or is of another history.
    filter.after = database.read_log(*position.stored()).position().revision;
  } else {
    filter.after = inspect::after_argument(database, arguments, after_option.name);
    report_expired_changes(database, arguments, *filter.after->revision());
  }
  LogQuery query(database, filter);
  LogListing listing(arguments, output, position.stored() && continues_a_file);
  position.store(query.position());
  print_and_store(query, position, range, listing, output);
  database.sync();
}

}  // namespace wakedb::cli
