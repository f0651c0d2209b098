#include <fmt/format.h>
#include <wakedb/admin.h>

#include "parameters.h"
#include "program/quantities.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

void pack_log(const Arguments& arguments, Output& output) {
  const Database database = open_to_manage(arguments);
  ProgressLine progress;
  const Packed packed = pack(database, progress.by_share("Packing"));
  progress.clear();
  if (!output.for_people()) {
    return output.line(fmt::format(R"({{"bytes_before":{},"bytes_after":{}}})", packed.bytes_before,
                                   packed.bytes_after));
  }
  // Other programs may have written more meanwhile than it saved.
  output.line(packed.bytes_after < packed.bytes_before
                  ? fmt::format("The log went from {} to {}, which saves {}.",
                                program::size_text(packed.bytes_before),
                                program::size_text(packed.bytes_after),
                                program::size_text(packed.bytes_before - packed.bytes_after))
                  : fmt::format("The log is packed. It takes {}, which is no less than before.",
                                program::size_text(packed.bytes_after)));
}

}  // namespace

Command pack_command() {
  return {.name = "pack",
          .summary = "Compress the log, and remove what has left history",
          .details =
              "Programs that write pack old log by themselves, and this packs all of it now. It\n"
              "first applies the retention policy and each table's short history. Afterwards no\n"
              "file of DB holds what was trimmed, has expired or was erased. It also completes\n"
              "a \"forget\" that was interrupted.",
          .parameters = {database_operand, timeout_option},
          .examples = {"wakedb pack state"},
          .run = pack_log};
}

}  // namespace wakedb::cli
