#include "row/refusal.h"

#include <fmt/format.h>
#include <wakedb/limits.h>

namespace wakedb::detail {
namespace {

std::string path_to(const Place& place) {
  if (place.field == nullptr) return {};
  std::string path = place.parent != nullptr ? path_to(*place.parent) : std::string();
  if (!path.empty()) path += '.';
  path += place.field->name;
  if (place.element) path += fmt::format("[{}]", *place.element);
  return path;
}

Error error_at(const TableDef& table, std::string_view path, std::string_view problem,
               ErrorCode code) {
  if (path.empty()) return {code, fmt::format("table \"{}\": {}", table.name, problem)};
  return {code, fmt::format("table \"{}\", field \"{}\": {}", table.name, path, problem)};
}

}  // namespace

bool Place::secret() const {
  return (field != nullptr && field->secret) || (parent != nullptr && parent->secret());
}

void refuse(const TableDef& table, const Place& place, std::string_view problem, ErrorCode code) {
  throw error_at(table, path_to(place), problem, code);
}

void refuse(const TableDef& table, const FieldPath& path, std::string_view problem,
            ErrorCode code) {
  throw error_at(table, path.name, problem, code);
}

void refuse_size(const TableDef& table, const Place& place, std::string_view what,
                 std::size_t limit_bytes) {
  refuse(table, place, fmt::format("{} is over the limit of {} bytes", what, limit_bytes),
         ErrorCode::limit_exceeded);
}

void refuse_depth(const TableDef& table, const Place& place) {
  refuse(table, place, fmt::format("nesting is over the limit of {} deep", limits::nesting_depth),
         ErrorCode::limit_exceeded);
}

void refuse_missing_key(const TableDef& table, const FieldPath& path) {
  refuse(table, path, "missing key: every field of the primary key needs a value");
}

void refuse_missing_required(const TableDef& table, const Place& place) {
  refuse(table, place, "a required field is missing");
}

void refuse_key_parts(const TableDef& table, std::size_t given) {
  const std::size_t parts = table.primary_key.size();
  if (given < parts) refuse_missing_key(table, table.primary_key[given]);
  refuse(table, Place{},
         fmt::format("too many key parts: the primary key has {}, not {}", parts, given));
}

}  // namespace wakedb::detail
