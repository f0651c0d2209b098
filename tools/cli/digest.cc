#include <fmt/format.h>
#include <wakedb/admin.h>

#include "inspect/revision_argument.h"
#include "parameters.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

void print_digest(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Revision after = inspect::after_argument(database, arguments, after_option.name);
  // A digest is kept as evidence, so a range that is not all there is refused, and never shortened.
  const Revision to =
      inspect::optional_revision(database, arguments, to_option.name).value_or(database.revision());
  if (after > to && after <= database.revision()) {
    throw UsageError(fmt::format("--after {} comes later than --to {}", after, to));
  }
  ProgressLine progress;
  const Digest taken = digest(database, after, to, progress.by_share("Hashing"));
  progress.clear();
  // Even on a terminal, since this is the line to keep.
  output.line(fmt::format(R"({{"after":{},"to":{},"sha256":"{}"}})", after, to, taken.text));
}

}  // namespace

Command digest_command() {
  return {
      .name = "digest",
      .summary = "Print the SHA-256 of a range of the log",
      .details =
          "It is the same on every copy of a history. Keep the line where those who can\n"
          "write DB cannot, and \"verify --digest\" will show whether the range was rewritten.\n"
          "By default the range is all that the log keeps. Packing and erasure leave a\n"
          "digest as it is, and it does not cover tables with a short history.",
      .parameters = {database_operand, after_option, to_option},
      .examples = {"wakedb digest state >> /mnt/audit/state.digests"},
      .run = print_digest};
}

}  // namespace wakedb::cli
