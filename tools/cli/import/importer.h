#pragma once

#include <wakedb/database.h>
#include <wakedb/detail/spool.h>

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "import/conflict_finder.h"
#include "progress_line.h"

namespace wakedb::cli {

/// What an import has written so far, or would write.
struct ImportSummary {
  std::uint64_t rows = 0;
  std::uint64_t inserted = 0;
  /// The rows that were inserted or updated.
  std::uint64_t changes = 0;
  /// The rows that kept a stored secret which the file left out.
  std::uint64_t secrets_kept = 0;
  /// The rows that lost a stored secret. A row may both keep one and lose another.
  std::uint64_t secrets_cleared = 0;
  /// Those that changed a row.
  std::uint64_t transactions = 0;
  Revision revision = 0;
};

/// Puts any number of rows into a table, in bounded memory: add() each, then check(), then write().
/// Only the last changes the database. Failures throw Error.
class Importer {
 public:
  struct Options {
    TxnInfo info = {};
    /// The fields that a row leaves out are cleared, except for secrets.
    bool replace = false;
    /// The secrets that a row leaves out are cleared.
    bool clear_secrets = false;
    std::stop_token stop = {};
  };

  /// `table`, `progress` and the texts of `options` must outlive it.
  Importer(Database database, const TableDef& table, Options options, ProgressLine& progress);

  /// Checks a row, given as an object for RowEdit, and sets it aside.
  void add(std::string_view object, std::uint64_t line);
  /// Lets go of the database's pages, before waiting for more rows.
  void rest() { snapshot_.reset(); }

  /// Checks the rows against each other and against the table.
  void check();

  /// What write() would do to the rows, if nobody else wrote first.
  ImportSummary forecast() const;

  /// Writes them, in as many transactions as it takes. An error says which rows were written.
  ImportSummary write();

 private:
  struct Replacement {
    RowBuffer row;
    std::size_t stored_bytes = 0;  ///< Of the row that it replaces; 0 if there is none.
    bool differs = true;
    bool kept_secret = false;
    bool cleared_secret = false;
  };

  Replacement prepare(std::string_view object, const Reader& present) const;
  void write_batch(WriteTxn& txn, detail::Spool::Cursor& rows, ImportSummary& summary);
  void write_yielding(WriteTxn& txn, ImportSummary& summary);
  static void count(const Replacement& replacement, ImportSummary& summary);
  static std::size_t put(WriteTxn& txn, const Replacement& replacement, ImportSummary& summary);
  void check_stop() const;

  Database database_;
  const TableDef& table_;
  Options options_;
  ProgressLine& progress_;
  std::optional<Snapshot> snapshot_;
  detail::Spool spool_;
  ConflictFinder conflicts_;
  std::vector<detail::Spool::Offset> yielding_;
  std::string record_;
  ImportSummary forecast_;
  std::uint64_t last_line_ = 0;
  std::uint64_t rows_in_order_ = 0;
};

}  // namespace wakedb::cli
