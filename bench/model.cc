#include "model.h"

#include <bit>
#include <unordered_set>

#include "device_text.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t payload_offsets = std::size_t{1} << 18;
/// A larger table repeats them, but so far apart that no compression can tell.
constexpr std::size_t most_descriptions = 200'000;
constexpr std::uint64_t updates_per_owner_change = 4;
/// On average, each of 5,000 devices then sends one every 30 seconds.
constexpr std::uint64_t most_microseconds_between_heartbeats = 12'000;

}  // namespace

Model::Model(const Settings& settings)
    : picker_(settings.rows, settings.distribution),
      payload_bytes_(settings.row_bytes - item_fixed_bytes),
      rows_(settings.rows),
      by_owner_(owner_count) {
  const bool devices = settings.payloads == Payloads::text;
  if (devices) {
    payloads_ = describe_devices(std::min(rows(), most_descriptions), payload_bytes_);
  } else {
    payloads_.resize(payload_offsets + payload_bytes_);
    std::ranges::generate(payloads_, [this] { return static_cast<char>(random_()); });
  }
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    State& state = rows_[row];
    state.key = std::bit_cast<ItemKey>(std::array{random_(), random_()});
    state.owner = draw_below(owner_count);
    state.version = devices ? first_time_stamp : 0;
    state.payload_offset =
        devices ? static_cast<std::uint32_t>(row % most_descriptions * payload_bytes_)
                : draw_below(payload_offsets);
    by_owner_[state.owner].add(item(row));
  }
}

Item Model::item(std::size_t row) const {
  const State& state = rows_[row];
  return {view_of(state.key), state.owner, state.version,
          std::string_view(payloads_).substr(state.payload_offset, payload_bytes_)};
}

std::vector<Item> Model::items() const {
  std::vector<Item> items(rows());
  for (std::size_t row = 0; row < items.size(); ++row) items[row] = item(row);
  return items;
}

std::vector<Update> Model::plan_updates(std::size_t count, std::size_t transaction_size,
                                        std::size_t stride) {
  return plan(count, transaction_size, stride, &Model::plan_update);
}

std::vector<Update> Model::plan_heartbeats(std::size_t count, std::size_t transaction_size) {
  return plan(count, transaction_size, 1, &Model::plan_heartbeat);
}

std::vector<Update> Model::plan(std::size_t count, std::size_t transaction_size, std::size_t stride,
                                Update (Model::*plan_one)(std::size_t row)) {
  std::vector<Update> updates;
  updates.reserve(count);
  std::unordered_set<std::size_t> in_transaction;
  while (updates.size() < count) {
    if (in_transaction.size() == transaction_size) in_transaction.clear();
    const std::size_t row = pick_row() / stride * stride;
    if (in_transaction.insert(row).second) updates.push_back((this->*plan_one)(row));
  }
  return updates;
}

Contents Model::contents() const {
  Contents contents = changes_;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    contents.add_row(item(row));
    contents.add_index_entry(rows_[row].owner, view_of(rows_[row].key));
  }
  return contents;
}

Glances Model::all_rows() const {
  Glances all;
  for (const Glances& owned : by_owner_) all.add(owned);
  return all;
}

std::uint32_t Model::draw_below(std::uint64_t bound) {
  return static_cast<std::uint32_t>(random_() % bound);
}

Update Model::plan_update(std::size_t row) {
  const Item before = item(row);
  State& state = rows_[row];
  std::optional<std::uint64_t> new_owner;
  if (++updates_ % updates_per_owner_change == 0) {
    new_owner = (before.owner + 1 + draw_below(owner_count - 1)) % owner_count;
    state.owner = static_cast<std::uint32_t>(*new_owner);
  }
  ++state.version;
  state.payload_offset = draw_below(payload_offsets);
  const Item after = item(row);
  note_change(before, after);
  return {state.key, new_owner, after.payload};
}

Update Model::plan_heartbeat(std::size_t row) {
  const Item before = item(row);
  time_stamp_ += 1 + draw_below(most_microseconds_between_heartbeats);
  rows_[row].version = time_stamp_;
  note_change(before, item(row));
  return {key(row), std::nullopt, before.payload, time_stamp_};
}

void Model::note_change(const Item& before, const Item& after) {
  changes_.add_change(before, after);
  by_owner_[before.owner].remove(before);
  by_owner_[after.owner].add(after);
  all_changes_.add(before, after);
  if (after.owner % 2 == 1) odd_changes_.add(after);
}

}  // namespace wakedb::bench
