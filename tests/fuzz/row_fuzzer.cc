// The row verifier. The input is the bytes of a row, and is tried in each table of the sample.

#include "fuzz/row_checks.h"
#include "fuzz/target.h"

namespace wakedb::fuzz {

bool try_input(std::string_view input) {
  bool accepted = false;
  for (const TableDef& table : sample_schema().tables()) {
    // Unlike a RowBuffer, this is not padded, so that reading one byte too many is caught.
    const std::vector<char> bytes(input.begin(), input.end());
    const Row row{&table, {bytes.data(), bytes.size()}};
    if (!accepts([&] { verify_row(row); })) continue;
    check_row(row);
    accepted = true;
  }
  return accepted;
}

}  // namespace wakedb::fuzz
