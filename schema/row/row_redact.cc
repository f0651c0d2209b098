#include <wakedb/limits.h>
#include <wakedb/row.h>

#include "row/row_builder.h"
#include "row/row_layout.h"

namespace wakedb {
namespace {

using namespace detail;

bool may_hold_hidden(const ObjectDef& object, Hide hide) {
  return (object.holds_secret && hide != Hide::nothing) ||
         (object.holds_event_omit && hide == Hide::for_events);
}

bool holds_hidden(const ObjectDef& object, const char* object_slot, Hide hide) {
  const ObjectView view(object, object_slot);
  for (const FieldDef& field : object.fields) {
    const char* slot = view.slot(field);
    if (slot == nullptr) continue;
    if (is_hidden(field, hide)) return true;
    if (field.object == nullptr || !may_hold_hidden(*field.object, hide)) continue;
    if (!field.vector) {
      if (holds_hidden(*field.object, slot, hide)) return true;
      continue;
    }
    const VectorView elements(field, slot);
    for (std::size_t index = 0; index < elements.size(); ++index) {
      if (holds_hidden(*field.object, elements.slot(index), hide)) return true;
    }
  }
  return false;
}

}  // namespace

bool needs_redaction(const Row& row, Hide hide) {
  const ObjectDef& object = *row.table->object;
  return may_hold_hidden(object, hide) && holds_hidden(object, row.bytes.data(), hide);
}

RowBuffer redact(const Row& row, Hide hide) {
  // The copy is never stored, and may be larger than a row that shared some of its parts.
  RowBuilder builder(*row.table, limits::transaction_bytes);
  builder.copy_object(*row.table->object, row.bytes.data(), hide);
  return builder.finish();
}

}  // namespace wakedb
