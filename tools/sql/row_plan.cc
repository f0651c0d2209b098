#include "sql/row_plan.h"

#include <algorithm>
#include <cmath>

#include "sql/comparison.h"

namespace wakedb::sql {
namespace {

using Form = Column::Form;

// Rows are not counted anywhere, so SQLite is told of a large table. Only the proportions matter.
constexpr double assumed_rows = 1e6;

bool reaches_a_secret(const IndexDef& index) {
  return std::ranges::any_of(index.fields, [](const FieldPath& path) {
    return std::ranges::any_of(path.steps, &FieldDef::secret);
  });
}

bool may_be_absent(const FieldDef& field) { return field.optional || field.kind >= Kind::string; }

/// The store orders an enum by its number, and SQL by its name.
bool sorts_alike(const Column& column) { return column.form() != Form::name; }

/// The least value above this one, if it can be said.
std::optional<Value> successor_of(const Value& value) {
  const Value::Variant& variant = value.variant();
  if (const auto* text = std::get_if<std::string_view>(&variant)) return std::string(*text) + '\0';
  if (const auto* whole = std::get_if<std::int64_t>(&variant); whole && *whole < INT64_MAX) {
    return *whole + 1;
  }
  const auto* large = std::get_if<std::uint64_t>(&variant);
  return large != nullptr && *large < UINT64_MAX ? std::optional<Value>(*large + 1) : std::nullopt;
}

Scan bounded(Scan scan, const Column& column, Condition condition, sqlite3_value* given) {
  if (!sorts_alike(column)) return scan;
  std::optional<Value> bound = as_field_value(column, given);
  if (bound && condition.op == SQLITE_INDEX_CONSTRAINT_LE) bound = successor_of(*bound);
  if (!bound || !fit_to_field(column, *bound)) return scan;
  return condition.is_lower_bound() ? std::move(scan).from(*bound) : std::move(scan).to(*bound);
}

}  // namespace

struct RowPlanner::Candidate {
  const Order* order;
  std::vector<int> conditions = {};
  double rows = assumed_rows;
  bool is_ordered = false;
  double cost = 0;
};

RowPlanner::RowPlanner(const TableDef& table, std::span<const Column> columns, Hide hide)
    : table_(table), columns_(columns) {
  add_order({}, table.primary_key, true);
  for (const IndexDef& index : table.indexes) {
    // A row whose vector is empty has no entry, and the order of the rows would give a secret away.
    if (table.dropped || index.vector_field || (hide != Hide::nothing && reaches_a_secret(index))) {
      continue;
    }
    add_order(index.ordinal, index.fields, index.unique);
  }
}

void RowPlanner::add_order(std::optional<std::size_t> index, const std::vector<FieldPath>& fields,
                           bool unique) {
  Order order{index, {}};
  for (const FieldPath& path : fields) {
    const auto found =
        std::ranges::find(columns_, &path.leaf(), [](const Column& one) { return &one.field(); });
    if (path.steps.size() > 1 || found == columns_.end() || found->form() == Form::real ||
        found->form() == Form::json || found->field().deprecated) {
      break;
    }
    order.columns.push_back(static_cast<int>(found - columns_.begin()) + 1);
  }
  order.is_unique = unique && order.columns.size() == fields.size();
  orders_.push_back(std::move(order));
}

const RowPlanner::Order& RowPlanner::order_of(const Plan& plan) const {
  return *std::ranges::find(orders_, plan.index, &Order::index);
}

RowPlanner::Candidate RowPlanner::weigh(const Order& order, const PlanRequest& request) const {
  Candidate candidate{&order};
  std::size_t fixed = 0;
  // A value that is not in the query may turn out to be one by which the scan cannot be narrowed.
  std::size_t constant_parts = 0;
  for (; fixed < order.columns.size(); ++fixed) {
    const Column& part = column(order.columns[fixed]);
    const std::vector<int> all = request.conditions_on(order.columns[fixed], part.collation());
    const auto equality = std::ranges::find_if(
        all, [&](int number) { return request.condition(number).is_equality(); });
    if (equality == all.end()) {
      if (sorts_alike(part))
        candidate.conditions.insert(candidate.conditions.end(), all.begin(), all.end());
      candidate.rows /= sorts_alike(part) ? std::pow(4, std::min<std::size_t>(all.size(), 2)) : 1;
      break;
    }
    candidate.conditions.push_back(*equality);
    candidate.rows = std::max(candidate.rows / 1000, 10.0);
    if (constant_parts == fixed && request.has_constant(*equality, natural_type(part)))
      ++constant_parts;
  }
  if (order.is_unique && fixed == order.columns.size()) candidate.rows = 1;
  candidate.is_ordered = gives_wanted_order(order, constant_parts, request.info());
  // An index looks each row up apart.
  candidate.cost = candidate.rows * (order.index ? 3 : 1);
  return candidate;
}

bool RowPlanner::gives_wanted_order(const Order& order, std::size_t constant_parts,
                                    const sqlite3_index_info& info) const {
  const std::span terms(info.aOrderBy, static_cast<std::size_t>(info.nOrderBy));
  if (terms.empty()) return false;
  const auto first = std::ranges::find(order.columns, terms[0].iColumn);
  const std::span parts(first, order.columns.end());
  if (order.columns.size() - parts.size() > constant_parts || parts.size() < terms.size())
    return false;
  return std::ranges::equal(terms, parts.first(terms.size()), [&](const auto& term, int part) {
    return part == term.iColumn && term.desc == terms[0].desc && sorts_alike(column(part));
  });
}

void RowPlanner::choose(PlanRequest& request) const {
  sqlite3_index_info& info = request.info();
  const auto with_sorting = [&info](const Candidate& one) {
    return one.cost + (one.is_ordered || info.nOrderBy == 0 ? 0 : 4 * one.rows);
  };
  std::optional<Candidate> best;
  for (const Order& order : orders_) {
    Candidate next = weigh(order, request);
    // An index leaves out the rows whose first field is absent, as any condition on that field
    // does.
    if (order.index && next.conditions.empty() &&
        (order.columns.empty() || may_be_absent(column(order.columns[0]).field()))) {
      continue;
    }
    if (!best || with_sorting(next) < with_sorting(*best)) best = std::move(next);
  }
  for (const int number : best->conditions) request.take(number);
  take_tests(request, columns_);
  request.plan.index = best->order->index;
  request.plan.reverse = best->is_ordered && info.aOrderBy[0].desc != 0;
  info.orderByConsumed = best->is_ordered ? 1 : 0;
  info.estimatedRows = static_cast<sqlite3_int64>(best->rows) + 1;
  info.estimatedCost = best->cost;
}

std::optional<Scan> RowPlanner::scan(const Snapshot& snapshot, const Plan& plan,
                                     std::span<sqlite3_value*> values) const {
  const std::vector<Condition>& conditions = plan.conditions;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (conditions[at].column == as_of_column) continue;
    if (sqlite3_value_type(values[at]) == SQLITE_NULL) return std::nullopt;
    refuse_misleading_comparison(column(conditions[at].column), values[at]);
  }

  Scan scan = plan.index ? snapshot.scan(table_.indexes[*plan.index]) : snapshot.scan(table_);
  if (plan.reverse) scan = std::move(scan).reverse();
  for (const int number : order_of(plan).columns) {
    const Column& part = column(number);
    const auto equality = std::ranges::find_if(conditions, [number](const Condition& one) {
      return one.column == number && one.is_equality();
    });
    if (equality == conditions.end()) {
      for (std::size_t at = 0; at < values.size(); ++at) {
        const Condition one = conditions[at];
        if (one.column != number || !(one.is_lower_bound() || one.is_upper_bound())) continue;
        scan = bounded(std::move(scan), part, one, values[at]);
      }
      break;
    }
    std::optional<Value> value =
        as_field_value(part, values[static_cast<std::size_t>(equality - conditions.begin())]);
    if (!value) break;
    if (!fit_to_field(part, *value)) return std::nullopt;
    scan = std::move(scan).eq(*value);
  }
  return scan;
}

}  // namespace wakedb::sql
