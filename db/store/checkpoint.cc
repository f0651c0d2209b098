#include "store/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "os/attempt.h"
#include "os/bytes.h"
#include "os/prefetch.h"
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

void report_damaged_tables(std::string_view fault) {
  throw Error(ErrorCode::damaged,
              fmt::format("{}; run `wakedb rebuild` to repair the tables", fault));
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
  try {
    FileHeader::read(header ? header->data : "", FileKind::tables, path, database_id_);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) report_damaged_tables(error.what());
    throw;
  }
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

void CheckpointReader::EndRead::operator()(MDB_txn* txn) const { environment->end_read(txn); }

CheckpointReader::CheckpointReader(const std::shared_ptr<LmdbEnvironment>& environment,
                                   std::uint64_t database_id)
    : txn_(environment->begin_read(), {environment}),
      version_(environment->version_of(txn_.get())),
      database_id_(database_id) {
  const auto stored = find(Head::key);
  const auto reach = find(reach_key);
  if (!stored || stored->data.size() != sizeof head_ || !reach) {
    environment->report_damage("it has no checkpoint");
  }
  head_ = from_bytes<Head>(stored->data);
  reach_ = std::max(head_.end, from_bytes<Place>(reach->data));
}

std::optional<Entry> CheckpointReader::find(std::string_view key) const {
  std::string storage;
  const std::string_view stored = stored_key(key, database_id_, storage);
  const auto value = search(stored);
  if (!value) return std::nullopt;
  return decode(stored, *value).entry;
}

std::optional<Entry> CheckpointReader::find_again(std::string_view key,
                                                  std::uint64_t key_hash) const {
  if (!version_ || is_long_key(key)) return find(key);
  if (!cache_) cache_ = environment().lookup_cache(txn_.get());
  const LookupCache::Question question{*version_, key, key_hash};
  auto value = cache_->find(question);
  if (!value) {
    value = search(key);
    if (!value) return std::nullopt;
    cache_->remember(question, *value);
  }
  return decode(key, *value).entry;
}

void CheckpointReader::expect_again(std::uint64_t key_hash) const {
  if (cache_) cache_->expect(key_hash);
}

std::optional<std::string_view> CheckpointReader::search(std::string_view stored) const {
  MDB_val wanted = to_lmdb(stored);
  MDB_val value{};
  const int result = mdb_get(txn_.get(), environment().map(), &wanted, &value);
  if (result == MDB_NOTFOUND) {
    check_neighbours(stored);
    return std::nullopt;
  }
  environment().check(result, "read");
  return from_lmdb(value);
}

// A damaged key is not found, and misleads the search for others; but such a search ends beside it.
void CheckpointReader::check_neighbours(std::string_view missing) const {
  MDB_cursor* cursor = nullptr;
  environment().check(mdb_cursor_open(txn_.get(), environment().map(), &cursor), "read");
  const std::unique_ptr<MDB_cursor, void (*)(MDB_cursor*)> owner(cursor, mdb_cursor_close);
  const auto check = [&](MDB_cursor_op operation) {
    MDB_val key = to_lmdb(missing);
    MDB_val value{};
    const int result = mdb_cursor_get(cursor, &key, &value, operation);
    if (result == MDB_NOTFOUND) return false;
    environment().check(result, "read");
    if (!key_is_intact(from_lmdb(key), from_lmdb(value), database_id_))
      report_damage(from_lmdb(key));
    return true;
  };
  check(check(MDB_SET_RANGE) ? MDB_PREV : MDB_LAST);
}

void CheckpointReader::report_damage(std::string_view key) const {
  // The key itself is not shown, as an index's may hold a secret.
  environment().report_damage(fmt::format("an entry in key space {} fails its checksum",
                                          key.size() >= sizeof(Space) ? space_of(key) : 0));
}

KeyedEntry CheckpointReader::decode(std::string_view key, std::string_view value) const {
  auto decoded = read_stored(key, value);
  if (!decoded) report_damage(key);
  if (std::string_view& data = decoded->entry.data;
      reinterpret_cast<std::uintptr_t>(data.data()) % 8 != 0) {
    auto* copy = reinterpret_cast<char*>(realigned_.emplace_back(data.size() / 8 + 1).data());
    data = {copy, data.copy(copy, data.size())};
  }
  return *decoded;
}

CheckpointCursor::CheckpointCursor(const CheckpointReader& reader, const KeyRange& range,
                                   Direction direction)
    : reader_(reader),
      range_(range),
      forward_(direction == Direction::forward),
      cursor_(nullptr, mdb_cursor_close) {
  MDB_cursor* cursor = nullptr;
  reader.environment().check(
      mdb_cursor_open(reader.txn_.get(), reader.environment().map(), &cursor), "read");
  cursor_.reset(cursor);

  // For a long bound, begin outside all the keys that share its first bytes.
  const std::string_view bound = forward_ ? range.low : range.high;
  std::string start(bound.substr(0, max_short_key_bytes));
  if (!forward_ && is_long_key(bound)) start.append(17, '\xff');
  next_key_ = start;
  move(MDB_SET_RANGE);
  if (!forward_) move(next_key_.empty() ? MDB_LAST : MDB_PREV);
  advance();
}

void CheckpointCursor::advance() {
  while (true) {
    if (long_keys_.empty() && is_long_key(next_key_)) gather_long_keys();
    if (!long_keys_.empty()) {
      current_ = long_keys_.back();
      long_keys_.pop_back();
      valid_ = true;
      return;
    }
    if (!is_long_key(next_key_)) break;
  }
  if (next_key_.size() % 8 != 0) reader_.environment().report_damage("a key has the wrong length");
  valid_ = !next_key_.empty() && (forward_ ? compare_keys(next_key_, range_.high) < 0
                                           : compare_keys(next_key_, range_.low) >= 0);
  if (!valid_) return;
  current_ = reader_.decode(next_key_, next_value_);
  step();
}

void CheckpointCursor::gather_long_keys() {
  const std::string_view shared = next_key_.substr(0, max_short_key_bytes);
  if (forward_ ? shared >= range_.high : shared < range_.low.substr(0, max_short_key_bytes)) {
    next_key_ = {};
    return;
  }
  for (; is_long_key(next_key_) && next_key_.starts_with(shared); step()) {
    const KeyedEntry found = reader_.decode(next_key_, next_value_);
    if (range_.contains(found.key)) long_keys_.push_back(found);
  }
  std::ranges::sort(long_keys_, [this](const KeyedEntry& left, const KeyedEntry& right) {
    return forward_ ? left.key > right.key : left.key < right.key;
  });
}

void CheckpointCursor::step() {
  // A page's entries lie in no order, so the processor cannot foresee which is next.
  constexpr std::uintptr_t page_bytes = 4096;
  const auto offset_in_page = [](const char* address) {
    return reinterpret_cast<std::uintptr_t>(address) % page_bytes;
  };
  const char* old_page = next_key_.data() - offset_in_page(next_key_.data());
  move(forward_ ? MDB_NEXT : MDB_PREV);
  const char* page = next_key_.data() - offset_in_page(next_key_.data());
  if (page != old_page && page != nullptr) prefetch({page, page_bytes});
}

void CheckpointCursor::move(int operation) {
  MDB_val key = to_lmdb(next_key_);
  MDB_val value{};
  const int result =
      mdb_cursor_get(cursor_.get(), &key, &value, static_cast<MDB_cursor_op>(operation));
  if (result != MDB_NOTFOUND) reader_.environment().check(result, "read");
  next_key_ = result == MDB_SUCCESS ? from_lmdb(key) : std::string_view();
  next_value_ = from_lmdb(value);
}

CheckpointWriter::CheckpointWriter(const Checkpoint& checkpoint)
    : environment_(checkpoint.environment()),
      database_id_(checkpoint.database_id_),
      txn_(environment_->begin_write(), mdb_txn_abort) {
  environment_->clear_dead_readers();
  environment_->check(mdb_cursor_open(txn_.get(), environment_->map(), &cursor_), "write");
}

void CheckpointWriter::put(std::string_view key, const Entry& entry) {
  MDB_val stored = to_lmdb(stored_key(key, database_id_, key_storage_));
  MDB_val value{stored_value_bytes(key, entry), nullptr};
  bytes_put_ += stored.mv_size + value.mv_size;
  environment_->check(mdb_cursor_put(cursor_, &stored, &value, MDB_RESERVE), "write");
  write_stored_value(key, entry, static_cast<char*>(value.mv_data));
}

bool CheckpointWriter::holds(std::string_view key, const Entry& entry) {
  MDB_val stored = to_lmdb(stored_key(key, database_id_, key_storage_));
  MDB_val value{};
  const int result = mdb_get(txn_.get(), environment_->map(), &stored, &value);
  if (result == MDB_NOTFOUND) return false;
  environment_->check(result, "read");
  std::string wanted(stored_value_bytes(key, entry), '\0');
  write_stored_value(key, entry, wanted.data());
  return from_lmdb(value) == wanted;
}

void CheckpointWriter::erase(std::string_view key) {
  MDB_val stored = to_lmdb(stored_key(key, database_id_, key_storage_));
  const int result = mdb_del(txn_.get(), environment_->map(), &stored, nullptr);
  if (result != MDB_NOTFOUND) environment_->check(result, "write");
}

void CheckpointWriter::clear(Space space) {
  const std::string first = make_key(space);
  while (true) {
    MDB_val key = to_lmdb(first);
    MDB_val value{};
    const int result = mdb_cursor_get(cursor_, &key, &value, MDB_SET_RANGE);
    if (result == MDB_NOTFOUND) return;
    environment_->check(result, "write");
    if (space_of(from_lmdb(key)) != space) return;
    environment_->check(mdb_cursor_del(cursor_, 0), "write");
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
  environment_->resize_file(2 * environment_->used_bytes() + 8 * bytes_put_ + slack);
  const int result = mdb_txn_commit(txn_.release());
  attempt([this] {
    txn_.reset(environment_->begin_write());
    environment_->resize_file(environment_->used_bytes());
  });
  txn_.reset();
  environment_->check(result, "write");
}

}  // namespace wakedb::detail
