#include "sql/row_table.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>

#include <algorithm>
#include <charconv>

#include "sql/comparison.h"
#include "sql/row_plan.h"

namespace wakedb::sql {
namespace {

constexpr const char* as_of_name = "wakedb_as_of";

std::vector<Column> columns_of(const TableDef& table, Hide hide) {
  SqlNames names;
  names.claim(as_of_name);
  std::vector<Column> columns;
  for (const FieldDef& field : table.object->fields) {
    if (field.copied_to == nullptr) columns.emplace_back(field, names.claim(field.name), hide);
  }
  return columns;
}

class RowTable final : public VirtualTable {
 public:
  RowTable(std::shared_ptr<Session> owner, const TableDef& stored)
      : session(std::move(owner)),
        table(stored),
        columns(columns_of(table, session->hide())),
        planner(table, columns, session->hide()) {}

  std::string declaration() const override {
    std::string text = fmt::format("{} HIDDEN", as_of_name);
    for (const Column& column : columns) text += ", " + column.declaration();
    std::vector<std::string> key;
    for (const FieldPath& part : table.primary_key) {
      const auto is_it = [&](const Column& column) { return &column.field() == &part.leaf(); };
      key.push_back('"' + std::ranges::find_if(columns, is_it)->name() + '"');
    }
    return fmt::format("{}, PRIMARY KEY ({})", text, fmt::join(key, ", "));
  }

  bool make_plan(PlanRequest& request) const override {
    const std::vector<int> points = request.conditions_on(as_of_column, nullptr);
    if (!points.empty() && request.condition(points[0]).is_equality() &&
        !request.condition(points[0]).is_in) {
      request.take(points[0]);
      request.info().aConstraintUsage[points[0]].omit = 1;
    } else if ((request.info().colUsed & 1U << as_of_column) != 0) {
      // The argument comes from another table, which SQLite must then read first. Several
      // at once cannot be read, since their rows would share keys.
      return false;
    }
    planner.choose(request);
    return true;
  }

  std::unique_ptr<Cursor> open() const override;

  const std::shared_ptr<Session> session;
  const TableDef& table;
  const std::vector<Column> columns;
  const RowPlanner planner;
};

class RowCursor final : public Cursor {
 public:
  explicit RowCursor(const RowTable& owner) : owner_(owner), view_(owner.session->view()) {}

  bool start(const Plan& plan, std::span<sqlite3_value*> values) override {
    scan_.reset();
    snapshot_ = view_->now();
    if (!values.empty() && plan.conditions[0].column == as_of_column) {
      snapshot_ = snapshot_for(values[0]);
      // A table that did not exist yet was empty.
      if (detail::version_in(snapshot_->schema(), owner_.table) == nullptr) return false;
    }
    in_guard_.check(plan, values);
    scan_ = owner_.planner.scan(*snapshot_, plan, values);
    if (!scan_) return false;
    tests_ = RowTests(owner_.columns, plan, values);
    rows_ = scan_->begin();
    return find_match();
  }

  bool advance() override {
    ++rows_;
    return find_match();
  }

  void give(int column, sqlite3_context* result) override {
    if (column == as_of_column) {
      return sqlite3_result_int64(result, static_cast<sqlite3_int64>(snapshot_->revision()));
    }
    // The present schema can read any row of the past.
    owner_.columns[static_cast<std::size_t>(column) - 1].give({&owner_.table, rows_->bytes}, result,
                                                              scratch_);
  }

 private:
  bool find_match() {
    constexpr std::size_t rows_between_looks = 65536;
    for (std::size_t passed = 1; rows_ != std::default_sentinel; ++rows_, ++passed) {
      if (tests_.may_match(*rows_)) return true;
      if (passed % rows_between_looks == 0) check_interruption(owner_.session->connection());
    }
    return false;
  }

  std::shared_ptr<const Snapshot> snapshot_for(sqlite3_value* point) const {
    if (sqlite3_value_type(point) == SQLITE_NULL) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{}() takes a revision or a time, and not NULL", owner_.table.name));
    }
    const std::string_view text = bytes_in(point);
    if (text == "now") return view_->now();
    Revision revision = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), revision);
    if (failure == std::errc() && end == text.data() + text.size()) return view_->as_of(revision);
    return view_->as_of(view_->required_time_in(text));
  }

  const RowTable& owner_;
  const std::shared_ptr<View> view_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::optional<Scan> scan_;
  Scan::iterator rows_;
  InGuard in_guard_{owner_.session->connection(), owner_.columns};
  RowTests tests_;
  std::string scratch_;
};

std::unique_ptr<Cursor> RowTable::open() const { return std::make_unique<RowCursor>(*this); }

}  // namespace

std::unique_ptr<VirtualTable> row_table(std::shared_ptr<Session> session, const TableDef& table) {
  return std::make_unique<RowTable>(std::move(session), table);
}

}  // namespace wakedb::sql
