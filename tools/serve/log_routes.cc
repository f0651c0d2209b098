#include <fmt/format.h>
#include <wakedb/log_query.h>

#include "inspect/field_diff.h"
#include "inspect/transaction_json.h"
#include "program/json_string.h"
#include "serve/log_download.h"
#include "serve/log_search.h"
#include "serve/paging.h"
#include "serve/routes.h"
#include "serve/table_floors.h"

namespace wakedb::serve {
namespace {

std::string field_change_json(const inspect::FieldChange& field) {
  std::string json = R"({"path":)" + program::json_string(field.path);
  if (field.before == inspect::hidden_value || field.after == inspect::hidden_value) {
    return json + R"(,"secret":true})";
  }
  if (!field.before.empty()) json += R"(,"before":)" + field.before;
  if (!field.after.empty()) json += R"(,"after":)" + field.after;
  return json + (field.reordered ? R"(,"reordered":true})" : "}");
}

/// Empty if the call wants no differences, and otherwise how they are to show times.
using DiffForm = std::optional<detail::Times>;

DiffForm diff_form_of(const Call& call) {
  return call.flag("diff") ? DiffForm(call.times()) : std::nullopt;
}

std::string change_json(const Change& change, DiffForm diff) {
  std::string json = to_json(change, Hide::secrets);
  if (!diff) return json;
  const auto fields = inspect::diff_fields(change.before(), change.after(), Hide::secrets, *diff);
  Page page(most_page_items);
  for (const inspect::FieldChange& field : fields) {
    if (page.full()) break;
    page.add(field_change_json(field));
  }
  return with_members(json,
                      fmt::format(R"("diff":{},"diff_count":{})", page.json(), fields.size()));
}

/// The members of a transaction, with a page of `changes` from number `place` on. It moves `place`
/// past them.
template <typename Changes>
std::string members_with_changes(const LogEntry& entry, const Changes& changes, std::size_t limit,
                                 DiffForm diff, std::uint64_t& place) {
  const std::size_t count = changes.size();
  Page page(limit);
  for (; place < count && !page.full(); ++place) page.add(change_json(changes[place], diff));
  return fmt::format(R"({},"changes":{},"change_count":{})", inspect::transaction_members(entry),
                     page.json(), count);
}

Response list_transactions(const Call& call, LogSearch::Of subject, std::size_t changes_limit) {
  if (const auto format = download_format(call)) return download_log(call, subject, *format);
  const DiffForm diff = diff_form_of(call);
  Page page(page_limit(call.query));
  LogSearch search(call, subject);
  while (!page.full()) {
    const std::optional<LogEntry> entry = search.next();
    if (!entry) break;
    std::uint64_t place = 0;
    page.add('{' + members_with_changes(*entry, entry->changes, changes_limit, diff, place) + '}');
  }
  const LogBounds& bounds = search.bounds();
  bounds.check_start();
  return {fmt::format("{{{},\"transactions\":{},\"next\":{}}}\n", bounds.json_members(),
                      page.json(), next_json(bounds.cursor()))};
}

/// Empty if it has expired.
std::optional<Transaction> read_transaction(const Database& database, Revision revision) {
  try {
    const Transaction found = database.read_log(revision - 1).next().value();
    return found.expired_transactions() == 0 ? std::optional(found) : std::nullopt;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::trimmed) throw;
    // The library speaks of the revision after which the reading was to begin.
    throw Error(ErrorCode::trimmed,
                fmt::format("revision {} is gone: the log is trimmed through revision {}", revision,
                            error.floor().value_or(revision)),
                error.floor());
  }
}

/// The transaction that the path names, without its changes: a page needs only a few of them.
LogEntry named_transaction(const Call& call) {
  const Database& database = call.site.database;
  const Revision revision = program::parse_whole_number(call.subject).value_or(0);
  if (revision == 0 || revision > database.revision()) {
    throw Error(ErrorCode::not_found, fmt::format("there is no transaction \"{}\"", call.subject));
  }
  const std::optional<Transaction> found = read_transaction(database, revision);
  if (!found) {
    throw Error(ErrorCode::trimmed,
                fmt::format("transaction {} has expired: it changed only tables that keep a short "
                            "history",
                            revision),
                TableFloors(database.snapshot()).highest());
  }
  if (!found->is_migration()) return {*found, {}, {}, found->erased_changes()};
  return LogQuery(database, {.after = revision - 1, .to = revision}).next().value();
}

}  // namespace

Response get_log(const Call& call) {
  if (call.query.has("format") && call.query.has("changes")) {
    throw program::UsageError("format gives the whole result, so it cannot go with changes");
  }
  return list_transactions(call, LogSearch::Of::log, page_limit(call.query, "changes"));
}

Response get_history(const Call& call) { return list_transactions(call, LogSearch::Of::row, 1); }

Response get_transaction(const Call& call) {
  const std::optional<Format> format = download_format(call);
  LogEntry entry = named_transaction(call);
  const Transaction::Changes changes = entry.transaction.changes();
  if (format) {
    entry.changes.reserve(changes.size());
    for (const Change& change : changes) entry.changes.push_back(change);
    return download_transaction(call.site, std::move(entry), *format);
  }
  std::optional<Cursor> cursor = Cursor::of(call.query).value_or(Cursor());
  const std::string members = members_with_changes(entry, changes, page_limit(call.query),
                                                   diff_form_of(call), cursor->skip);
  if (cursor->skip >= changes.size()) cursor.reset();
  return {fmt::format("{{{},\"next\":{}}}\n", members, next_json(cursor))};
}

}  // namespace wakedb::serve
