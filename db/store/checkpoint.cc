#include "store/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "os/attempt.h"
#include "os/bytes.h"
#include "store/lmdb_environment.h"

namespace wakedb::detail {
namespace {

constexpr std::string_view reach_key{"\0\0reach\0", 8};

MDB_val to_lmdb(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

std::string_view from_lmdb(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

std::shared_ptr<LmdbEnvironment> open_existing(const Location& location, const std::string& path,
                                               const Options& options,
                                               std::shared_ptr<LockFile> freeze) {
  // LMDB would take either for a new database.
  const auto status = location.files.status(path);
  if (!status || status->size == 0) {
    report_damaged_tables(fmt::format("{} is {}", path, status ? "empty" : "missing"));
  }
  auto environment = LmdbEnvironment::share(location, path, options, freeze != nullptr);
  LmdbEnvironment* pointer = environment.get();
  using Both = std::pair<std::shared_ptr<LockFile>, std::shared_ptr<LmdbEnvironment>>;
  return {std::make_shared<Both>(std::move(freeze), std::move(environment)), pointer};
}

}  // namespace

std::string with_tables_remedy(std::string_view fault) {
  return fmt::format("{}; run `wakedb rebuild` to repair the tables", fault);
}

void report_damaged_tables(std::string_view fault) {
  throw Error(ErrorCode::damaged, with_tables_remedy(fault));
}

void Checkpoint::create(const Location& location, const std::string& path, const Options& options) {
  location.files.create(path, location.permissions);
  const Checkpoint empty(LmdbEnvironment::share(location, path, options, false),
                         location.database_id);
  const auto header = FileHeader::make(FileKind::tables, location.database_id, sizeof(FileHeader));
  const Head nothing_folded;
  CheckpointWriter writer(empty);
  writer.put(make_key(spaces::format), {bytes_of(header)});
  writer.put(Head::key, {bytes_of(nothing_folded)});
  writer.set_reach(nothing_folded.end);
  writer.commit();
}

Checkpoint::Checkpoint(const Location& location, const std::string& path, const Options& options,
                       std::shared_ptr<LockFile> freeze)
    : Checkpoint(open_existing(location, path, options, std::move(freeze)), location.database_id) {
  const CheckpointReader reader(*this);
  const auto header = reader.find(make_key(spaces::format));
  FileHeader::read(header ? header->data : "", FileKind::tables, path, database_id_);
}

void Checkpoint::close() {
  std::shared_ptr<LmdbEnvironment> last_reference;
  const std::lock_guard guard(mutex_);
  environment_.swap(last_reference);
}

std::shared_ptr<LmdbEnvironment> Checkpoint::environment() const {
  const std::lock_guard guard(mutex_);
  if (!environment_) throw Error(ErrorCode::misuse, "the database was closed");
  return environment_;
}

std::uint64_t Checkpoint::live_bytes() const {
  const auto file = environment();
  file->tables().check_length();
  MDB_stat stat{};
  file->check(mdb_env_stat(file->handle(), &stat), "examine");
  return (stat.ms_branch_pages + stat.ms_leaf_pages + stat.ms_overflow_pages) * stat.ms_psize;
}

void Checkpoint::describe(Stats& stats) const {
  const auto file = environment();
  stats.tables_file_bytes = file->used_bytes();
  file->clear_dead_readers();

  // LMDB lists its readers only as text: process, thread and version, or '-' for an idle slot.
  std::vector<std::string> lines;
  const auto collect = [](const char* line, void* context) {
    auto& collected = *static_cast<std::vector<std::string>*>(context);
    return attempt([&] { collected.emplace_back(line); }) ? 0 : -1;
  };
  mdb_reader_list(file->handle(), collect, &lines);
  MDB_envinfo info{};
  file->check(mdb_env_info(file->handle(), &info), "examine");

  for (const std::string& line : lines) {
    int process = 0;
    std::string thread;
    std::uint64_t version = 0;
    if (!(std::istringstream(line) >> process >> thread >> version)) continue;
    ++stats.open_snapshots;
    const std::uint64_t behind = info.me_last_txnid - version;
    if (!stats.oldest_snapshot || behind > stats.oldest_snapshot->steps_behind) {
      stats.oldest_snapshot = {process, behind};
    }
  }
}

CheckpointReader::CheckpointReader(std::shared_ptr<LmdbEnvironment> environment,
                                   std::uint64_t database_id)
    : version_(std::move(environment)), database_id_(database_id) {
  const KnownVersion& known = version_.known();
  if (known.has_head) return;
  const std::lock_guard guard(known.head_mutex);
  if (known.has_head) return;
  const PageReading reading(pages());
  const auto stored = find(Head::key);
  const auto reach = find(reach_key);
  if (!stored || stored->data.size() != sizeof(Head) || !reach) {
    version_.environment().report_damage("it does not say how much of the log it holds");
  }
  known.head = from_bytes<Head>(stored->data);
  known.reach = std::max(known.head.end, from_bytes<Place>(reach->data));
  reading.confirm();
  known.has_head = true;
}

std::optional<Entry> CheckpointReader::find(std::string_view key) const {
  std::string storage;
  const std::string_view stored = stored_key(key, database_id_, storage);
  const PageReading reading(pages());
  const auto value = search_tree(version_.pages(), stored, database_id_);
  KeyedEntry found;
  if (value) decode(stored, *value, found);
  reading.confirm();
  if (!value) return std::nullopt;
  return found.entry;
}

std::optional<Entry> CheckpointReader::find_again(std::string_view key,
                                                  std::uint64_t key_hash) const {
  if (is_long_key(key)) return find(key);
  const LookupCache::Question question{version_.pages().meta().transaction, key, key_hash};
  const PageReading reading(pages());
  auto value = version_.cache().find(question);
  if (!value) {
    value = search_tree(version_.pages(), key, database_id_);
    reading.confirm();
    if (!value) return std::nullopt;
    version_.cache().remember(question, *value);
  }
  KeyedEntry found;
  decode(key, *value, found);
  reading.confirm();
  return found.entry;
}

void CheckpointReader::expect_again(std::uint64_t key_hash) const {
  version_.cache().expect(key_hash);
}

void CheckpointReader::decode(std::string_view key, std::string_view value,
                              KeyedEntry& decoded) const {
  if (!read_stored(key, value, database_id_, decoded))
    version_.environment().report_damage(checksum_fault);
  if (std::string_view& data = decoded.entry.data;
      reinterpret_cast<std::uintptr_t>(data.data()) % 8 != 0) {
    auto* copy = reinterpret_cast<char*>(realigned_.emplace_back(data.size() / 8 + 1).data());
    data = {copy, data.copy(copy, data.size())};
  }
}

CheckpointCursor::CheckpointCursor(const CheckpointReader& reader, const KeyRange& range,
                                   Direction direction)
    : reader_(reader),
      range_(range),
      direction_(direction),
      tree_(reader.version_.pages(), reader.database_id_) {
  const PageReading reading(reader.pages());
  // For a long bound, begin outside all the keys that share its first bytes.
  const bool forward = direction == Direction::forward;
  const std::string_view bound = forward ? range.low : range.high;
  if (forward || !is_long_key(bound)) {
    tree_.seek(bound.substr(0, max_short_key_bytes), direction);
  } else {
    tree_.seek(std::string(bound.substr(0, max_short_key_bytes)).append(24, '\xff'), direction);
  }
  show_next();
  reading.confirm();
}

void CheckpointCursor::advance() {
  if (!valid_) return;
  if (failure_) std::rethrow_exception(failure_);
  try {
    const PageReading reading(reader_.pages());
    if (!is_long_key(current_.key)) tree_.step(direction_);
    show_next();
    reading.confirm();
  } catch (...) {
    failure_ = std::current_exception();
    valid_ = true;
    throw;
  }
}

void CheckpointCursor::show_next() {
  valid_ = false;
  while (long_keys_.empty()) {
    if (!tree_.valid()) return;
    const auto [key, value] = tree_.leaf().key_and_value(tree_.index());
    if (is_long_key(key)) {
      if (gather_long_keys()) continue;
    } else if (direction_ == Direction::forward ? compare_keys(key, range_.high) < 0
                                                : compare_keys(key, range_.low) >= 0) {
      reader_.decode(key, value, current_);
      valid_ = true;
      return;
    }
    // It may lie outside the range only because it is damaged.
    tree_.check_key();
    return;
  }
  current_ = long_keys_.back();
  long_keys_.pop_back();
  valid_ = true;
}

// Returns false if they all lie beyond the range.
bool CheckpointCursor::gather_long_keys() {
  const bool forward = direction_ == Direction::forward;
  const std::string_view shared = tree_.key().substr(0, max_short_key_bytes);
  if (forward ? shared >= range_.high : shared < range_.low.substr(0, max_short_key_bytes)) {
    return false;
  }
  std::vector<KeyedEntry> gathered;
  for (; tree_.valid() && is_long_key(tree_.key()) && tree_.key().starts_with(shared);
       tree_.step(direction_)) {
    KeyedEntry found;
    reader_.decode(tree_.key(), tree_.value(), found);
    if (range_.contains(found.key)) gathered.push_back(found);
  }
  if (tree_.valid()) tree_.check_key();
  std::ranges::sort(gathered, [forward](const KeyedEntry& left, const KeyedEntry& right) {
    return forward ? left.key > right.key : left.key < right.key;
  });
  long_keys_ = std::move(gathered);
  return true;
}

CheckpointWriter::CheckpointWriter(const Checkpoint& checkpoint)
    : environment_(checkpoint.environment()),
      database_id_(checkpoint.database_id_),
      txn_(environment_->begin_write(), mdb_txn_abort),
      base_(environment_->tables().version_to_change(mdb_txn_id(txn_.get()) - 1)),
      guard_(*base_->pages, database_id_) {
  environment_->clear_dead_readers();
  environment_->check(mdb_cursor_open(txn_.get(), environment_->map(), &cursor_), "write");
}

std::optional<std::string_view> CheckpointWriter::get(std::string_view stored) {
  guard_.before_get(stored);
  MDB_val key = to_lmdb(stored);
  MDB_val value{};
  const int result = mdb_get(txn_.get(), environment_->map(), &key, &value);
  if (result == MDB_NOTFOUND) return std::nullopt;
  environment_->check(result, "read");
  return from_lmdb(value);
}

void CheckpointWriter::put(std::string_view key, const Entry& entry) {
  MDB_val stored = to_lmdb(stored_key(key, database_id_, key_storage_));
  guard_.before_put(from_lmdb(stored));
  MDB_val value{stored_value_bytes(key, entry), nullptr};
  has_changed_ = true;
  bytes_put_ += stored.mv_size + value.mv_size;
  environment_->check(mdb_cursor_put(cursor_, &stored, &value, MDB_RESERVE), "write");
  write_stored_value(key, entry, static_cast<char*>(value.mv_data));
}

bool CheckpointWriter::holds(std::string_view key, const Entry& entry) {
  const auto value = get(stored_key(key, database_id_, key_storage_));
  if (!value) return false;
  std::string wanted(stored_value_bytes(key, entry), '\0');
  write_stored_value(key, entry, wanted.data());
  return *value == wanted;
}

void CheckpointWriter::erase(std::string_view key) {
  MDB_val stored = to_lmdb(stored_key(key, database_id_, key_storage_));
  if (!get(from_lmdb(stored))) return;
  guard_.before_erase(from_lmdb(stored));
  environment_->check(mdb_del(txn_.get(), environment_->map(), &stored, nullptr), "write");
  has_changed_ = true;
}

void CheckpointWriter::erase_first(Space space, std::size_t most_keys) {
  const std::string first = make_key(space);
  // The search may go on into the next leaf, as an erase may.
  guard_.before_erase(first);
  for (std::size_t erased = 0; erased < most_keys; ++erased) {
    MDB_val key = to_lmdb(first);
    const int result = mdb_cursor_get(cursor_, &key, nullptr, MDB_SET_RANGE);
    if (result == MDB_NOTFOUND) return;
    environment_->check(result, "write");
    // This also refuses a key that is in another space only because it is damaged.
    guard_.before_get(from_lmdb(key));
    if (space_of(from_lmdb(key)) != space) return;
    guard_.before_erase(from_lmdb(key));
    environment_->check(mdb_cursor_del(cursor_, 0), "write");
    has_changed_ = true;
  }
}

void CheckpointWriter::set_reach(Place place) {
  if (!holds(reach_key, {bytes_of(place)})) put(reach_key, {bytes_of(place)});
}

void CheckpointWriter::commit() {
  // LMDB skips pages that it took and freed in one transaction, so a sound file could end before
  // its last page and look cut. A hole at the end prevents that. It is long enough for a copy of
  // every page and for all that was put, and is taken off again afterwards.
  constexpr std::uint64_t slack = std::uint64_t{1} << 20;
  const std::uint64_t used = base_->pages->count() * base_->pages->page_bytes();
  const std::uint64_t id = mdb_txn_id(txn_.get());
  MappedTables& tables = environment_->tables();
  // Otherwise the hole would fill a cut with zeros.
  tables.check_length();
  base_->pages->check_not_cut();
  environment_->resize_file(2 * used + 8 * bytes_put_ + slack);
  const MetaPage overwritten = tables.copy_meta_page(id);
  const int result = mdb_txn_commit(txn_.release());
  if (result != MDB_SUCCESS) attempt([&] { environment_->restore_meta_page(overwritten); });
  attempt([&] {
    txn_.reset(environment_->begin_write());
    environment_->resize_file(std::max(used, environment_->used_bytes()));
    const bool is_own = result == MDB_SUCCESS && has_changed_ && mdb_txn_id(txn_.get()) == id + 1;
    if (is_own) tables.trust_version(id);
  });
  txn_.reset();
  environment_->check(result, "write");
}

}  // namespace wakedb::detail
