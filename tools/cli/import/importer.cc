#include "import/importer.h"

#include <fmt/format.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <utility>

#include "hidden_values.h"
#include "row_edit.h"

namespace wakedb::cli {
namespace {

// Small enough that other writers get their turn, and large enough that syncs cost little.
constexpr std::size_t batch_bytes = std::size_t{8} << 20;
constexpr std::size_t change_overhead_bytes = 80;

// Refuses now what the first transaction would.
void check_type(const Schema& schema, std::string_view type) {
  if (schema.messages().empty()) return;
  if (type.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("this schema declares message types, so --type must name one, such as {}",
                    schema.messages().front().name));
  }
  schema.message(type);
}

}  // namespace

Importer::Importer(Database database, const TableDef& table, Options options,
                   ProgressLine& progress)
    : database_(std::move(database)),
      table_(table),
      options_(std::move(options)),
      progress_(progress),
      spool_(database_.path()),
      conflicts_(table, database_.path()) {
  check_type(Schema::of(table), options_.info.type.name);
}

// It runs again inside the transaction, so that a field which changed meanwhile is not undone.
Importer::Replacement Importer::prepare(std::string_view object, const Reader& present) const {
  const RowEdit edit(table_, object);
  const std::optional<Row> stored = edit.find_stored(present);
  if (!stored) return {edit.new_row()};
  const Keep keep = options_.replace ? Keep::secrets : Keep::nested_fields;
  std::optional<RowBuffer> without_secrets;
  if (needs_redaction(*stored, Hide::secrets)) {
    const RowBuffer redacted = redact(*stored, Hide::secrets);
    without_secrets = edit.applied_to(redacted.row(), keep);
  }
  const RowBuffer edited =
      without_secrets && options_.clear_secrets ? *without_secrets : edit.applied_to(*stored, keep);
  const bool differs = !equal(edited.row(), *stored);
  // As a row of this table, so that fields which a migration has added since are left alone.
  return {.row = RowBuffer(table_, edited.row().bytes),
          .stored_bytes = stored->bytes.size(),
          .differs = differs,
          .kept_secret = without_secrets && !equal(edited.row(), without_secrets->row()),
          .cleared_secret = differs && loses_secrets(*stored, edited.row())};
}

void Importer::add(std::string_view object, std::uint64_t line) {
  try {
    if (!snapshot_) snapshot_.emplace(database_.snapshot());
    const Replacement replacement = prepare(object, *snapshot_);
    verify_row(replacement.row.row());
    conflicts_.add(replacement.row.row(), line, spool_.end(), *snapshot_);
    count(replacement, forecast_);
    forecast_.changes += replacement.differs ? 1 : 0;
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("line {}: {}", line, error.what()));
  }
  record_ = object;
  detail::append_sortable(record_, line);
  spool_.append(record_);
  progress_.update("Reading rows", forecast_.rows);
}

void Importer::check() {
  rest();
  yielding_ = conflicts_.finish([&](std::uint64_t done, std::uint64_t total) {
    check_stop();
    progress_.update("Checking keys and unique values", done, total);
  });
}

ImportSummary Importer::forecast() const {
  ImportSummary summary = forecast_;
  summary.revision = database_.revision();
  return summary;
}

ImportSummary Importer::write() {
  ImportSummary written{.revision = database_.revision()};
  detail::Spool::Cursor rows(spool_, 0, spool_.end());
  while (written.rows < forecast_.rows) {
    const std::uint64_t written_line = last_line_;
    const std::uint64_t out_of_order = written.rows - rows_in_order_;
    ImportSummary next = written;
    try {
      check_stop();
      const Commit commit =
          database_.write(options_.info, [&](WriteTxn& txn) { write_batch(txn, rows, next); });
      next.changes += commit.changes;
      next.transactions += commit.changes != 0 ? 1 : 0;
      next.revision = commit.revision;
    } catch (const Error& error) {
      std::string outcome = "nothing was written";
      if (written.rows != 0) {
        outcome =
            fmt::format("{} of {} rows were written by revision {}: the first {}, through line {}",
                        written.rows, forecast_.rows, written.revision, written.rows - out_of_order,
                        written_line);
      }
      if (out_of_order != 0) {
        outcome += fmt::format(", and {} later ones that gave up a unique value", out_of_order);
      }
      if (error.code() == ErrorCode::outcome_unknown) {
        outcome += fmt::format(", except perhaps the rows through line {}", last_line_);
      }
      throw Error(error.code(), fmt::format("{}; {}; it is safe to import the file again",
                                            error.what(), outcome));
    }
    written = next;
  }
  return written;
}

void Importer::write_batch(WriteTxn& txn, detail::Spool::Cursor& rows, ImportSummary& summary) {
  if (rows.offset() == 0) write_yielding(txn, summary);
  for (std::size_t bytes = 0; bytes < batch_bytes;) {
    const bool is_written = std::ranges::binary_search(yielding_, rows.offset());
    std::optional<std::string_view> record = rows.next();
    if (!record) return;
    last_line_ = detail::take_last_number(*record);
    ++rows_in_order_;
    if (is_written) continue;
    try {
      bytes += put(txn, prepare(*record, txn), summary);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("line {}: {}", last_line_, error.what()));
    }
    progress_.update("Writing rows", summary.rows, forecast_.rows);
  }
}

// Erasing them all first lets their values go round in a ring. Only net changes are logged, so each
// is still an update.
void Importer::write_yielding(WriteTxn& txn, ImportSummary& summary) {
  try {
    std::vector<Replacement> replacements;
    std::size_t bytes = 0;
    for (const detail::Spool::Offset offset : yielding_) {
      detail::Spool::Cursor cursor(spool_, offset, spool_.end());
      std::string_view record = *cursor.next();
      detail::take_last_number(record);
      const Row row = replacements.emplace_back(prepare(record, txn)).row.row();
      txn.erase(table_, row);
      bytes += row.bytes.size();
      if (bytes > limits::transaction_bytes) {
        throw Error(ErrorCode::limit_exceeded, "they are over its limit");
      }
    }
    for (const Replacement& replacement : replacements) put(txn, replacement, summary);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("the rows that give up a unique value to another must be "
                                          "written in one transaction: {}",
                                          error.what()));
  }
}

void Importer::count(const Replacement& replacement, ImportSummary& summary) {
  ++summary.rows;
  summary.inserted += replacement.stored_bytes == 0 ? 1 : 0;
  summary.secrets_kept += replacement.kept_secret ? 1 : 0;
  summary.secrets_cleared += replacement.cleared_secret ? 1 : 0;
}

// Returns about how many bytes it adds to the transaction.
std::size_t Importer::put(WriteTxn& txn, const Replacement& replacement, ImportSummary& summary) {
  const Row row = replacement.row.row();
  txn.put(row);
  count(replacement, summary);
  return change_overhead_bytes + replacement.stored_bytes + row.bytes.size();
}

void Importer::check_stop() const {
  if (options_.stop.stop_requested()) throw Error(ErrorCode::timed_out, "stopped by a signal");
}

}  // namespace wakedb::cli
