#include "trial.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "require.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t load_transaction_bytes = std::size_t{4} << 20;
/// Small beside a log segment, since the end of one that a record does not fit counts as unfolded.
constexpr std::size_t filling_transaction_bytes = std::size_t{512} << 10;

// What the directory of a load holds.
constexpr const char* database_name = "/database";
constexpr const char* numbers_name = "/numbers";

std::string name_of_load(const EngineKind& kind, const Settings& settings) {
  return fmt::format("{}-{}x{}{}", kind.name, settings.rows, settings.row_bytes,
                     settings.payloads == Payloads::text ? "-text" : "");
}

std::uint64_t number_in(const std::string& directory) {
  std::uint64_t number = 0;
  require(!(std::ifstream(directory + numbers_name) >> number).fail(), "a load is incomplete");
  return number;
}

}  // namespace

void Lookups::add(const Model& model, std::size_t row) {
  keys.push_back(model.key(row));
  expected_sum += glance_at(model.item(row));
}

Trial::Trial(EngineKind kind, const Settings& settings, const Workspace& workspace, Stage stage)
    : workspace_(workspace),
      kind_(std::move(kind)),
      load_name_(name_of_load(kind_, settings)),
      model_(settings) {
  if (settings.payloads == Payloads::text && kind_.open_for_text) kind_.open = kind_.open_for_text;
  if (stage == Stage::empty) {
    directory_ = workspace.make_scratch();
    workspace.sync();
    return;
  }
  const std::string loaded =
      workspace.keep(load_name_, [&](const std::string& kept) { load(kept, settings); });
  log_start_ = number_in(loaded);
  loaded_ = loaded + database_name;
  if (stage == Stage::logged && kind_.open_unpacked) kind_.open = kind_.open_unpacked;

  const std::string original = stage == Stage::loaded ? loaded_ : advance(settings, stage);
  directory_ = stage == Stage::logged ? original : workspace.make_scratch();
  if (directory_ != original) copy_contents(original, directory_);
  workspace.sync();
}

void Trial::open(Commits commits) { engine_ = kind_.open(directory_, commits); }

std::uint64_t Trial::pack() {
  close();
  return kind_.pack(directory_);
}

// It packs a copy, since rows that are compressed so hard would slow an engine's timed runs.
std::uint64_t Trial::packed_load_bytes() const {
  return number_in(workspace_.keep(load_name_ + "-packed", [&](const std::string& kept) {
    const std::string copy = workspace_.make_scratch();
    copy_contents(loaded_, copy);
    std::ofstream(kept + numbers_name) << kind_.pack(copy);
  }));
}

void Trial::write(const std::vector<Update>& updates, std::size_t transaction_size) {
  for_each_batch(updates, transaction_size, [&](auto batch) { engine_->update(batch); });
}

void Trial::read(const Lookups& lookups) {
  std::uint64_t sum = 0;
  for_each_batch(lookups.keys, gets_per_snapshot, [&](auto keys) { sum += engine_->get(keys); });
  require(sum == lookups.expected_sum, "a get returned a wrong row");
}

void Trial::scan() { require(engine_->scan() == model_.all_rows(), "a scan returned wrong rows"); }

void Trial::replay() {
  require(engine_->replay(log_start_) == model_.all_changes(), "a replay gave wrong changes");
}

void Trial::check() { engine_->contents(log_start_).check_against(model_.contents()); }

void Trial::load(const std::string& kept, const Settings& settings) {
  directory_ = kept + database_name;
  std::filesystem::create_directory(directory_);
  open();
  for_each_batch(model_.items(), load_transaction_bytes / settings.row_bytes,
                 [&](auto batch) { engine_->insert(batch); });
  engine_->finish_loading();
  std::ofstream(kept + numbers_name) << engine_->log_end();
  close();
}

// The counts come from the settings alone, so that every engine gets the same updates.
std::string Trial::advance(const Settings& settings, Stage stage) {
  const bool logged = stage == Stage::logged;
  const std::size_t change_bytes = settings.logged_change_bytes();
  const std::size_t transaction_size =
      logged ? logged_transaction_size
             : std::min(largest_transaction, filling_transaction_bytes / change_bytes);
  const auto updates = model_.plan_updates(
      logged ? settings.changes : fold_bytes / 2 / change_bytes, transaction_size);

  const std::string name = load_name_ + (logged ? "-logged" : "-unfolded");
  return workspace_.keep(name, [&](const std::string& kept) {
    directory_ = kept;
    copy_contents(loaded_, directory_);
    open(logged ? Commits::buffered : Commits::synced);
    write(updates, transaction_size);
    // Otherwise this process ends with the database open, just as a kill would leave it.
    if (logged) {
      engine_->settle();
      close();
    }
  });
}

}  // namespace wakedb::bench
