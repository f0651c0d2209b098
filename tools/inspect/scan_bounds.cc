#include "inspect/scan_bounds.h"

#include <fmt/format.h>

#include "inspect/key_argument.h"

namespace wakedb::inspect {

Scan narrow(Scan scan, const std::vector<FieldPath>& fields, const program::Arguments& arguments,
            const std::string& dashes) {
  std::size_t fixed = 0;
  std::string storage;
  const auto value_of = [&](std::string_view name, const std::string& text) {
    if (fixed == fields.size()) {
      throw program::UsageError(fmt::format("no field is left for {}{}: the scan is ordered by {}",
                                            dashes, name, field_names(fields)));
    }
    return parse_text(fields[fixed].leaf(), text, storage);
  };
  for (const std::string& text : arguments.all(dashes + "eq")) {
    scan = std::move(scan).eq(value_of("eq", text));
    ++fixed;
  }
  for (const std::string& text : arguments.all(dashes + "from")) {
    scan = std::move(scan).from(value_of("from", text));
  }
  for (const std::string& text : arguments.all(dashes + "to")) {
    scan = std::move(scan).to(value_of("to", text));
  }
  for (const std::string& text : arguments.all(dashes + "prefix")) {
    // The library refuses a prefix of a field that is not text, and names it.
    const Value start = value_of("prefix", text);
    const auto* bytes = std::get_if<std::string_view>(&start.variant());
    scan = std::move(scan).prefix(bytes != nullptr ? *bytes : text);
  }
  return scan;
}

}  // namespace wakedb::inspect
