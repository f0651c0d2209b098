#include <fmt/format.h>
#include <wakedb/scan.h>

#include "txn/row_cursors.h"

namespace wakedb {
namespace {

std::string encode_bound(const detail::ScanPlan& plan, const Value& value) {
  if (value.absent()) throw Error(ErrorCode::invalid_argument, "a scan's bound may not be absent");
  std::string encoded;
  detail::encode_key_part(plan.shape, plan.fixed_parts, value, encoded);
  return encoded;
}

}  // namespace

Scan::Scan(std::shared_ptr<detail::Source> source, detail::KeyShape shape,
           const TableDef* older_table)
    : source_(std::move(source)) {
  plan_.shape = shape;
  plan_.older_table = older_table;
}

Scan::Scan(Scan&&) noexcept = default;
Scan& Scan::operator=(Scan&&) noexcept = default;
Scan::~Scan() = default;

Scan Scan::eq(const Value& value) && {
  if (plan_.from || plan_.to || plan_.prefix) {
    throw Error(ErrorCode::invalid_argument, "a scan's fixed fields must come before its bounds");
  }
  detail::encode_key_part(plan_.shape, plan_.fixed_parts, value, plan_.fixed);
  ++plan_.fixed_parts;
  return std::move(*this);
}

Scan Scan::from(const Value& value) && {
  plan_.from = encode_bound(plan_, value);
  return std::move(*this);
}

Scan Scan::to(const Value& value) && {
  plan_.to = encode_bound(plan_, value);
  return std::move(*this);
}

Scan Scan::prefix(std::string_view start) && {
  detail::encode_key_prefix(plan_.shape, plan_.fixed_parts, start, plan_.prefix.emplace());
  return std::move(*this);
}

Scan Scan::reverse() && {
  plan_.reverse = true;
  return std::move(*this);
}

Scan Scan::limit(std::size_t rows) && {
  plan_.limit = rows;
  return std::move(*this);
}

Scan Scan::after(std::string_view bookmark) && {
  plan_.bookmark = bookmark;
  return std::move(*this);
}

std::string Scan::bookmark() const {
  if (done_) throw Error(ErrorCode::misuse, "a scan has a bookmark only while a loop is at a row");
  return detail::ScanOrder(plan_).place_of(row_);
}

Scan::iterator Scan::begin() {
  source_->fork_guard().check();
  cursor_ = source_->open(plan_);
  remaining_ = plan_.limit;
  advance();
  return iterator(this);
}

std::size_t Scan::count() {
  std::size_t rows = 0;
  for (iterator at = begin(); at != end(); ++at) ++rows;
  return rows;
}

void Scan::advance() {
  source_->fork_guard().check();
  done_ = remaining_ == 0 || !cursor_->next(row_);
  remaining_ = done_ ? 0 : remaining_ - 1;
  if (plan_.older_table != nullptr && !done_) detail::refuse_unknown_copy(row_, *plan_.older_table);
}

}  // namespace wakedb
