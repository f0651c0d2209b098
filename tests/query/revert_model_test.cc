// A model that knows rows only as lists of numbers works out what each random revert should do.

#include <array>
#include <map>
#include <set>

#include "query/fixture.h"
#include "support/errors.h"

namespace wakedb::testing {
namespace {

/// A top-level field, a secret, and two each of a nested table and a struct.
using Numbers = std::array<int, 6>;
using Rows = std::map<int, Numbers>;

std::optional<Numbers> row_in(const Rows& rows, int id) {
  return rows.contains(id) ? std::optional(rows.at(id)) : std::nullopt;
}

std::string members_of(const Numbers& row) {
  return fmt::format(
      R"("big":{},"pin":{},"limits":{{"cpu":{},"memory":{}}},"place":{{"x":{},"y":{}}})", row[0],
      row[1], row[2], row[3], row[4], row[5]);
}

class RevertModel : public DevicesTest {
 protected:
  static constexpr int ids = 3;

  void commit_at_random() {
    Rows rows = states.back();
    const std::string actor = one_of<std::string>({"ana", "bo"});
    for (int count = 1 + below(2); count > 0; --count) {
      const int id = below(ids);
      if (below(10) == 0) {
        rows.erase(id);
      } else {
        rows[id][random() % 6] = below(3);
      }
    }
    if (rows == states.back()) return;
    db.write({.actor = actor}, [&](WriteTxn& txn) {
      for (int id = 0; id < ids; ++id) {
        rows.contains(id) ? set(txn, id, members_of(rows[id]))
                          : void(txn.erase(devices, {"eu", id}));
      }
    });
    states.push_back(rows);
    actors.push_back(actor);
  }

  /// Undoes ana's changes to one row since `after`, and returns whether any is in conflict.
  bool undo_in_model(int id, Revision after, std::optional<Numbers>& row) const {
    constexpr std::size_t whole_row = 6;
    std::set<std::size_t> clashes;
    std::set<std::size_t> changed_since;
    for (Revision revision = states.size() - 1; revision > after; --revision) {
      const std::optional<Numbers> old = row_in(states[revision - 1], id);
      const std::optional<Numbers> next = row_in(states[revision], id);
      if (old == next) continue;
      const bool is_chosen = actors[revision] == "ana";
      if (is_chosen && (!old || !next)) {
        const bool is_free = row == next && changed_since.empty();
        if (row == old) clashes.clear();
        if (row != old && !is_free) clashes.insert(whole_row);
        if (is_free) row = old;
        continue;
      }
      for (std::size_t field = 0; field < 6; ++field) {
        if (old && next && (*old)[field] == (*next)[field]) continue;
        if (!is_chosen) {
          changed_since.insert(field);
        } else if (row && (*row)[field] == (*next)[field] && !changed_since.contains(field)) {
          (*row)[field] = (*old)[field];
        } else if (row && (*row)[field] == (*old)[field]) {
          clashes.erase(field);
        } else {
          clashes.insert(field);
        }
      }
    }
    return !clashes.empty();
  }

  std::string expected_json(int id, const std::optional<Numbers>& row) const {
    if (!row) return "";
    const RowBuffer buffer = row_from_json(
        devices, fmt::format(R"({{"region":"eu","id":{},{}}})", id, members_of(*row)));
    return to_json(buffer.row(), Hide::nothing);
  }

  std::vector<Rows> states{1};
  Words actors{1};
};

TEST_F(RevertModel, RandomRevertsAgreeWithTheModel) {
  std::map<bool, int> outcomes;
  for (int round = rounds(250, 20'000); round > 0 && !HasFailure(); --round) {
    const Revision after = db.revision();
    for (int count = 2 + below(8); count > 0; --count) commit_at_random();
    if (std::count(actors.begin() + static_cast<int>(after) + 1, actors.end(), "ana") == 0)
      continue;
    if (below(100) == 0) pack(db);

    Rows expected;
    bool clashes = false;
    for (int id = 0; id < ids; ++id) {
      std::optional<Numbers> row = row_in(states.back(), id);
      clashes |= undo_in_model(id, after, row);
      if (row) expected[id] = *row;
    }
    ++outcomes[clashes];
    RevertOptions options{.after = after, .actors = {"ana"}};
    if (clashes) {
      EXPECT_TRUE(throws(ErrorCode::conflict, {}, [&] { revert(db, {}, options); })) << after;
      ASSERT_EQ(db.revision(), states.size() - 1);
      options.skip_conflicts = true;
    }
    const Reverted result = revert(db, {}, options);
    EXPECT_EQ(!result.conflicts.empty(), clashes) << after;
    for (int id = 0; id < ids; ++id)
      EXPECT_EQ(device(id), expected_json(id, row_in(expected, id))) << after;
    ASSERT_EQ(result.revision.has_value(), expected != states.back());
    if (!result.revision) continue;
    states.push_back(expected);
    actors.emplace_back();
  }
  EXPECT_GT(outcomes[false], 20);
  EXPECT_GT(outcomes[true], 20);
}

}  // namespace
}  // namespace wakedb::testing
