#include <wakedb/limits.h>
#include <wakedb/row.h>

#include <set>

#include "row/row_builder.h"
#include "row/row_compare.h"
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
    const FieldDef* form = view.form_of(field);
    if (form == nullptr || form->object == nullptr || !may_hold_hidden(*form->object, hide))
      continue;
    const auto is_in = [&](const char* table) { return holds_hidden(*form->object, table, hide); };
    if (any_value(*form, slot, is_in)) return true;
  }
  return false;
}

// `written` may be null.
bool loses_hidden_element(const FieldDef& field, const char* written, const char* stored) {
  const auto before = [&field](const char* left, const char* right) {
    return std::is_lt(compare_objects(*field.object, left, right));
  };
  std::multiset<const char*, decltype(before)> unused(before);
  if (written != nullptr) {
    const VectorView elements(field, written);
    for (std::size_t index = 0; index < elements.size(); ++index)
      unused.insert(elements.slot(index));
  }
  const VectorView old_elements(field, stored);
  for (std::size_t index = 0; index < old_elements.size(); ++index) {
    const char* element = old_elements.slot(index);
    if (!holds_hidden(*field.object, element, Hide::for_events)) continue;
    const auto match = unused.find(element);
    if (match == unused.end()) return true;
    unused.erase(match);
  }
  return false;
}

// `written` may be null.
bool loses_hidden(const ObjectDef& object, const char* written, const char* stored) {
  if (written == nullptr) return holds_hidden(object, stored, Hide::for_events);
  const ObjectView written_view(object, written);
  const ObjectView stored_view(object, stored);
  for (const FieldDef& field : object.fields) {
    const char* old_slot = stored_view.slot(stored_view.holder_of(field));
    if (old_slot == nullptr || field.copied_to != nullptr) continue;
    const FieldDef* form = stored_view.form_of(field);
    const char* slot = written_view.slot(written_view.holder_of(field));
    if (slot == nullptr && is_hidden(field, Hide::for_events)) return true;
    if (form->object == nullptr || !may_hold_hidden(*form->object, Hide::for_events)) continue;
    if (written_view.form_of(field) != form) slot = nullptr;
    if (field.vector ? loses_hidden_element(field, slot, old_slot)
                     : loses_hidden(*form->object, slot, old_slot)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool detail::erases_hidden_fields(const Row& written, const Row& stored) {
  return loses_hidden(*stored.table->object, written.bytes.data(), stored.bytes.data());
}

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
