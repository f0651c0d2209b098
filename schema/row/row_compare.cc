#include "row/row_compare.h"

#include <wakedb/detail/evolution.h>
#include <wakedb/error.h>
#include <wakedb/row.h>

#include <algorithm>

#include "row/row_layout.h"

namespace wakedb {
namespace detail {
namespace {

std::strong_ordering compare_values(const FieldDef& field, const char* left, const char* right) {
  if (is_scalar(field.kind)) return load_bits(field.kind, left) <=> load_bits(field.kind, right);
  if (is_text(field.kind)) return load_text(left) <=> load_text(right);
  return compare_objects(*field.object, left, right);
}

// Either slot may be null.
std::strong_ordering compare_fields(const FieldDef& field, const char* left, const char* right) {
  if (has_default(field)) return bits_or_default(field, left) <=> bits_or_default(field, right);
  if (field.required && is_blank(field, left)) left = nullptr;
  if (field.required && is_blank(field, right)) right = nullptr;
  if (left == nullptr || right == nullptr) return (left != nullptr) <=> (right != nullptr);
  if (!field.vector) return compare_values(field, left, right);
  const VectorView lefts(field, left);
  const VectorView rights(field, right);
  std::strong_ordering order = lefts.size() <=> rights.size();
  for (std::size_t index = 0; std::is_eq(order) && index < lefts.size(); ++index) {
    order = compare_values(field, lefts.slot(index), rights.slot(index));
  }
  return order;
}

}  // namespace

bool is_blank(const FieldDef& field, const char* slot) {
  if (slot == nullptr) return true;
  if (field.vector) return VectorView(field, slot).size() == 0;
  if (is_text(field.kind)) return load_text(slot).empty();
  const ObjectView view(*field.object, slot);
  return std::ranges::all_of(field.object->fields, [&](const FieldDef& member) {
    const char* value = view.slot(member);
    if (has_default(member)) return bits_or_default(member, value) == member.default_bits;
    return member.required || field.object->is_struct ? is_blank(member, value) : value == nullptr;
  });
}

std::strong_ordering compare_objects(const ObjectDef& object, const char* left, const char* right) {
  const ObjectView lefts(object, left);
  const ObjectView rights(object, right);
  for (const FieldDef& field : object.fields) {
    const std::strong_ordering order = compare_fields(field, lefts.slot(field), rights.slot(field));
    if (std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

}  // namespace detail

namespace {

// The rows may come from two versions of a schema, and only the later can read both whole. If
// either could replace the other, they have the same fields. Commits compare within one schema.
const ObjectDef& later_object(const Row& first, const Row& second) {
  if (first.table->owner == second.table->owner) return *second.table->object;
  const Schema one = Schema::of(*first.table);
  const Schema other = Schema::of(*second.table);
  if (one.obstacles_to(other).empty()) return *second.table->object;
  if (other.obstacles_to(one).empty()) return *first.table->object;

  // A schema of the past carries later secrets, which are not required there.
  const Schema one_marked = detail::with_secrets_of(one, other);
  const Schema other_marked = detail::with_secrets_of(other, one);
  if (one_marked.obstacles_to(other_marked).empty()) return *second.table->object;
  if (other_marked.obstacles_to(one_marked).empty()) return *first.table->object;
  throw Error(ErrorCode::schema_mismatch,
              "these rows cannot be compared: neither one's schema is a version of the other's");
}

}  // namespace

bool equal(const Row& left, const Row& right) {
  return left.bytes == right.bytes ||
         std::is_eq(detail::compare_objects(later_object(left, right), left.bytes.data(),
                                            right.bytes.data()));
}

std::vector<const FieldDef*> changed_fields(const Row& before, const Row& after) {
  const detail::ObjectView befores(before);
  const detail::ObjectView afters(after);
  std::vector<const FieldDef*> changed;
  for (const FieldDef& field : later_object(before, after).fields) {
    if (std::is_neq(detail::compare_fields(field, befores.slot(field), afters.slot(field)))) {
      changed.push_back(&field);
    }
  }
  return changed;
}

}  // namespace wakedb
