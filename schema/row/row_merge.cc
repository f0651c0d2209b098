#include <wakedb/row.h>

#include <algorithm>
#include <set>

#include "row/row_builder.h"
#include "row/row_compare.h"
#include "row/row_layout.h"

namespace wakedb {
namespace {

using namespace detail;

// A field's or a table's definition, and a slot that was written under it.
template <typename Definition>
struct Side {
  const Definition& definition;
  const char* slot;
};

// `known` is the writer's version of `stored`'s table.
bool holds_unknown_member(const ObjectDef& known, Side<ObjectDef> stored) {
  const ObjectView view(stored.definition, stored.slot);
  return std::ranges::any_of(known.fields, [&](const FieldDef& field) {
    const char* slot = view.slot(field);
    if (slot == nullptr || field.kind < Kind::table) return false;
    const FieldDef* form = view.form_of(field);
    const FieldDef& stored_form = *view.form_of(stored.definition.fields[field.id]);
    return form == nullptr || any_value(field, slot, [&](const char* table) {
             return holds_unknown_member(*form->object, {*stored_form.object, table});
           });
  });
}

// Elements have no identity, so one that has not changed is taken for the same.
void merge_vectors(RowBuilder& builder, Side<FieldDef> written, Side<FieldDef> stored) {
  const ObjectDef& known = *written.definition.object;
  const auto before = [&known](const char* left, const char* right) {
    return std::is_lt(compare_objects(known, left, right));
  };
  std::multiset<const char*, decltype(before)> unused(before);
  const VectorView old_elements(stored.definition, stored.slot);
  for (std::size_t index = 0; index < old_elements.size(); ++index) {
    unused.insert(old_elements.slot(index));
  }

  const VectorView elements(written.definition, written.slot);
  const RowBuilder::Mark start = builder.mark();
  bool has_new_element = false;
  for (std::size_t index = 0; index < elements.size(); ++index) {
    const char* element = elements.slot(index);
    const auto match = unused.lower_bound(element);
    if (match == unused.end() || before(element, *match)) {
      builder.copy_object(known, element, Hide::nothing);
      has_new_element = true;
    } else {
      builder.copy_object(*stored.definition.object, *match, Hide::nothing);
      unused.erase(match);
    }
  }
  const auto would_be_lost = [&](const char* element) {
    return holds_unknown_member(known, {*stored.definition.object, element});
  };
  // The new element may be that one with a change.
  if (has_new_element && std::ranges::any_of(unused, would_be_lost)) {
    throw Error(ErrorCode::schema_mismatch,
                "this write would erase a union's member that the program does not know, in an "
                "element of \"" +
                    written.definition.name + "\": build it with the database's schema");
  }
  builder.end_vector(stored.definition, start);
}

// Whether the stored table holds a member of this union, or of that whose type it is, which the
// writer could neither see nor mean to remove.
bool keeps_unknown_member(const FieldDef& known, const ObjectView& written,
                          const ObjectView& stored) {
  const FieldDef& choice = known.union_field != nullptr ? *known.union_field : known;
  return written.form_of(choice) == nullptr && stored.form_of(choice) == nullptr;
}

void merge_tables(RowBuilder& builder, Side<ObjectDef> written, Side<ObjectDef> stored) {
  const ObjectView written_view(written.definition, written.slot);
  const ObjectView stored_view(stored.definition, stored.slot);
  const std::vector<FieldDef>& known_fields = written.definition.fields;
  const RowBuilder::Mark start = builder.mark();
  for (const FieldDef& field : stored.definition.fields) {
    if (field.id >= known_fields.size() ||
        keeps_unknown_member(known_fields[field.id], written_view, stored_view)) {
      builder.copy_field(stored_view, field, Hide::nothing);
      continue;
    }
    const FieldDef& known = known_fields[field.id];
    const char* slot = written_view.slot(known);
    const char* old_slot = stored_view.slot(field);
    if (known.required && old_slot == nullptr && is_blank(known, slot)) continue;
    const FieldDef* form = written_view.form_of(known);
    const FieldDef* old_form = stored_view.form_of(field);
    if (slot == nullptr || old_slot == nullptr || form->kind != Kind::table ||
        form->member_number != old_form->member_number) {
      builder.copy_field(written_view, known, Hide::nothing);
      continue;
    }
    if (field.vector) {
      merge_vectors(builder, {known, slot}, {field, old_slot});
    } else {
      merge_tables(builder, {*form->object, slot}, {*old_form->object, old_slot});
    }
    builder.set_field(field);
  }
  builder.end_table(start);
}

}  // namespace

RowBuffer detail::keep_unknown_fields(const Row& written, const Row& stored) {
  RowBuilder builder(*stored.table);
  merge_tables(builder, {*written.table->object, written.bytes.data()},
               {*stored.table->object, stored.bytes.data()});
  return builder.finish();
}

}  // namespace wakedb
