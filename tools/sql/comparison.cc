#include "sql/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <compare>
#include <utility>

namespace wakedb::sql {
namespace {

using Form = Column::Form;

constexpr double two_to_the_63 = 9223372036854775808.0;

bool can_test(const Column& column) {
  return column.form() != Form::json && !column.is_hidden() && !column.field().deprecated;
}

std::partial_ordering compare_reals(const FieldDef& field, double stored, double given) {
  if (field.kind == Kind::float64) return stored <=> given;
  // SQL has the float's decimal form, which may lie on either side of a number that is this close.
  const bool is_close = std::abs(stored - given) <= std::abs(stored) * 1e-6 + 1e-44;
  return is_close ? std::partial_ordering::unordered : stored <=> given;
}

/// Unordered if only SQLite can tell.
std::partial_ordering compare(const FieldDef& field, const Value& stored, const Value& given) {
  const auto order = [&field]<typename Left, typename Right>(Left left, Right right) {
    std::partial_ordering result = std::partial_ordering::unordered;
    if constexpr (std::is_integral_v<Left> && std::is_integral_v<Right>) {
      result = std::cmp_less(+left, +right)    ? std::partial_ordering::less
               : std::cmp_equal(+left, +right) ? std::partial_ordering::equivalent
                                               : std::partial_ordering::greater;
    } else if constexpr (std::is_same_v<Left, double> && std::is_same_v<Right, double>) {
      result = compare_reals(field, left, right);
    } else if constexpr (std::is_same_v<Left, Right>) {
      result = left <=> right;
    }
    return result;
  };
  return std::visit(order, stored.variant(), given.variant());
}

bool fails(Condition condition, std::partial_ordering order) {
  if (std::is_lt(order)) return !condition.is_upper_bound();
  if (std::is_gt(order)) return !condition.is_lower_bound();
  return std::is_eq(order) &&
         (condition.op == SQLITE_INDEX_CONSTRAINT_LT || condition.op == SQLITE_INDEX_CONSTRAINT_GT);
}

/// Whether a running statement has an IN with a subquery, or may have. A table cannot tell a part
/// of
/// `(a, b) IN (...)` from a join, in which SQLite converts as it should, so this asks for the plan.
bool runs_in_subquery(sqlite3* connection) {
  std::vector<std::string> running;
  for (sqlite3_stmt* one = nullptr; (one = sqlite3_next_stmt(connection, one)) != nullptr;) {
    if (sqlite3_stmt_busy(one) != 0 && sqlite3_sql(one) != nullptr)
      running.emplace_back(sqlite3_sql(one));
  }
  const auto stop_at_in = [](void*, int count, char** cells, char**) {
    const std::string_view step = cells[count - 1];
    return step.find("LIST SUBQUERY") != step.npos || step.ends_with("IN-OPERATOR") ? 1 : 0;
  };
  return std::ranges::any_of(running, [&](const std::string& text) {
    const std::string explain = "EXPLAIN QUERY PLAN " + text;
    return sqlite3_exec(connection, explain.c_str(), stop_at_in, nullptr, nullptr) != SQLITE_OK;
  });
}

}  // namespace

int natural_type(const Column& column) {
  if (column.form() == Form::real) return SQLITE_FLOAT;
  if (column.form() == Form::integer || column.form() == Form::unsigned_integer)
    return SQLITE_INTEGER;
  return column.form() == Form::blob ? SQLITE_BLOB : SQLITE_TEXT;
}

std::optional<Value> as_field_value(const Column& column, sqlite3_value* given) {
  const int type = sqlite3_value_type(given);
  if (column.form() == Form::unsigned_integer && type == SQLITE_TEXT) {
    const std::string_view digits = bytes_in(given);
    std::uint64_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (number > INT64_MAX && std::to_string(number) == digits) return number;
  }
  if (column.form() == Form::real) {
    const bool is_exact = type == SQLITE_FLOAT ||
                          (type == SQLITE_INTEGER && std::abs(sqlite3_value_double(given)) < 1e15);
    return is_exact ? std::optional<Value>(sqlite3_value_double(given)) : std::nullopt;
  }
  // While it plans, SQLite shows 5.0 as an integer, so the cursor must take it for one too.
  const double real = type == SQLITE_FLOAT ? sqlite3_value_double(given) : 0.5;
  const bool is_whole = std::trunc(real) == real && std::abs(real) < two_to_the_63;
  if ((is_whole ? SQLITE_INTEGER : type) != natural_type(column)) return std::nullopt;
  if (natural_type(column) != SQLITE_INTEGER) return bytes_in(given);
  const std::int64_t number = sqlite3_value_int64(given);
  if (column.field().kind == Kind::boolean && (number == 0 || number == 1)) return number == 1;
  return number;
}

bool fit_to_field(const Column& column, Value& value) {
  try {
    std::string text;
    if (column.form() == Form::name) {
      value = parse_text(column.field(), std::get<std::string_view>(value.variant()), text);
    } else if (natural_type(column) == SQLITE_INTEGER) {
      append_text(text, column.field(), value);
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

void refuse_misleading_comparison(const Column& column, sqlite3_value* given) {
  const auto refuse = [&column](std::string_view advice) {
    throw Error(ErrorCode::invalid_argument, fmt::format(R"("{}" {})", column.name(), advice));
  };
  const int type = sqlite3_value_type(given);
  const std::string_view text = type == SQLITE_TEXT ? bytes_in(given) : "";
  const bool is_whole =
      !text.empty() && text.find_first_not_of("0123456789", text[0] == '-' ? 1 : 0) == text.npos;
  if (const auto places = column.field().time_places;
      places && !text.empty() && !is_whole && column.form() != Form::json) {
    refuse(fmt::format(
        "is a number in SQL, so compare it with wakedb_time(TIME, '{}') and not with text",
        std::array{"s", "ms", "us", "ns"}.at(*places / 3U)));
  }
  if (column.form() != Form::unsigned_integer) return;
  if (type == SQLITE_FLOAT && sqlite3_value_double(given) >= two_to_the_63) {
    refuse(
        fmt::format("is compared with a number above {}, which SQLite would round; put its digits "
                    "in single quotes",
                    INT64_MAX));
  }
  if (is_whole && !as_field_value(column, given)) {
    refuse(
        fmt::format("is compared with digits in quotes, which are only for numbers above {}; leave "
                    "the quotes out",
                    INT64_MAX));
  }
}

void take_tests(PlanRequest& request, std::span<const Column> columns) {
  sqlite3_index_info& info = request.info();
  for (int number = 0; number < info.nConstraint; ++number) {
    const Condition condition = request.condition(number);
    if (condition.column < 1) continue;
    const Column& column = columns[static_cast<std::size_t>(condition.column) - 1];
    sqlite3_value* constant = request.constant(number);
    // Here even a condition within an OR is seen, which no cursor is given.
    if (constant != nullptr && !condition.is_pattern())
      refuse_misleading_comparison(column, constant);
    // For an IN, SQLite would scan once for each value.
    if (!can_test(column) || !request.is_comparison(number, column.collation()) ||
        condition.is_in) {
      continue;
    }
    request.take(number);
    const bool is_decided = column.form() != Form::real && column.form() != Form::name &&
                            request.has_constant(number, natural_type(column));
    info.aConstraintUsage[number].omit = is_decided ? 1 : 0;
  }
}

void InGuard::check(const Plan& plan, std::span<sqlite3_value*> values) {
  for (std::size_t at = 0; at < values.size(); ++at) {
    const Condition condition = plan.conditions[at];
    if (condition.column < 1 || !condition.is_equality() || condition.is_constant) continue;
    const Column& column = columns_[static_cast<std::size_t>(condition.column) - 1];
    const int type = sqlite3_value_type(values[at]);
    const bool is_number = type == SQLITE_INTEGER || type == SQLITE_FLOAT;
    if (natural_type(column) != SQLITE_TEXT || !is_number) continue;
    if (!condition.is_in) {
      if (is_known_to_join_ || sqlite3_value_frombind(values[at]) != 0) continue;
      is_known_to_join_ = !runs_in_subquery(connection_);
      if (is_known_to_join_) continue;
    }
    throw Error(ErrorCode::invalid_argument,
                fmt::format(R"("{}" is text, and is compared with numbers in a query with IN; )"
                            "CAST one side to the type of the other",
                            column.name()));
  }
}

RowTests::RowTests(std::span<const Column> columns, const Plan& plan,
                   std::span<sqlite3_value*> values) {
  for (std::size_t at = 0; at < values.size(); ++at) {
    const Condition condition = plan.conditions[at];
    if (condition.column < 1) continue;
    const Column& column = columns[static_cast<std::size_t>(condition.column) - 1];
    std::optional<Value> value = as_field_value(column, values[at]);
    if (!value || (column.form() == Form::name &&
                   !(condition.is_equality() && fit_to_field(column, *value)))) {
      continue;
    }
    // SQLite's own copy of the text may not outlast this call.
    if (const auto* text = std::get_if<std::string_view>(&value->variant()))
      value = std::string(*text);
    tests_.push_back({&column, condition, std::move(*value)});
  }
}

bool RowTests::may_match(const Row& row) const {
  return std::ranges::none_of(tests_, [&row](const Test& test) {
    const Value stored = read_field(row, test.column->path());
    return stored.absent() ||
           fails(test.condition, compare(test.column->field(), stored, test.value));
  });
}

}  // namespace wakedb::sql
