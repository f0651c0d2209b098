#include "row/row_compare.h"

#include <wakedb/detail/evolution.h>
#include <wakedb/error.h>
#include <wakedb/row.h>

#include <algorithm>

#include "row/copied_values.h"
#include "row/scalar.h"

namespace wakedb {
namespace detail {
namespace {

std::strong_ordering compare_values(const FieldDef& field, const char* left, const char* right) {
  if (is_scalar(field.kind)) return load_bits(field.kind, left) <=> load_bits(field.kind, right);
  if (is_text(field.kind)) return load_text(left) <=> load_text(right);
  return compare_objects(*field.object, left, right);
}

// Either slot may be null.
std::strong_ordering compare_slots(const FieldDef& field, const char* left, const char* right) {
  if (has_default(field)) return bits_or_default(field, left) <=> bits_or_default(field, right);
  if (field.default_text) return text_or_default(field, left) <=> text_or_default(field, right);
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

std::strong_ordering compare_copies(const FieldDef& field, const ObjectView& left,
                                    const ObjectView& right) {
  const auto lefts = copied_values(left, field);
  const auto rights = copied_values(right, field);
  if (!lefts || !rights) return lefts.has_value() <=> rights.has_value();
  return std::lexicographical_compare_three_way(
      lefts->begin(), lefts->end(), rights->begin(), rights->end(),
      [&](const Value& one, const Value& other) {
        if (is_scalar(field.kind)) return scalar_bits(field, one) <=> scalar_bits(field, other);
        return std::get<std::string_view>(one.variant()) <=>
               std::get<std::string_view>(other.variant());
      });
}

// A member that the schema does not know counts as none.
std::strong_ordering compare_members(const FieldDef& choice, const ObjectView& left,
                                     const ObjectView& right) {
  const auto number_in = [&](const ObjectView& view) {
    const FieldDef* member = view.form_of(choice);
    return member != nullptr ? int{member->member_number} : 0;
  };
  return number_in(left) <=> number_in(right);
}

// For a struct or any of its members. The padding between those may hold anything.
bool is_zero(const FieldDef& field, const char* slot) {
  return !any_value(field, slot, [&](const char* one) {
    if (is_scalar(field.kind)) return load_bits(field.kind, one) != 0;
    return !std::ranges::all_of(field.object->fields, [&](const FieldDef& member) {
      return is_zero(member, one + member.offset);
    });
  });
}

}  // namespace

std::strong_ordering compare_fields(const FieldDef& field, const ObjectView& left,
                                    const ObjectView& right) {
  if (field.copied_to != nullptr) return std::strong_ordering::equal;
  if (field.copied_from != nullptr) return compare_copies(field, left, right);
  if (field.union_field != nullptr) return compare_members(*field.union_field, left, right);
  if (field.kind != Kind::choice) return compare_slots(field, left.slot(field), right.slot(field));
  const std::strong_ordering order = compare_members(field, left, right);
  if (std::is_neq(order) || left.form_of(field) == nullptr) return order;
  return compare_slots(*left.form_of(field), left.slot(field), right.slot(field));
}

bool is_blank(const FieldDef& field, const char* slot) {
  if (slot == nullptr) return true;
  if (field.kind == Kind::choice) return false;
  if (field.vector) return VectorView(field, slot).size() == 0;
  if (field.kind == Kind::structure) return is_zero(field, slot);
  if (is_text(field.kind)) return load_text(slot).empty();
  const ObjectView view(*field.object, slot);
  return std::ranges::all_of(field.object->fields, [&](const FieldDef& member) {
    const char* value = view.slot(member);
    if (has_default(member)) return bits_or_default(member, value) == member.default_bits;
    return member.required ? is_blank(member, value) : value == nullptr;
  });
}

std::strong_ordering compare_objects(const ObjectDef& object, const char* left, const char* right) {
  const ObjectView lefts(object, left);
  const ObjectView rights(object, right);
  for (const FieldDef& field : object.fields) {
    const std::strong_ordering order = compare_fields(field, lefts, rights);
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
  detail::TableFit fit = detail::fit_of(*second.table, *first.table);
  if (!fit.obstacles.empty()) {
    // A schema of the past carries later secrets, which are not required there.
    const Schema one = Schema::of(*first.table);
    const Schema other = Schema::of(*second.table);
    fit = detail::fit_of(detail::with_secrets_of(other, one).tables()[second.table->ordinal],
                         detail::with_secrets_of(one, other).tables()[first.table->ordinal]);
  }
  if (fit.obstacles.empty()) return *(fit.is_older ? first : second).table->object;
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
    if (std::is_neq(detail::compare_fields(field, befores, afters))) {
      changed.push_back(&field);
    }
  }
  return changed;
}

}  // namespace wakedb
