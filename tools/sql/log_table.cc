#include "sql/log_table.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/detail/services.h>
#include <wakedb/json.h>
#include <wakedb/log_query.h>

#include <algorithm>
#include <cmath>

#include "sql/attach.h"
#include "sql/collations.h"

namespace wakedb::sql {
namespace {

/// The columns by their numbers. The table of transactions ends with `reason`.
namespace log_column {
enum : std::uint8_t {
  revision,
  time,
  type,
  actor,
  reason,
  table_name,
  op,
  key,
  before,
  after,
  fields
};
}  // namespace log_column

/// SQLite's JSON does not escape U+007F to U+009F.
std::string with_escapes_of_sqlite(const std::string& json) {
  std::string text;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const bool is_code = json.compare(at, 4, "\\u00") == 0;
    const int code = is_code ? std::stoi(json.substr(at + 4, 2), nullptr, 16) : 0;
    if (code >= 0x7F) {
      text.append(code > 0x7F ? "\xC2" : "") += static_cast<char>(code);
      at += 5;
    } else {
      text += json[at];
      if (json[at] == '\\') text += json[++at];
    }
  }
  return text;
}

/// What json_array() makes of the key's columns, in which a bool is a number and a huge number is
/// text.
std::string key_as_in_sqlite(const Row& row) {
  std::string json = "[";
  for (const FieldPath& part : row.table->primary_key) {
    const Value value = read_field(row, part);
    const auto* natural = std::get_if<std::uint64_t>(&value.variant());
    if (const auto* flag = std::get_if<bool>(&value.variant())) {
      json += *flag ? '1' : '0';
    } else if (natural != nullptr && *natural > INT64_MAX && part.leaf().enumeration == nullptr) {
      json += fmt::format(R"("{}")", *natural);
    } else {
      detail::append_field_json(json, row, part.leaf(), Hide::nothing);
    }
    json += ',';
  }
  json.back() = ']';
  return with_escapes_of_sqlite(json);
}

std::string changed_fields_json(const std::optional<Row>& before, const std::optional<Row>& after) {
  const Row& row = after ? *after : *before;
  std::vector<std::string> names;
  if (before && after) {
    for (const FieldDef* field : changed_fields(*before, *after))
      names.push_back('"' + field->name + '"');
  } else {
    for (const FieldDef& field : row.table->object->fields) {
      if (detail::has_value(row, field)) names.push_back('"' + field.name + '"');
    }
  }
  return fmt::format("[{}]", fmt::join(names, ","));
}

/// The part of the log that a query's conditions leave.
class LogBounds {
 public:
  LogBounds(const View& view, const Plan& plan, std::span<sqlite3_value*> values)
      : revisions{view.now()->floor(), view.now()->revision()} {
    for (std::size_t at = 0; at < values.size(); ++at) {
      const Condition condition = plan.conditions[at];
      const int type = sqlite3_value_type(values[at]);
      if (type == SQLITE_NULL) {
        revisions = {};
      } else if (condition.column == log_column::time) {
        bound_time(condition, view.required_time_in(bytes_in(values[at])));
      } else if (condition.column == log_column::revision) {
        if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
          bound_revision(condition, sqlite3_value_double(values[at]));
        }
      } else if (type == SQLITE_TEXT) {
        (condition.column == log_column::key ? key : table) = bytes_in(values[at]);
      }
    }
  }

  detail::RevisionRange revisions;
  Time first = Time::min();
  Time last = Time::max();
  std::optional<std::string_view> table;
  std::optional<std::string_view> key;

 private:
  void bound_time(Condition condition, Time time) {
    if (!condition.is_upper_bound()) first = std::max(first, time);
    if (!condition.is_lower_bound()) last = std::min(last, time);
  }

  void bound_revision(Condition condition, double number) {
    const auto within = [this](double bound) {
      return static_cast<Revision>(std::clamp(bound, 0.0, static_cast<double>(revisions.to)));
    };
    if (!condition.is_upper_bound()) {
      revisions.after = std::max(revisions.after, within(std::ceil(number) - 1));
    }
    if (!condition.is_lower_bound()) revisions.to = within(std::floor(number));
  }
};

class LogCursor final : public Cursor {
 public:
  LogCursor(std::shared_ptr<Session> session, bool has_changes)
      : session_(std::move(session)), view_(session_->view()), has_changes_(has_changes) {}

  bool start(const Plan& plan, std::span<sqlite3_value*> values) override {
    entry_.reset();
    query_ = query_within(LogBounds(*view_, plan, values), plan.reverse);
    return query_ && next_transaction();
  }

  bool advance() override {
    return (has_changes_ && ++place_ < change_count()) || next_transaction();
  }

  void give(int column, sqlite3_context* result) override {
    const Transaction& transaction = entry_->transaction;
    switch (column) {
      case log_column::revision:
        return sqlite3_result_int64(result, static_cast<sqlite3_int64>(transaction.revision()));
      case log_column::time:
        return give_text(result, to_string(transaction.time()));
      case log_column::type:
        return give_text(result, transaction.type());
      case log_column::actor:
        return give_text(result, transaction.actor());
      case log_column::reason:
        return give_text(result, transaction.reason());
      default:
        give_of_change(column, result);
    }
  }

 private:
  /// Empty if no transaction can be within them.
  std::optional<LogQuery> query_within(LogBounds bounds, bool reverse) const {
    const Database& database = session_->database();
    detail::RevisionRange& range = bounds.revisions;
    if (bounds.first != Time::min() || bounds.last != Time::max()) {
      const detail::RevisionRange stamped =
          detail::revisions_stamped(database, bounds.first, bounds.last);
      range = {std::max(range.after, stamped.after), std::min(range.to, stamped.to)};
    }
    if (range.empty()) return std::nullopt;
    const LogFilter filter{.after = range.after, .to = range.to, .reverse = reverse};
    if (!bounds.table || !bounds.key) return LogQuery(database, filter);
    std::optional<RowBuffer> key;
    try {
      key = key_from_json(session_->schema().table_in_history(*bounds.table), *bounds.key);
      return LogQuery(database, *key->row().table, key->row(), filter);
    } catch (const Error& error) {
      // There is no such table, or no row of it could have that key.
      if (key && error.code() != ErrorCode::limit_exceeded) throw;
      return std::nullopt;
    }
  }

  std::size_t change_count() const {
    return entry_->changes.size() + entry_->erased_changes.size();
  }

  bool next_transaction() {
    place_ = 0;
    entry_ = query_->next();
    while (entry_ && has_changes_ && change_count() == 0) entry_ = query_->next();
    return entry_.has_value();
  }

  /// Rows of any age are read by the present schema, so that a query needs only today's names.
  const TableDef& present(const TableDef& table) const {
    return *detail::version_in(session_->schema(), table);
  }

  void give_of_change(int column, sqlite3_context* result) const {
    if (place_ >= entry_->changes.size()) {
      const TableDef& table = *entry_->erased_changes[place_ - entry_->changes.size()];
      if (column == log_column::table_name) give_text(result, present(table).name);
      if (column == log_column::op) give_text(result, "erased");
      if (column > log_column::fields) give_text(result, std::to_string(place_));
      return;
    }
    const Change& change = entry_->changes[place_];
    if (column == log_column::op) return give_text(result, to_string(change.op()));
    const TableDef& table = present(change.table());
    if (column == log_column::table_name) return give_text(result, table.name);
    const auto as_present = [&table](const std::optional<Row>& image) {
      return image ? std::optional(Row{&table, image->bytes}) : std::nullopt;
    };
    const std::optional<Row> before = as_present(change.before());
    const std::optional<Row> after = as_present(change.after());
    if (column == log_column::fields) return give_text(result, changed_fields_json(before, after));
    if (column == log_column::before || column == log_column::after) {
      const std::optional<Row>& image = column == log_column::before ? before : after;
      if (image) give_text(result, to_json(*image, session_->hide()));
      return;
    }
    const std::string key = key_as_in_sqlite(after ? *after : *before);
    give_text(result, column == log_column::key ? key : table.name + key);
  }

  const std::shared_ptr<Session> session_;
  const std::shared_ptr<View> view_;
  const bool has_changes_;
  std::optional<LogQuery> query_;
  std::optional<LogEntry> entry_;
  /// Among the entry's changes, and then its erased ones.
  std::size_t place_ = 0;
};

class LogTable final : public VirtualTable {
 public:
  LogTable(std::shared_ptr<Session> session, bool has_changes)
      : session_(std::move(session)), has_changes_(has_changes) {}

  // The hidden column tells the changes of one transaction apart, which SQLite needs for an OR.
  std::string declaration() const override {
    const std::string shared =
        fmt::format("revision INTEGER, time TEXT COLLATE {}, type TEXT, actor TEXT, reason TEXT",
                    time_collation);
    if (!has_changes_) return shared + ", PRIMARY KEY (revision)";
    return fmt::format(
        R"({0}, table_name TEXT, op TEXT, "key" {1}, "before" {1}, "after" {1}, fields {1}, )"
        "wakedb_change TEXT HIDDEN, PRIMARY KEY (revision, wakedb_change)",
        shared, json_column_type);
  }

  bool make_plan(PlanRequest& request) const override {
    double rows = 1e7;
    for (const auto& [column, collation] :
         {std::pair<int, const char*>(log_column::revision, nullptr),
          {log_column::time, time_collation}}) {
      for (const int number : request.conditions_on(column, collation)) {
        request.take(number);
        rows /= request.condition(number).is_equality() ? 1e6 : 4;
      }
    }
    const std::optional<int> table = equality_on(request, log_column::table_name);
    if (const std::optional<int> key = equality_on(request, log_column::key); table && key) {
      request.take(*table);
      request.take(*key);
      rows /= 1e5;
    }
    sqlite3_index_info& info = request.info();
    if (info.nOrderBy == 1 && info.aOrderBy[0].iColumn == log_column::revision) {
      request.plan.reverse = info.aOrderBy[0].desc != 0;
      info.orderByConsumed = 1;
    }
    info.estimatedRows = static_cast<sqlite3_int64>(rows) + 1;
    info.estimatedCost = 4 * rows + 20;
    return true;
  }

  std::unique_ptr<Cursor> open() const override {
    return std::make_unique<LogCursor>(session_, has_changes_);
  }

 private:
  static std::optional<int> equality_on(const PlanRequest& request, int column) {
    for (const int number : request.conditions_on(column, "BINARY")) {
      if (request.condition(number).is_equality()) return number;
    }
    return std::nullopt;
  }

  const std::shared_ptr<Session> session_;
  const bool has_changes_;
};

}  // namespace

std::unique_ptr<VirtualTable> transactions_table(std::shared_ptr<Session> session) {
  return std::make_unique<LogTable>(std::move(session), false);
}

std::unique_ptr<VirtualTable> changes_table(std::shared_ptr<Session> session) {
  return std::make_unique<LogTable>(std::move(session), true);
}

}  // namespace wakedb::sql
