#include "archive/image.h"

#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/archive.h>

#include <fstream>

#include "archive/block.h"
#include "archive/scratch.h"
#include "migrate/create.h"

namespace wakedb {
namespace detail::archiving {
namespace {

constexpr std::size_t part_bytes = std::size_t{8} << 20;

bool belongs_in_image(std::string_view name) {
  const bool is_log = name.size() == 24 && name.starts_with("log/") && name.ends_with(".log") &&
                      name.find_first_not_of("0123456789abcdef", 4) == 20;
  return is_log || name == names::identity || name == names::tables || name == names::schemas;
}

}  // namespace

void write_image(const std::string& backup, const std::function<void(std::string_view)>& put_part) {
  const Location location(backup, {});
  std::vector<std::string> files = location.files.list(backup);
  for (const std::string& name : location.files.list(location / names::log)) {
    files.push_back("log/" + name);
  }
  std::string part;
  std::string piece;
  for (const std::string& name : files) {
    if (!belongs_in_image(name)) continue;
    std::ifstream file(location / name, std::ios::binary);
    const std::uint64_t size = location.files.status(location / name).value().size;
    for (std::uint64_t offset = 0; offset < size; offset += piece.size()) {
      piece.resize(std::min<std::uint64_t>(size - offset, part_bytes - part.size()));
      if (!file.read(piece.data(), static_cast<std::streamsize>(piece.size()))) {
        throw Error(ErrorCode::io, fmt::format("cannot read {}", location / name));
      }
      put_bytes(part, name);
      put_number(part, offset);
      put_bytes(part, piece);
      if (part.size() < part_bytes) continue;
      put_part(part);
      part.clear();
    }
  }
  if (!part.empty()) put_part(part);
  put_part({});
}

void read_image(const std::function<std::string()>& next_part, const std::string& backup) {
  const Location location(backup, {});
  location.files.create_directory(location.path, {});
  location.files.create_directory(location / names::log, {});
  for (std::string part = next_part(); !part.empty(); part = next_part()) {
    for (Fields fields(part); !fields.done();) {
      const std::string_view name = fields.bytes();
      if (!belongs_in_image(name)) {
        throw Error(ErrorCode::damaged, "the backup holds a file that no database has");
      }
      const std::uint64_t offset = fields.number();
      location.files.create(location / name, {})->write_bytes(offset, fields.bytes());
    }
  }
}

void check_vacant(const std::string& target) {
  // A restore that fails should leave no directory that it made.
  if (Location(target, {}).files.status(target)) NewDatabase::require(target, {});
}

}  // namespace detail::archiving

// Each block of a stream is seeded with the hash of the content before it, which fixes their order.

Revision save_backup(const std::string& source, std::ostream& out, const std::string& scratch) {
  const detail::archiving::Scratch room(scratch, source);
  const Revision revision = backup(source, room.copy());
  std::uint64_t seed = 0;
  detail::archiving::write_image(room.copy(), [&](std::string_view part) {
    out << detail::archiving::seal_block(part, std::exchange(seed, detail::hash(part, seed)));
    if (!out.flush()) throw Error(ErrorCode::io, "cannot write the backup to its stream");
  });
  return revision;
}

Revision load_backup(std::istream& in, const std::string& target, const std::string& scratch) {
  detail::archiving::check_vacant(target);
  const detail::archiving::Scratch room(scratch, target);
  std::uint64_t seed = 0;
  const auto next_part = [&] {
    std::optional<std::string> part = detail::archiving::read_block(in, seed);
    if (!part) {
      throw Error(ErrorCode::damaged, "the stream is cut short, damaged or no backup of wakedb's");
    }
    seed = detail::hash(*part, seed);
    return std::move(*part);
  };
  detail::archiving::read_image(next_part, room.copy());
  // Copying it once more gives it an id of its own, and makes it appear whole or not at all.
  return backup(room.copy(), target);
}

}  // namespace wakedb
