#include <fmt/format.h>

#include "inspect/revision_argument.h"
#include "log_digest.h"
#include "parameters.h"

namespace wakedb::cli {
namespace {

void print_digest(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Revision after = inspect::after_argument(database, arguments, after_option.name);
  // A digest is kept as evidence, so a range that is not all there is refused, and never shortened.
  const Revision to =
      arguments.has(to_option.name)
          ? database.snapshot_at(inspect::revision_argument(database, arguments, to_option.name))
                .revision()
          : database.revision();
  if (after > to && after <= database.revision()) {
    throw UsageError(fmt::format("--after {} comes later than --to {}", after, to));
  }
  ProgressLine progress;
  const std::string digest = digest_of(database, after, to, progress);
  progress.clear();
  // Even on a terminal, since this is the line to keep.
  output.line(fmt::format(R"({{"after":{},"to":{},"sha256":"{}"}})", after, to, digest));
}

}  // namespace

Command digest_command() {
  return {
      .name = "digest",
      .summary = "Print the SHA-256 of a range of the log",
      .details =
          "It is the same on every copy of a history. Keep the line where those who can\n"
          "write DB cannot, and \"verify --digest\" will show whether the range was rewritten.\n"
          "By default the range is all that the log keeps.",
      .parameters = {database_operand, after_option, to_option},
      .examples = {"wakedb digest state >> /mnt/audit/state.digests"},
      .run = print_digest};
}

}  // namespace wakedb::cli
