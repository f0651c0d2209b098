#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "contents.h"
#include "item.h"
#include "row_picker.h"
#include "settings.h"

namespace wakedb::bench {

/// The time stamp that devices' rows are loaded with, in microseconds since 1970.
inline constexpr std::uint64_t first_time_stamp = 1'800'000'000'000'000;

/// Makes up a run's operations, and knows what an engine must hold once it has done them all. The
/// same settings and calls give the same operations. Items and updates view this object.
class Model {
 public:
  explicit Model(const Settings& settings);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  std::size_t rows() const { return rows_.size(); }
  /// A row as the updates planned so far leave it.
  Item item(std::size_t row) const;
  const ItemKey& key(std::size_t row) const { return rows_[row].key; }
  std::vector<Item> items() const;
  std::size_t pick_row() { return picker_.pick(random_); }

  /// The next updates, of which every fourth changes the owner. No row comes twice in a
  /// transaction, because wakedb alone would record that as one change. Only rows whose numbers
  /// are multiples of `stride` are chosen.
  std::vector<Update> plan_updates(std::size_t count, std::size_t transaction_size,
                                   std::size_t stride = 1);
  /// The same, but each update only gives its row a time stamp, which is later than all before it.
  std::vector<Update> plan_heartbeats(std::size_t count, std::size_t transaction_size);

  /// The rows, their index, and a change for each update.
  Contents contents() const;

  // What timed reads must come to.
  const Glances& rows_of(std::uint64_t owner) const { return by_owner_[owner]; }
  Glances all_rows() const;
  const Glances& all_changes() const { return all_changes_; }
  /// The new images of the updates that left a row with an odd owner.
  const Glances& odd_changes() const { return odd_changes_; }

 private:
  struct State {
    ItemKey key;
    std::uint64_t version;
    std::uint32_t owner;
    std::uint32_t payload_offset;
  };

  std::uint32_t draw_below(std::uint64_t bound);
  std::vector<Update> plan(std::size_t count, std::size_t transaction_size, std::size_t stride,
                           Update (Model::*plan_one)(std::size_t row));
  Update plan_update(std::size_t row);
  Update plan_heartbeat(std::size_t row);
  void note_change(const Item& before, const Item& after);

  std::mt19937_64 random_;
  RowPicker picker_;
  std::size_t payload_bytes_;
  /// Every payload is a slice of this.
  std::string payloads_;
  std::vector<State> rows_;
  std::uint64_t updates_ = 0;
  std::uint64_t time_stamp_ = first_time_stamp;
  Contents changes_;
  std::vector<Glances> by_owner_;
  Glances all_changes_;
  Glances odd_changes_;
};

/// How many batches of `size` it takes to hold `count`.
inline std::size_t batches_in(std::size_t count, std::size_t size) {
  return (count + size - 1) / size;
}

/// Calls `visit` with consecutive slices of `all`. Only the last may be shorter than `size`.
template <typename T, typename Visit>
void for_each_batch(const std::vector<T>& all, std::size_t size, const Visit& visit) {
  for (std::span<const T> rest = all; !rest.empty();) {
    const auto batch = rest.first(std::min(size, rest.size()));
    visit(batch);
    rest = rest.subspan(batch.size());
  }
}

}  // namespace wakedb::bench
