#include "made_database.h"

#include <fmt/format.h>

#include "notice.h"

namespace wakedb::cli {

void print_made_database(Output& output, std::string_view command, const std::string& target,
                         const std::optional<RevisionOrTime>& asked, Revision revision) {
  if (const auto wanted = asked ? asked->revision() : std::nullopt; wanted && revision > *wanted) {
    notice(command,
           fmt::format(
               "the revisions after {} only stand for transactions that have expired, or repeat an "
               "erasure; a row whose state at that time was erased is left out",
               *wanted));
  }
  output.line(output.for_people() ? fmt::format("Made {} as of revision {}.",
                                                output.styled(Style::bold, target), revision)
                                  : fmt::format(R"({{"revision":{}}})", revision));
}

}  // namespace wakedb::cli
