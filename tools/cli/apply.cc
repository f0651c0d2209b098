#include <fmt/format.h>
#include <wakedb/json.h>

#include <deque>

#include "parameters.h"
#include "program/json_input.h"
#include "program/quantities.h"
#include "program/stop_signal.h"
#include "transaction_request.h"

namespace wakedb::cli {
namespace {

// How far writing may run ahead of the disk.
constexpr std::size_t most_pending_commits = 4096;
constexpr std::size_t most_pending_bytes = std::size_t{16} << 20;

// How long a line that stops short on a pipe may wait for its rest, before it is answered.
constexpr std::chrono::seconds patience_for_rest(2);

// A commit could not be made durable or reported, through no fault of the line being read.
class Unacknowledged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reports commits in order, each once it is durable.
class Acknowledger {
 public:
  explicit Acknowledger(Output& output) : output_(output) {}

  void add(PendingCommit commit, std::uint64_t line, std::size_t bytes) {
    pending_.push_back({std::move(commit), line, bytes});
    pending_bytes_ += bytes;
    last_line_ = line;
    if (is_full()) report(false);
  }

  // Answers a transaction that was refused, after all that came before it.
  void add_refusal(const Error& error, std::uint64_t line) {
    report(true);
    const std::string message = fmt::format("line {}: {}", line, error.what());
    if (output_.for_people()) {
      output_.line(fmt::format("{}  {}", output_.styled(Style::red, "refused"),
                               output_.styled(Style::plain, message)));
    } else {
      std::string answer = R"({"error":)";
      append_json_string(answer, message);
      output_.line(fmt::format(R"({},"code":"{}"}})", answer, to_string(error.code())));
    }
    report(true);
  }

  // Reports what is durable already, and waits for as much as keeps within the bounds, or for all.
  void report(bool all) {
    try {
      while (!pending_.empty() && (all || is_full() || pending_.front().commit.ready())) {
        print(wait_for_oldest());
      }
      output_.flush();
    } catch (const Unacknowledged&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw Unacknowledged(last_line_ == 0 ? error.what()
                                           : fmt::format("{}; stopped after applying line {}",
                                                         error.what(), last_line_));
    }
  }

 private:
  struct Pending {
    PendingCommit commit;
    std::uint64_t line;
    std::size_t bytes;
  };

  bool is_full() const {
    return pending_.size() >= most_pending_commits || pending_bytes_ >= most_pending_bytes;
  }

  Commit wait_for_oldest() {
    const Pending oldest = std::move(pending_.front());
    pending_.pop_front();
    pending_bytes_ -= oldest.bytes;
    try {
      return oldest.commit.wait();
    } catch (const Error& error) {
      throw Unacknowledged(
          fmt::format("lines {} to {}: {}", oldest.line, last_line_, error.what()));
    }
  }

  void print(const Commit& commit) {
    if (output_.for_people()) {
      output_.line(fmt::format(
          "{}  {}", output_.styled(Style::yellow, fmt::format("revision {}", commit.revision)),
          program::counted(commit.changes, "change")));
    } else {
      output_.line(
          fmt::format(R"({{"revision":{},"changes":{}}})", commit.revision, commit.changes));
    }
  }

  Output& output_;
  std::deque<Pending> pending_;
  std::size_t pending_bytes_ = 0;
  std::uint64_t last_line_ = 0;
};

// Whether the fault lies in one transaction, so that the next may well succeed.
bool is_refusal(ErrorCode code) {
  return code == ErrorCode::invalid_argument || code == ErrorCode::not_found ||
         code == ErrorCode::conflict || code == ErrorCode::unique_violation ||
         code == ErrorCode::limit_exceeded;
}

// Returns how many transactions were refused. Without `keep_going`, the first of them throws.
std::uint64_t commit_each(program::JsonInput& input, const Database& database,
                          Acknowledger& acknowledger, bool keep_going) {
  for (std::uint64_t refused = 0;;) {
    std::optional<std::string_view> object;
    try {
      object = input.next();
      if (!object) return refused;
      const TransactionRequest request(*object);
      acknowledger.add(
          database.write_async(request.info(), [&](WriteTxn& txn) { request.perform(txn); }),
          input.line(), object->size());
    } catch (const Error& error) {
      const std::uint64_t line = input.line();
      if (!keep_going || !is_refusal(error.code())) throw;
      acknowledger.add_refusal(error, line);
      ++refused;
      if (!object && !input.skip_refused_line()) throw;
    }
  }
}

void apply(const Arguments& arguments, Output& output) {
  const Database database = open_to_write(
      arguments, arguments.has("--buffered") ? Durability::buffered : Durability::synced);
  const program::StopSignal signal({.grace = std::chrono::seconds(10)});
  Acknowledger acknowledger(output);
  program::TextInput text(arguments.text("FILE"),
                          {.before_read = [&](bool will_wait) { acknowledger.report(will_wait); },
                           .stop = signal.token()});
  program::JsonInput input(text, patience_for_rest);
  std::uint64_t refused = 0;
  try {
    refused = commit_each(input, database, acknowledger, arguments.has("--keep-going"));
  } catch (const Error& error) {
    acknowledger.report(true);
    throw Error(error.code(),
                fmt::format("{}, line {}: {}", text.name(), input.line(), error.what()));
  } catch (const std::bad_alloc&) {
    acknowledger.report(true);
    throw std::runtime_error(fmt::format("{}, line {}: out of memory", text.name(), input.line()));
  }
  acknowledger.report(true);
  database.close();
  if (refused != 0) {
    throw std::runtime_error(fmt::format("refused {}", program::counted(refused, "transaction")));
  }
}

constexpr std::string_view details =
    R"(Each line is one transaction, of which only "ops" is required:

  {"type":"AssignTask","actor":"ana","reason":"ticket 12","ops":[
    {"put":"tasks","row":{"project":"web","id":7},"if_revision":0},
    {"patch":"tasks","key":["web",8],"set":{"owner":"bo"}},
    {"delete":"tasks","key":["web",9]}]}

A put replaces a row and a patch sets some of its fields, by name or by a path
such as "limits.memory". Both keep the secret and event_omit fields that they
leave out; null clears one. "if_revision" is the row's modified revision, or 0
if it must not exist.

Each transaction is answered once it is durable. Nothing is written of one that
is refused, and the earlier ones stay. It ends the command, unless --keep-going
is given.)";

}  // namespace

Command apply_command() {
  return {
      .name = "apply",
      .summary = "Commit transactions from JSON",
      .details = details,
      .parameters = {database_operand,
                     {.name = "FILE", .help = "The transactions, or - for standard input"},
                     {.name = "--buffered",
                      .help = "Answer before the sync: power loss may take back the last second"},
                     {.name = "--keep-going",
                      .help = "Answer a refused transaction with its error, and go on"},
                     timeout_option},
      .examples = {"wakedb apply state changes.jsonl",
                   R"(echo '{"ops":[{"delete":"tasks","key":["web",9]}]}' | wakedb apply state -)"},
      .run = apply};
}

}  // namespace wakedb::cli
