#include "inspect/transaction_json.h"

#include <fmt/format.h>
#include <wakedb/json.h>

namespace wakedb::inspect {

std::string transaction_json(const LogEntry& entry, Hide hide) {
  std::string out = '{' + transaction_members(entry) + R"(,"changes":[)";
  for (const Change& change : entry.changes) {
    if (&change != entry.changes.data()) out += ',';
    append_json(out, change, hide);
  }
  out += "]}";
  return out;
}

std::string transaction_members(const LogEntry& entry) {
  const Transaction& transaction = entry.transaction;
  std::string out = fmt::format(R"("revision":{},"time":"{}","type":)", transaction.revision(),
                                to_string(transaction.time()));
  append_json_string(out, transaction.type());
  out += R"(,"actor":)";
  append_json_string(out, transaction.actor());
  out += R"(,"reason":)";
  append_json_string(out, transaction.reason());
  if (const auto index = transaction.index()) out += fmt::format(R"(,"index":{})", *index);
  if (const std::vector<Revision> reverts = transaction.reverts(); !reverts.empty()) {
    out += fmt::format(R"(,"reverts":[{}])", fmt::join(reverts, ","));
  }
  if (transaction.is_migration()) {
    out += R"(,"migration":true,)" + schema_changes_json(entry.schema_changes);
  }
  if (transaction.is_erasure()) out += fmt::format(R"(,"forgot":{})", transaction.forgotten_rows());
  if (!entry.erased_changes.empty()) {
    out += R"(,"erased":[)";
    for (const TableDef* table : entry.erased_changes) {
      append_json_string(out, table->name);
      out += ',';
    }
    out.back() = ']';
  }
  if (transaction.has_expired_changes()) out += R"(,"expired":true)";
  return out;
}

std::string schema_changes_json(const std::vector<std::string>& sentences) {
  std::string out = R"("schema_changes":[)";
  for (const std::string& sentence : sentences) {
    if (&sentence != sentences.data()) out += ',';
    append_json_string(out, sentence);
  }
  return out + ']';
}

}  // namespace wakedb::inspect
