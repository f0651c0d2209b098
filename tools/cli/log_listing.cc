#include "log_listing.h"

#include "inspect/change_csv.h"
#include "parameters.h"
#include "transaction_output.h"

namespace wakedb::cli {

std::vector<Parameter> with_listing_parameters(std::vector<Parameter> own) {
  own.insert(own.end(), {{.name = "--field",
                          .value = "F",
                          .help = "Only changes to this field, such as owner or limits.cpu",
                          .repeated = true},
                         type_option,
                         actor_option,
                         after_option,
                         to_option,
                         {.name = "--limit", .value = "N", .help = "At most N transactions"},
                         {.name = "--reverse", .help = "Newest first"},
                         csv_flag,
                         reveal_flag});
  return own;
}

LogFilter listing_filter(const Arguments& arguments) {
  return {.types = arguments.all(type_option.name),
          .actors = arguments.all(actor_option.name),
          .fields = arguments.all("--field"),
          .reverse = arguments.has("--reverse")};
}

LogListing::LogListing(const Arguments& arguments, Output& output, bool has_heading)
    : output_(output),
      hide_(hidden_fields(arguments)),
      is_csv_(wants_csv(arguments)),
      room_(arguments.number("--limit").value_or(UINT64_MAX)) {
  if (is_csv_ && !has_heading) print_csv_line(output, inspect::transaction_csv_header());
}

void LogListing::add(const LogEntry& entry) {
  --room_;
  if (!is_csv_) return print_transaction(output_, entry, hide_);
  inspect::write_transaction_csv(
      entry, hide_, [this](const std::string& line) { print_csv_line(output_, line); });
}

}  // namespace wakedb::cli
