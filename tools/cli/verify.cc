#include <fmt/format.h>
#include <wakedb/admin.h>

#include <algorithm>

#include "archive_target.h"
#include "clock_stretches.h"
#include "history_gaps.h"
#include "json_number.h"
#include "parameters.h"
#include "program/json_input.h"
#include "program/json_parts.h"
#include "program/quantities.h"
#include "program/text_parts.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

/// A line that `digest` printed.
struct KeptDigest {
  Revision after = 0;
  Revision to = 0;
  std::string sha256;
};

KeptDigest parse_digest(std::string_view object) {
  const std::vector<program::JsonMember> members = program::json_members(object);
  const auto member = [&](std::string_view name) {
    return std::ranges::count(members, name, &program::JsonMember::name) == 1
               ? std::ranges::find(members, name, &program::JsonMember::name)->value
               : std::string_view();
  };
  const auto after = json_whole_number(member("after"));
  const auto to = json_whole_number(member("to"));
  const std::string sha256 = member("sha256").starts_with('"')
                                 ? program::lower_case(program::json_unquoted(member("sha256")))
                                 : "";
  if (!after || !to || *after > *to || sha256.size() != 64 ||
      sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                R"(it is not a line of "wakedb digest", with "after", "to" and "sha256")");
  }
  return {*after, *to, sha256};
}

std::vector<KeptDigest> read_digests(const std::string& path) {
  program::TextInput input(path, {});
  program::JsonInput objects(input);
  std::vector<KeptDigest> digests;
  try {
    while (const auto object = objects.next()) digests.push_back(parse_digest(*object));
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("{}, line {}: {}", input.name(), objects.line(), error.what()));
  }
  if (digests.empty()) {
    throw Error(ErrorCode::invalid_argument, fmt::format("{} holds no digest", input.name()));
  }
  return digests;
}

/// A range that an erasure voided, or that was trimmed, is reported last, so that it does not hide
/// one that was rewritten.
void check_digests(const Database& database, const std::vector<KeptDigest>& digests,
                   ProgressLine& progress) {
  std::optional<Error> voided;
  std::optional<Error> trimmed;
  for (const KeptDigest& kept : digests) {
    const std::string range = fmt::format("revisions after {} up to {}", kept.after, kept.to);
    if (const Revision last = database.revision(); kept.to > last) {
      throw Error(ErrorCode::damaged,
                  fmt::format("there is a digest of {}, but the log ends at {}", range, last));
    }
    Digest found;
    try {
      found = digest(database, kept.after, kept.to, progress.by_share("Hashing"));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed) throw;
      trimmed = Error(error.code(),
                      fmt::format("the digest of {} cannot be checked: {}", range, error.what()));
      continue;
    }
    if (found.text == kept.sha256) continue;
    if (found.voided_at) {
      voided = Error(ErrorCode::damaged,
                     fmt::format("{} do not match their digest: a logged erasure has changed "
                                 "revision {}, which release 1.0 wrote, and that voids every "
                                 "earlier digest of it. Take a new digest of the range",
                                 range, *found.voided_at));
      continue;
    }
    throw Error(ErrorCode::damaged, fmt::format("{} do not match their digest: the history was "
                                                "rewritten, or the digest is another database's",
                                                range));
  }
  if (voided) throw Error(*voided);
  if (trimmed) throw Error(*trimmed);
}

void verify_target(const Arguments& arguments, Output& output) {
  if (arguments.has("--digest")) throw UsageError("--digest checks a database, not an archive");
  const auto ranges = verify_archive(*open_target("verify", arguments.text(database_operand.name)));
  if (output.for_people()) {
    output.line(output.styled(Style::green, "No damage in") + " the archive. It can restore:");
  }
  for (const auto& [line, first, last] : ranges) {
    output.line(output.for_people()
                    ? fmt::format("  line {}: revisions {} to {}", line, first, last)
                    : fmt::format(R"({{"line":{},"first":{},"last":{}}})", line, first, last));
  }
}

void verify_all(const Arguments& arguments, Output& output) {
  if (arguments.has("--archive")) return verify_target(arguments, output);
  std::vector<KeptDigest> digests;
  if (arguments.has("--digest")) digests = read_digests(arguments.text("--digest"));
  ProgressLine progress;
  const Verified verified = verify_database(arguments.text(database_operand.name),
                                            {.progress = progress.by_share("Verifying")});
  const Database database = open_to_read(arguments);
  check_digests(database, digests, progress);
  const std::optional<Revision> erasure = database.stats().unfinished_erasure;
  progress.clear();

  if (!output.for_people()) {
    return output.line(
        fmt::format(R"({{"revision":{},"floor":{},"rows":{},"index_entries":{},"digests":{}{}{}}})",
                    verified.revision, verified.floor, verified.rows, verified.index_entries,
                    digests.size(), stretches_json(verified.clock_stretches),
                    erasure ? fmt::format(R"(,"unfinished_erasure":{})", *erasure) : ""));
  }
  output.line(fmt::format("{} revisions {} to {}, and {} with their secondary indexes.",
                          output.styled(Style::green, "No damage in"), verified.floor,
                          verified.revision, program::counted(verified.rows, "row")));
  if (verified.floor > 0) {
    output.line(fmt::format("The floor is {}: earlier history was trimmed.", verified.floor));
  }
  if (erasure)
    output.line("There is an unfinished erasure " + unfinished_erasure_text(*erasure) + ".");
  if (!verified.clock_stretches.empty()) {
    output.line("The clock leapt between these stretches of the log, which is not damage:");
  }
  for (const auto& stretch : verified.clock_stretches) output.line("  " + stretch_text(stretch));
  if (!digests.empty())
    output.line(fmt::format("{} matched.", program::counted(digests.size(), "digest")));
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .summary = "Check the log, the tables and their secondary indexes",
          .details =
              "It checks every checksum and the chain, and that the log gives exactly what is\n"
              "stored. It changes nothing, and works beside writers. On damage it names the\n"
              "first bad revision, or the table and key, and exits with 3.",
          .parameters = {database_operand,
                         {.name = "--digest",
                          .value = "FILE",
                          .help = "Also check these lines of \"digest\"; - is standard input"},
                         {.name = "--archive",
                          .help = "DB is an archive: check its files, and list its revisions"}},
          .examples = {"wakedb verify state", "wakedb verify state --digest state.digests"},
          .run = verify_all};
}

}  // namespace wakedb::cli
