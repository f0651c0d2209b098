#pragma once

#include <wakedb/log_query.h>

#include <functional>
#include <string>

// Changes as CSV, with a line for each field that changed.
namespace wakedb::inspect {

using LineSink = std::function<void(const std::string& line)>;

std::string change_csv_header();
void write_change_csv(const Change& change, Hide hide, const LineSink& write);

/// The same, with the transaction's columns first. What has no fields to show gets one line: a
/// migration, an erasure, and each change that was erased.
std::string transaction_csv_header();
void write_transaction_csv(const LogEntry& entry, Hide hide, const LineSink& write);
/// Its two parts, for a caller that must pause: the lines of each change, and then the others.
void write_change_csv(const Transaction& transaction, const Change& change, Hide hide,
                      const LineSink& write);
void write_remarks_csv(const LogEntry& entry, const LineSink& write);

}  // namespace wakedb::inspect
