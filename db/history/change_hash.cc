#include "history/change_hash.h"

#include "os/bytes.h"

namespace wakedb::detail {

ChangeHasher::Evidence ChangeHasher::evidence(const format::Record& record, std::uint32_t ordinal,
                                              format::Fate fate) {
  const format::Change& change = *record.changes()->Get(ordinal);
  Evidence left{std::string(view_of(change.salt())), std::string(view_of(change.hashes()))};
  if (record.salt() != nullptr) {
    left.salt = salt_from(std::string("b").append(bytes_of(ordinal)), view_of(record.salt()));
  }
  if (left.salt.empty()) return left;

  const auto hash_image = [&](const ByteVector* image) {
    const Sha256::Hash hash = sha_.of({"i", left.salt, view_of(image)});
    left.hashes.append(hash.data(), hash.size());
  };
  if (change.fate() == format::Fate::kept && fate != format::Fate::kept) {
    hash_image(change.before());
    left.salt = salt_from("a", left.salt);
  }
  if (fate == format::Fate::erased) {
    hash_image(change.after());
    left.salt.clear();
  }
  return left;
}

std::string ChangeHasher::salt_from(std::string_view purpose, std::string_view salt) {
  return {sha_.of({purpose, salt}).data(), SaltSource::salt_bytes};
}

}  // namespace wakedb::detail
