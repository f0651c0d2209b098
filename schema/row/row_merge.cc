#include <wakedb/row.h>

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
  for (std::size_t index = 0; index < elements.size(); ++index) {
    const char* element = elements.slot(index);
    const auto match = unused.lower_bound(element);
    if (match == unused.end() || before(element, *match)) {
      builder.copy_object(known, element, Hide::nothing);
    } else {
      builder.copy_object(*stored.definition.object, *match, Hide::nothing);
      unused.erase(match);
    }
  }
  builder.end_vector(stored.definition, start);
}

void merge_tables(RowBuilder& builder, Side<ObjectDef> written, Side<ObjectDef> stored) {
  const ObjectView written_view(written.definition, written.slot);
  const ObjectView stored_view(stored.definition, stored.slot);
  const RowBuilder::Mark start = builder.mark();
  for (const FieldDef& field : stored.definition.fields) {
    const char* old_slot = stored_view.slot(field);
    if (field.id >= written.definition.fields.size()) {
      builder.copy_field(field, old_slot, Hide::nothing);
      continue;
    }
    const FieldDef& known = written.definition.fields[field.id];
    const char* slot = written_view.slot(known);
    if (known.required && old_slot == nullptr && is_blank(known, slot)) continue;
    if (field.kind != Kind::table || slot == nullptr || old_slot == nullptr) {
      builder.copy_field(known, slot, Hide::nothing);
      continue;
    }
    if (field.vector) {
      merge_vectors(builder, {known, slot}, {field, old_slot});
    } else {
      merge_tables(builder, {*known.object, slot}, {*field.object, old_slot});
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
