#include "migrate/create.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/attempt.h"
#include "os/bytes.h"
#include "txn/commit.h"

namespace wakedb::detail {
namespace {

bool is_database(const Location& location) {
  return location.files.status(location / names::identity).has_value();
}

std::string parent_of(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

/// Whether the directory is empty, or has only an unfinished database.
bool is_vacant(const Location& location) {
  std::vector<std::string> names = location.files.list(location.path);
  // The root of a fresh file system has this.
  std::erase(names, "lost+found");
  if (names.empty()) return true;
  if (std::ranges::count(names, names::unfinished_identity) == 0) return false;

  // The directory may have been put to another use since.
  const auto is_ours = [](std::string_view name) {
    return name == names::unfinished_identity || name == names::control || name == names::log ||
           name == names::tables || name == names::tables_lock || name == names::replica ||
           name == names::schemas || name == names::unfinished_schemas;
  };
  if (!std::ranges::all_of(names, is_ours)) return false;
  if (std::ranges::count(names, names::log) == 0) return true;
  return std::ranges::all_of(location.files.list(location / names::log), [](std::string_view name) {
    const bool is_named_by_place = name.find_first_not_of("0123456789abcdef") == 16;
    return (is_named_by_place && (name.ends_with(".log") || name.ends_with(".keys"))) ||
           name == "keys.unfinished" || name == "pack.unfinished" ||
           name == "condensed.unfinished" || name == "spare" || name == "spare.unfinished" ||
           name == "reserve";
  });
}

/// It goes by the files themselves, since links give one directory many paths.
bool lies_inside(const Location& inner, const Location& outer) {
  const auto same = [](const std::optional<FileStatus>& left,
                       const std::optional<FileStatus>& right) {
    return left && right && left->device == right->device && left->inode == right->inode;
  };
  FileSystem& files = inner.files;
  const auto wanted = files.status(outer.path);
  std::string above = files.status(inner.path) ? inner / ".." : parent_of(inner.path);
  for (std::optional<FileStatus> below;; above += "/..") {
    const auto status = files.status(above);
    if (same(status, wanted)) return true;
    if (!status || same(status, below)) return false;
    below = status;
  }
}

}  // namespace

std::unique_ptr<NewDatabase> NewDatabase::begin(const std::string& path, const Options& options) {
  Location location(path, options);
  FileSystem& files = location.files;
  if (is_database(location)) return nullptr;
  files.create_directory(location.path, location.permissions);
  const auto status = files.status(location.path);
  if (!status || !status->is_directory || !is_vacant(location)) {
    if (is_database(location)) return nullptr;
    throw Error(ErrorCode::not_a_database,
                fmt::format("{} is neither a wakedb database nor an empty directory", path));
  }
  location.permissions.owner = status->permissions.owner;

  // Those who race to create it meet at this file's lock. The winner renames the file.
  const std::string unfinished = location / names::unfinished_identity;
  files.create(unfinished, location.permissions);
  std::unique_ptr<LockFile> lock;
  try {
    lock = std::make_unique<LockFile>(unfinished, true);
  } catch (const Error&) {
    if (!is_database(location)) throw;
  }
  const std::string creator = "another process that is creating " + path;
  const LockWait wait(location.clock, {options.lock_timeout, {}}, &options.on_wait);
  if (lock && !lock->exclusive(Lock::creation, wait, creator)) give_up_waiting(creator);
  if (is_database(location)) {
    files.remove(unfinished);
    return nullptr;
  }
  // Without this name, what is written next would look like a stranger's files after a power cut.
  files.sync_directory(location.path);

  location.database_id = random_id();
  std::unique_ptr<NewDatabase> made(new NewDatabase(std::move(location), options, std::move(lock)));
  made->clear_leftovers();
  return made;
}

std::unique_ptr<NewDatabase> NewDatabase::require(const std::string& path, const Options& options) {
  check_options(options);
  if (options.read_only) throw Error(ErrorCode::read_only, "a read-only open creates no database");
  try {
    if (auto made = begin(path, options)) return made;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_a_database) throw;
    throw Error(ErrorCode::already_exists,
                fmt::format("{} exists and is not an empty directory", path));
  }
  throw Error(ErrorCode::already_exists, fmt::format("{} already holds a database", path));
}

std::unique_ptr<NewDatabase> NewDatabase::copy_of(const Location& source, const std::string& path,
                                                  const Options& options) {
  if (lies_inside(Location(path, options), source)) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} lies inside {}, which it would be a copy of", path, source.path));
  }
  Options writable = options;
  writable.read_only = false;
  return require(path, writable);
}

NewDatabase::~NewDatabase() {
  // finish() may have failed after the rename, when others can already be using the database.
  attempt([this] {
    if (lock_ && !is_database(location_)) clear_leftovers();
  });
}

void NewDatabase::clear_leftovers() {
  FileSystem& files = location_.files;
  const std::string log = location_ / names::log;
  if (files.status(log)) {
    for (const std::string& name : files.list(log)) files.remove(fmt::format("{}/{}", log, name));
  }
  for (const std::string_view name : {names::control, names::tables, names::tables_lock,
                                      names::replica, names::schemas, names::unfinished_schemas}) {
    files.remove(location_ / name);
  }
  files.create_directory(log, location_.permissions);
}

void NewDatabase::start_log(const Payload& payload) {
  Segments segments(location_);
  const std::uint64_t blocks = frame_bytes(payload) / Segment::block_bytes + 2;
  write_blank_segment(location_, segments.path_of(0),
                      std::max(Segment::first_bytes, blocks * Segment::block_bytes));
  const auto segment = segments.containing(0);
  const auto file = segments.open(*segment, FileSystem::Access::write);
  write_frame(*file, *segment, segment->first_frame(), payload, 0);
  file->sync();
  Checkpoint::create(location_, location_ / names::tables, options_);
}

std::shared_ptr<Engine> NewDatabase::open(const Options& options) {
  write_identity();
  return Engine::open(location_.path, options, {}, names::unfinished_identity);
}

void NewDatabase::write_identity() {
  const auto identity =
      location_.files.create(location_ / names::unfinished_identity, location_.permissions);
  identity->write_bytes(
      0, bytes_of(FileHeader::make(FileKind::identity, location_.database_id, sizeof(FileHeader))));
  identity->sync();
}

void NewDatabase::finish() {
  FileSystem& files = location_.files;
  write_identity();
  files.sync_directory(location_ / names::log);
  files.sync_directory(location_.path);
  files.sync_directory(parent_of(location_.path));
  files.rename(location_ / names::unfinished_identity, location_ / names::identity);
  files.sync_directory(location_.path);
  lock_.reset();
}

void create_database(NewDatabase& made, const Schema& schema) {
  flatbuffers::FlatBufferBuilder record;
  const RecordBody body{.schema_change = Catalog(schema, 0, nullptr).encode(record)};
  finish_record(record, {.chain = random_id()}, {}, made.location().clock.now(), body);
  made.start_log({.record = view_of(record)});
  made.finish();
}

}  // namespace wakedb::detail
