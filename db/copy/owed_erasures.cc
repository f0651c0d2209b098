#include "copy/owed_erasures.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/bytes.h"
#include "txn/consumer_keys.h"

namespace wakedb::detail {
namespace {

constexpr std::string_view owed_prefix = "owed.";

/// The revision, whether it is logged, the table and the salt.
using OwedHeader = std::array<std::uint64_t, 4>;
using OwedRow = std::array<std::uint64_t, 2>;

std::string prefix_for(std::string_view consumer) {
  return fmt::format("{}{:016x}.", owed_prefix, hash(consumer));
}

std::vector<std::string> prefixes_of_archives(const StoreView& view) {
  std::vector<std::string> prefixes;
  for (const ConsumerPosition& consumer : consumers_in(view)) {
    if (view.find(note_key(consumer.name, archive_note))) {
      prefixes.push_back(prefix_for(consumer.name));
    }
  }
  return prefixes;
}

std::string encode_owed(const OwedErasure& owed) {
  std::string content(bytes_of(
      OwedHeader{owed.revision, owed.is_logged ? 1U : 0U, owed.rows.table, owed.rows.salt}));
  for (const auto& [key, image] : owed.rows.hashes) content += bytes_of(OwedRow{key, image});
  return std::string(bytes_of(hash(content))) + content;
}

OwedErasure decode_owed(std::string_view content, const std::string& path) {
  const auto checksum = from_bytes<std::uint64_t>(content);
  content.remove_prefix(std::min(content.size(), sizeof checksum));
  if (content.size() < sizeof(OwedHeader) || hash(content) != checksum) {
    throw Error(ErrorCode::damaged,
                fmt::format("{} is damaged: remove it, and forget those rows again", path));
  }
  const auto [revision, is_logged, table, salt] = from_bytes<OwedHeader>(content);
  OwedErasure owed{revision, is_logged != 0, {static_cast<Space>(table), salt}, path};
  for (std::size_t at = sizeof(OwedHeader); at < content.size(); at += sizeof(OwedRow)) {
    const auto [key, image] = from_bytes<OwedRow>(content.substr(at));
    owed.rows.hashes.emplace(key, image);
  }
  return owed;
}

}  // namespace

// The space is left out of a key's hash, since another line of history may number its tables anew.

void ForgottenRows::add(std::string_view key, std::string_view kept_image) {
  hashes[hash(body_of(key), salt)] = hash(kept_image, salt);
}

bool ForgottenRows::has(std::string_view key) const {
  return hashes.contains(hash(body_of(key), salt));
}

bool ForgottenRows::keeps(std::string_view key, std::string_view image) const {
  return hashes.at(hash(body_of(key), salt)) == hash(image, salt);
}

void owe_to_archives(const Location& location, const State& state, const OwedErasure& owed) {
  const std::string unfinished = location / fmt::format("{}unfinished", owed_prefix);
  for (const std::string& prefix : prefixes_of_archives(state.view)) {
    location.files.remove(unfinished);
    const auto file = location.files.create(unfinished, location.permissions);
    file->write_bytes(0, encode_owed(owed));
    file->sync();
    location.files.rename(unfinished, location / fmt::format("{}{:016x}", prefix, random_id()));
    location.files.sync_directory(location.path);
  }
}

std::vector<OwedErasure> owed_erasures(const Location& location, std::string_view consumer,
                                       Revision through) {
  std::vector<OwedErasure> found;
  const std::string prefix = prefix_for(consumer);
  for (const std::string& name : location.files.list(location.path)) {
    if (!name.starts_with(prefix)) continue;
    const auto file = location.files.open(location / name, FileSystem::Access::read);
    if (!file) continue;
    OwedErasure owed = decode_owed(file->read_start(file->size()), location / name);
    if (owed.revision <= through) found.push_back(std::move(owed));
  }
  return found;
}

void remove_owed(const Location& location, const std::vector<OwedErasure>& done) {
  for (const OwedErasure& owed : done) location.files.remove(owed.file);
  if (!done.empty()) location.files.sync_directory(location.path);
}

void remove_unclaimed_erasures(Engine& engine) {
  const Location& location = engine.location();
  std::vector<std::string> names = location.files.list(location.path);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with(owed_prefix); });
  if (names.empty()) return;
  const Engine::Writer writer(engine);
  const std::vector<std::string> prefixes = prefixes_of_archives(writer.state().view);
  for (const std::string& name : names) {
    const auto claims = [&](const std::string& prefix) { return name.starts_with(prefix); };
    if (std::ranges::none_of(prefixes, claims)) location.files.remove(location / name);
  }
}

}  // namespace wakedb::detail
