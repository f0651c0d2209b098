#include <fmt/format.h>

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

void apply(const Arguments& arguments, Output& output) {
  const Database database = Database::open(
      arguments.text(database_operand.name),
      {.durability = arguments.has("--buffered") ? Durability::buffered : Durability::synced});
  const program::StopSignal signal({.grace = std::chrono::seconds(10)});
  Acknowledger acknowledger(output);
  program::TextInput text(arguments.text("FILE"),
                          {.before_read = [&](bool will_wait) { acknowledger.report(will_wait); },
                           .stop = signal.token()});
  program::JsonInput input(text);
  try {
    while (const std::optional<std::string_view> object = input.next()) {
      const TransactionRequest request(*object);
      acknowledger.add(
          database.write_async(request.info(), [&](WriteTxn& txn) { request.perform(txn); }),
          input.line(), object->size());
    }
  } catch (const Error& error) {
    acknowledger.report(true);
    throw Error(error.code(),
                fmt::format("{}, line {}: {}", text.name(), input.line(), error.what()));
  } catch (const std::bad_alloc&) {
    acknowledger.report(true);
    throw;
  }
  acknowledger.report(true);
  database.close();
}

constexpr std::string_view details =
    R"(Each line is one transaction, of which only "ops" is required:

  {"type":"AssignTask","actor":"ana","reason":"ticket 12","ops":[
    {"put":"tasks","row":{"project":"web","id":7},"if_revision":0},
    {"patch":"tasks","key":["web",8],"set":{"owner":"bo"}},
    {"delete":"tasks","key":["web",9]}]}

"if_revision" is the row's modified revision, or 0 if it must not exist. Each
transaction is answered once it is durable. The first that is refused ends the
command: nothing of it is written, and the earlier ones stay.)";

}  // namespace

Command apply_command() {
  return {
      .name = "apply",
      .summary = "Commit transactions from JSON",
      .details = details,
      .parameters = {database_operand,
                     {.name = "FILE", .help = "The transactions, or - for standard input"},
                     {.name = "--buffered",
                      .help = "Answer before the sync: power loss may take back the last second"}},
      .examples = {"wakedb apply state changes.jsonl",
                   R"(echo '{"ops":[{"delete":"tasks","key":["web",9]}]}' | wakedb apply state -)"},
      .run = apply};
}

}  // namespace wakedb::cli
