#include "trial.h"

#include <stdexcept>

namespace wakedb::bench {
namespace {

constexpr std::size_t load_transaction_bytes = std::size_t{4} << 20;

}  // namespace

void Lookups::add(const Model& model, std::size_t row) {
  keys.push_back(model.key(row));
  expected_sum += glance_at(model.item(row));
}

Trial::Trial(const EngineKind& kind, const Settings& settings)
    : directory_(settings.directory), model_(settings), engine_(kind.create(directory_.path())) {
  load(load_transaction_bytes / settings.row_bytes);
  // Otherwise this run could pay for writing out the load, or for deleting the last run's files.
  sync_file_system(directory_.path());
}

void Trial::write(const std::vector<Update>& updates, std::size_t transaction_size) {
  for_each_batch(updates, transaction_size, [&](auto batch) { engine_->update(batch); });
}

void Trial::read(const Lookups& lookups) {
  std::uint64_t sum = 0;
  for_each_batch(lookups.keys, gets_per_snapshot, [&](auto keys) { sum += engine_->get(keys); });
  if (sum != lookups.expected_sum) throw std::runtime_error("a get returned a wrong row");
}

void Trial::warm_up() {
  Lookups all;
  for (std::size_t row = 0; row < model_.rows(); ++row) all.add(model_, row);
  read(all);
}

void Trial::check() { engine_->contents().check_against(model_.contents()); }

void Trial::load(std::size_t transaction_size) {
  std::vector<Item> items(model_.rows());
  for (std::size_t row = 0; row < items.size(); ++row) items[row] = model_.item(row);
  for_each_batch(items, transaction_size, [&](auto batch) { engine_->insert(batch); });
  engine_->finish_loading();
}

}  // namespace wakedb::bench
