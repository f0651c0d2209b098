#include "revert/row_trail.h"

#include <wakedb/detail/field_paths.h>

#include <algorithm>
#include <ranges>

namespace wakedb::detail {
namespace {

/// The paths at which two versions of a row differ. If only one is there, that is the whole row.
std::vector<FieldPath> differences_of(const std::optional<RowBuffer>& left,
                                      const std::optional<RowBuffer>& right) {
  if (left && right) return changed_paths(left->row(), right->row());
  return std::vector<FieldPath>(left.has_value() == right.has_value() ? 0 : 1);
}

bool has_path(const std::vector<FieldPath>& paths, const FieldPath& path) {
  return std::ranges::count(paths, path.steps, &FieldPath::steps) > 0;
}

}  // namespace

std::vector<FieldPath> RowTrail::paths_of(const Change& change) const {
  if (change.op() != Change::Op::update) return {FieldPath()};
  return changed_paths({table_, change.before()->bytes}, {table_, change.after()->bytes});
}

std::optional<RowBuffer> RowTrail::hold(const std::optional<Row>& image) {
  if (!image) return std::nullopt;
  held_bytes_ += image->bytes.size();
  return RowBuffer(*table_, image->bytes);
}

void RowTrail::add_chosen(const Change& change, Revision revision) {
  std::vector<FieldPath> paths = paths_of(change);
  // A million heartbeats take no more room than one.
  const auto is_in_last_step = [this](const FieldPath& path) {
    return has_path(steps_.back().paths, path);
  };
  if (last_step_may_grow_ && change.op() == Change::Op::update &&
      std::ranges::all_of(paths, is_in_last_step)) {
    Step& step = steps_.back();
    held_bytes_ -= step.after->row().bytes.size();
    step.after = hold(change.after());
    step.revisions.push_back(revision);
    return;
  }
  for (const FieldPath& path : paths) {
    if (!has_path(chosen_paths_, path)) chosen_paths_.push_back(path);
  }
  steps_.push_back({{revision}, hold(change.before()), hold(change.after()), std::move(paths)});
  last_step_may_grow_ = change.op() == Change::Op::update;
}

// A revert and what it took back cancel out, so that mistakes can be undone one after another.
void RowTrail::add_other(const Change& change, const Transaction& transaction) {
  const std::vector<Revision> reverts = transaction.reverts();
  for (FieldPath& path : paths_of(change)) {
    if (!overlaps_any(path, chosen_paths_)) continue;
    last_step_may_grow_ = false;
    for (Interference& earlier : interferences_) {
      if (reverts.empty() || !overlap(earlier.path, path)) continue;
      std::erase_if(earlier.standing,
                    [&](Revision other) { return std::ranges::binary_search(reverts, other); });
    }
    auto known = std::ranges::find(interferences_, path.steps,
                                   [](const Interference& one) { return one.path.steps; });
    Interference& interference = known != interferences_.end()
                                     ? *known
                                     : interferences_.emplace_back(Interference{std::move(path)});
    if (reverts.empty()) interference.standing.push_back(transaction.revision());
    interference.last = transaction.revision();
    interference.last_actor = transaction.actor();
  }
}

RowTrail::Outcome RowTrail::undo(const std::optional<Row>& present) const {
  Outcome outcome;
  if (present) outcome.row.emplace(*table_, present->bytes);
  for (const Step& step : std::views::reverse(steps_)) undo_step(step, outcome);
  return outcome;
}

void RowTrail::undo_step(const Step& step, Outcome& outcome) const {
  const std::vector<FieldPath> unlike_before = differences_of(outcome.row, step.before);
  const std::vector<FieldPath> unlike_after = differences_of(outcome.row, step.after);
  std::vector<FieldPath> free;
  for (const FieldPath& path : step.paths) {
    if (!overlaps_any(path, unlike_before)) {
      // It is as it was before this step, so whatever later steps did to it is undone too.
      std::erase_if(outcome.clashes, [&](const Clash& later) {
        return overlap(later.path, path) && later.path.steps.size() >= path.steps.size();
      });
    } else if (overlaps_any(path, unlike_after) || is_overridden(step, path)) {
      outcome.clashes.push_back(clash_at(step, path));
    } else {
      free.push_back(path);
    }
  }
  if (free.empty()) return;
  outcome.row = step.before && step.after
                    ? with_fields_of(outcome.row->row(), step.before->row(), free)
                    : step.before;
  outcome.undone.insert(outcome.undone.end(), step.revisions.begin(), step.revisions.end());
}

// Whoever set a field since meant that value, even if it is the one that the step left.
bool RowTrail::is_overridden(const Step& step, const FieldPath& path) const {
  return std::ranges::any_of(interferences_, [&](const Interference& other) {
    return !other.standing.empty() && other.standing.back() > step.revisions.back() &&
           overlap(other.path, path);
  });
}

RowTrail::Clash RowTrail::clash_at(const Step& step, const FieldPath& path) const {
  Clash clash{path, step.revisions.front(), 0, {}};
  for (const Interference& other : interferences_) {
    if (other.last < clash.changed_at || !overlap(other.path, path)) continue;
    clash.changed_at = other.last;
    clash.changed_by = other.last_actor;
  }
  return clash;
}

Row RowTrail::key() const {
  const Step& first = steps_.front();
  return first.before ? first.before->row() : first.after->row();
}

}  // namespace wakedb::detail
