#include "history/field_filter.h"

#include <wakedb/detail/field_paths.h>
#include <wakedb/json.h>

#include <algorithm>

namespace wakedb::detail {

FieldFilter::FieldFilter(const std::vector<std::string>& names,
                         std::span<const TableDef* const> tables) {
  for (const std::string& name : names) {
    const std::size_t before = wanted_.size();
    for (const TableDef* table : tables) {
      for (FieldPath& path : paths_named(*table->object, name)) {
        // Before a field was replaced, its value was in the one that it is copied from.
        for (const FieldDef* leaf = &path.leaf(); leaf != nullptr; leaf = leaf->copied_from) {
          path.steps.back() = leaf;
          wanted_.push_back({table, path});
        }
      }
    }
    if (wanted_.size() == before) refuse_unknown_field(name, tables);
  }
}

bool FieldFilter::admits(const Change& change) const {
  if (wanted_.empty()) return true;
  std::optional<std::vector<FieldPath>> changed;
  return std::ranges::any_of(wanted_, [&](const Wanted& wanted) {
    if (!wanted.table->is_version_of(change.table())) return false;
    if (change.op() == Change::Op::update) {
      if (!changed) changed = changed_paths(*change.before(), *change.after());
      return overlaps_any(wanted.path, *changed);
    }
    const std::vector<FieldDef>& fields = change.table().object->fields;
    const std::size_t id = wanted.path.steps.front()->id;
    return id < fields.size() && has_value(change.row(), fields[id]);
  });
}

}  // namespace wakedb::detail
