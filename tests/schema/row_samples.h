#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <cstddef>
#include <random>
#include <string>
#include <string_view>

namespace wakedb::testing {

/// A schema from its declarations, without the include.
Schema schema_of(std::string_view declarations);

/// The table "things", with a field of every sort. Its key is `id`, a string.
const TableDef& things();

/// The thing "k" with these further members.
RowBuffer thing(std::string_view members);

/// A random thing as JSON. Each of its secrets that is text begins with "s3cr3t".
std::string random_thing(std::mt19937_64& random);

/// `bytes` with a few of them changed, or cut short.
std::string mutated(std::string_view bytes, std::mt19937_64& random);

std::string repeated(std::string_view text, std::size_t times);

}  // namespace wakedb::testing
