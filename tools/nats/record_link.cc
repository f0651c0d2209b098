#include "nats/record_link.h"

#include <flatbuffers/flatbuffers.h>
#include <xxhash.h>

namespace wakedb::nats {

std::uint64_t link_of(std::string_view record) { return XXH3_64bits(record.data(), record.size()); }

std::optional<std::uint64_t> previous_link_of(const std::string& record) {
  // The third field of Record, to which fields are only ever added.
  const flatbuffers::voffset_t previous_chain = flatbuffers::FieldIndexToOffset(2);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(record.data());
  flatbuffers::Verifier verifier(bytes, record.size());
  if (verifier.VerifyOffset(0) == 0) return std::nullopt;
  const auto* table = flatbuffers::GetRoot<flatbuffers::Table>(bytes);
  if (!table->VerifyTableStart(verifier) ||
      !table->VerifyField<std::uint64_t>(verifier, previous_chain, sizeof(std::uint64_t))) {
    return std::nullopt;
  }
  return table->GetField<std::uint64_t>(previous_chain, 0);
}

}  // namespace wakedb::nats
