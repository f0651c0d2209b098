#pragma once

#include <wakedb/log.h>

#include <optional>
#include <string>
#include <vector>

namespace wakedb::detail {

/// What has happened to one row since the first of its changes that is to be undone. It is given
/// every later change to the row in order, and can then work out what the row should be.
class RowTrail {
 public:
  /// Every image is read as a row of `table`, which is of the newest schema and must outlive it.
  explicit RowTrail(const TableDef& table) : table_(&table) {}

  void add_chosen(const Change& change, Revision revision);
  void add_other(const Change& change, const Transaction& transaction);

  /// A field, or with no steps the whole row, that cannot go back.
  struct Clash {
    FieldPath path;
    Revision revision = 0;
    Revision changed_at = 0;
    std::string changed_by;
  };

  struct Outcome {
    /// Empty if the row is to be deleted, or to stay so.
    std::optional<RowBuffer> row;
    std::vector<Revision> undone;
    std::vector<Clash> clashes;
  };

  /// Undoes the chosen changes in `present`, newest first, except for what clashes.
  Outcome undo(const std::optional<Row>& present) const;

  /// Any image of the row, to use as its key.
  Row key() const;
  std::size_t held_bytes() const { return held_bytes_; }

 private:
  /// A chosen change, or a run of them to the same fields.
  struct Step {
    std::vector<Revision> revisions;
    std::optional<RowBuffer> before;
    std::optional<RowBuffer> after;
    /// For an insert or a delete, the one path of the whole row.
    std::vector<FieldPath> paths;
  };

  /// The other changes to one field that a step has changed too.
  struct Interference {
    FieldPath path;
    /// Those that are not reverts, and that no revert has taken back.
    std::vector<Revision> standing = {};
    Revision last = 0;
    std::string last_actor = {};
  };

  std::vector<FieldPath> paths_of(const Change& change) const;
  std::optional<RowBuffer> hold(const std::optional<Row>& image);
  void undo_step(const Step& step, Outcome& outcome) const;
  bool is_overridden(const Step& step, const FieldPath& path) const;
  Clash clash_at(const Step& step, const FieldPath& path) const;

  const TableDef* table_;
  std::vector<Step> steps_;
  /// All that any step has changed.
  std::vector<FieldPath> chosen_paths_;
  std::vector<Interference> interferences_;
  bool last_step_may_grow_ = false;
  std::size_t held_bytes_ = 0;
};

}  // namespace wakedb::detail
