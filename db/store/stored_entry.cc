#include "store/stored_entry.h"

#include "os/bytes.h"

namespace wakedb::detail {
namespace {

constexpr std::uint32_t has_revisions = 1U << 31U;

struct Prefix {
  std::uint32_t checksum = 0;
  std::uint32_t size = 0;
};

struct Revisions {
  Revision created = 0;
  Revision modified = 0;
  std::uint32_t ordinal = 0;
  std::uint32_t key_hash = 0;
};

// These are stored as they are.
static_assert(sizeof(Prefix) == 8 && offsetof(Prefix, checksum) == 0 &&
              offsetof(Prefix, size) == 4);
static_assert(sizeof(Revisions) == 24 && offsetof(Revisions, created) == 0 &&
              offsetof(Revisions, modified) == 8 && offsetof(Revisions, ordinal) == 16 &&
              offsetof(Revisions, key_hash) == 20);

std::uint32_t short_key_hash(std::string_view key) {
  return static_cast<std::uint32_t>(hash(key.substr(0, max_short_key_bytes)));
}

std::uint32_t checksum_of(std::string_view key, std::string_view value) {
  constexpr std::size_t skipped = sizeof Prefix::checksum;
  const std::uint64_t value_hash = hash({value.data() + skipped, value.size() - skipped});
  return static_cast<std::uint32_t>(hash(key) + value_hash);
}

[[gnu::noinline]] bool is_stored_as(std::string_view key, std::string_view stored,
                                    std::uint64_t database_id) {
  std::string storage;
  return stored_key(key, database_id, storage) == stored;
}

}  // namespace

std::string_view stored_key(std::string_view key, std::uint64_t database_id, std::string& storage) {
  if (!is_long_key(key)) return key;
  storage = key.substr(0, max_short_key_bytes);
  storage += bytes_of(wide_hash(key, database_id));
  return storage;
}

std::size_t stored_value_bytes(std::string_view key, const Entry& entry) {
  return sizeof(Prefix) + (entry.modified != 0 ? sizeof(Revisions) : 0) +
         padded(entry.data.size()) + (is_long_key(key) ? key.size() : 0);
}

void write_stored_value(std::string_view key, const Entry& entry, char* out) {
  char* at = out + sizeof(Prefix);
  const auto append = [&at](std::string_view bytes) { at += bytes.copy(at, bytes.size()); };
  Prefix prefix{.size = static_cast<std::uint32_t>(entry.data.size())};
  if (entry.modified != 0) {
    prefix.size |= has_revisions;
    append(bytes_of(Revisions{entry.created, entry.modified, entry.ordinal, short_key_hash(key)}));
  }
  append(entry.data);
  at = std::fill_n(at, padded(entry.data.size()) - entry.data.size(), '\0');
  if (is_long_key(key)) append(key);

  std::memcpy(out, &prefix, sizeof prefix);
  prefix.checksum = checksum_of(key, {out, at});
  std::memcpy(out, &prefix, sizeof prefix);
}

bool read_stored(std::string_view key, std::string_view value, std::uint64_t database_id,
                 KeyedEntry& found) {
  Prefix prefix;
  if (value.size() < sizeof prefix) return false;
  std::memcpy(&prefix, value.data(), sizeof prefix);
  const std::size_t data_at =
      sizeof prefix + ((prefix.size & has_revisions) != 0 ? sizeof(Revisions) : 0);
  const std::size_t data_bytes = prefix.size & ~has_revisions;
  const std::size_t data_end = data_at + padded(data_bytes);

  // The sizes are compared before anything is hashed, as a damaged one could lead out of the file.
  constexpr std::size_t max_key_bytes = std::size_t{1} << 24;
  if (value.size() < data_end || value.size() - data_end > (is_long_key(key) ? max_key_bytes : 0)) {
    return false;
  }
  if (is_long_key(key)) {
    const std::string_view full_key = value.substr(data_end);
    if (!is_stored_as(full_key, key, database_id)) return false;
    key = full_key;
  }
  if (prefix.checksum != checksum_of(key, value)) return false;

  Revisions revisions;
  if (data_at > sizeof prefix)
    std::memcpy(&revisions, value.data() + sizeof prefix, sizeof revisions);
  found.key = key;
  found.entry = {value.substr(data_at, data_bytes), revisions.created, revisions.modified,
                 revisions.ordinal};
  return true;
}

std::optional<KeyedEntry> read_stored(std::string_view key, std::string_view value,
                                      std::uint64_t database_id) {
  KeyedEntry found;
  return read_stored(key, value, database_id, found) ? std::optional(found) : std::nullopt;
}

std::string_view unchecked_row_in(std::string_view value) {
  return value.substr(std::min(value.size(), sizeof(Prefix) + sizeof(Revisions)));
}

bool key_is_intact(std::string_view key, std::string_view value, std::uint64_t database_id) {
  if (is_long_key(key) || value.size() < sizeof(Prefix) + sizeof(Revisions) ||
      (from_bytes<Prefix>(value).size & has_revisions) == 0) {
    return read_stored(key, value, database_id).has_value();
  }
  return from_bytes<Revisions>(value.substr(sizeof(Prefix))).key_hash == short_key_hash(key);
}

}  // namespace wakedb::detail
