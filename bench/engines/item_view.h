#pragma once

#include "item.h"
#include "items.wakedb.h"

namespace wakedb::bench {

inline std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A row of wakedb's, as the model has it.
inline Item to_item(const bench_schema::ItemView& view) {
  return {as_text(view.key()), view.owner(), view.version(), as_text(view.payload())};
}

}  // namespace wakedb::bench
