#include <wakedb/consumer.h>
#include <wakedb/subscription.h>

#include "inspect/revision_argument.h"
#include "log_range.h"
#include "parameters.h"
#include "program/output_receipt.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

SubscribeOptions subscribe_options(const Database& database, const Arguments& arguments,
                                   const LogRange& range) {
  SubscribeOptions options{
      .namespaces = arguments.all("--namespace"),
      .types = arguments.all("--type"),
      .start = arguments.has(after_option.name) ? Start::after(range.after()) : Start::floor(),
      .to = range.to()};
  for (const std::string& topic : arguments.all("--topic")) {
    options.topics.push_back(TopicFilter::parse(topic));
  }
  if (arguments.has("--snapshot")) {
    // The snapshot may be newer than the end of the range.
    options.start = Start::snapshot();
    options.to.reset();
    if (arguments.has(to_option.name)) {
      options.to = inspect::revision_argument(database, arguments, to_option.name);
    }
  }
  return options;
}

/// Frames, or a table for people.
class EventOutput {
 public:
  explicit EventOutput(Output& output)
      : output_(output),
        table_(output, {{.title = "revision", .style = Style::yellow, .right_aligned = true},
                        {.title = "topic", .style = Style::cyan},
                        {.title = "type"},
                        {.title = "op"},
                        {.title = "namespace"},
                        {.title = "key"}}) {}

  void add(const Batch& batch) {
    if (batch.empty() && batch.erased_topics().empty()) return;
    if (!output_.for_people()) return output_.line(to_json(batch));
    for (const std::string_view topic : batch.erased_topics()) {
      table_.add({std::to_string(batch.revision()), std::string(topic), "", "(erased)", "", ""});
    }
    for (const Event& event : batch) {
      table_.add({std::to_string(event.revision()), std::string(event.topic()),
                  std::string(event.type()), std::string(to_string(event.op())),
                  std::string(event.event_namespace()), std::string(event.key())});
    }
  }

  void flush() {
    table_.flush();
    output_.flush();
  }

 private:
  Output& output_;
  TextTable table_;
};

void print_subscription(const Arguments& arguments, EventOutput& events) {
  const Database database = open_to_read(arguments);
  const LogRange range(database, arguments);
  Subscription feed = subscribe(database, subscribe_options(database, arguments, range));
  try {
    while (const MaybeBatch batch = range.next(feed, [&] { events.flush(); })) {
      events.add(*batch);
      if (batch->ends_snapshot() && !arguments.has(follow_flag.name)) break;
    }
  } catch (const Error&) {
    events.flush();
    throw;
  }
  events.flush();
}

/// Empty if a signal ends its standing by.
std::optional<Consumer> open_consumer(const Database& database, const Arguments& arguments,
                                      const LogRange& range, bool range_has_start) {
  const SubscribeOptions wanted = subscribe_options(database, arguments, range);
  ConsumerOptions options{.name = arguments.text("--consumer"),
                          .topics = wanted.topics,
                          .namespaces = wanted.namespaces,
                          .types = wanted.types,
                          .reposition = arguments.has(reposition_flag.name)};
  if (range_has_start || arguments.has("--snapshot")) options.start = wanted.start;
  // Not the present revision: a snapshot that begins again may be newer than that.
  if (arguments.has(to_option.name)) options.to = wanted.to;

  if (auto consumer = Consumer::open(database, options, Wait::none())) return consumer;
  stand_by_or_refuse("events", options.name, arguments);
  return Consumer::open(database, options, range.stop());
}

/// Whether --after says where the consumer starts.
bool starts_at_after(const Database& database, const Arguments& arguments) {
  if (!arguments.has(after_option.name)) return false;
  inspect::revision_or_time(arguments, after_option.name);  // Nonsense is refused in any case.
  return arguments.has(reposition_flag.name) ||
         !consumer_status(database, arguments.text("--consumer"));
}

/// Prints the frames that are already waiting behind the one at `revision`, and returns how many. A
/// Consumer gives out one batch at a time, so these come from a subscription with the same filter.
std::size_t print_ahead(const Database& database, SubscribeOptions options, Revision revision,
                        std::size_t most, EventOutput& events) {
  std::size_t count = 0;
  if (most == 0 || database.revision() <= revision) return count;
  options.start = Start::after(revision);
  Subscription ahead = subscribe(database, options);
  for (; count < most; ++count) {
    MaybeBatch batch;
    try {
      batch = ahead.next(Wait::none());
    } catch (const Error&) {
      break;  // The consumer meets the same error, once it has passed the frames before it.
    }
    if (!batch) break;
    events.add(*batch);
  }
  return count;
}

void print_as_consumer(const Arguments& arguments, EventOutput& events) {
  const Database database = open_to_manage(arguments);
  const bool has_start = starts_at_after(database, arguments);
  const LogRange range(database, has_start ? arguments : without_after(arguments));
  std::optional<Consumer> consumer = open_consumer(database, arguments, range, has_start);
  if (!consumer) return;

  SubscribeOptions filter = subscribe_options(database, arguments, range);
  filter.to = range.to();
  program::OutputReceipt receipt;
  const Wait wait = arguments.has(follow_flag.name) ? Wait(range.stop()) : Wait::none();
  while (const MaybeBatch batch = consumer->next(wait)) {
    if (!batch->is_snapshot() && batch->revision() > range.to()) break;
    events.add(*batch);
    std::size_t ahead = 0;
    if (!batch->is_snapshot()) {
      ahead =
          print_ahead(database, filter, batch->revision(), receipt.unconfirmed_limit() - 1, events);
    }
    events.flush();
    // The position does not move inside a snapshot.
    const bool moves = !batch->is_snapshot() || batch->ends_snapshot();
    if (moves && !receipt.wait(range.stop())) break;
    consumer->acknowledge();
    for (; ahead > 0 && consumer->next(Wait::none()); --ahead) consumer->acknowledge();
  }
  consumer->flush();
}

void print_events(const Arguments& arguments, Output& output) {
  if (arguments.has("--snapshot") && arguments.has(after_option.name)) {
    throw UsageError("--snapshot starts from the present, so it cannot go with --after");
  }
  if (arguments.has(reposition_flag.name) && !arguments.has("--consumer")) {
    throw UsageError("--reposition moves a consumer, so it needs --consumer");
  }
  EventOutput events(output);
  if (arguments.has("--consumer")) return print_as_consumer(arguments, events);
  print_subscription(arguments, events);
}

}  // namespace

Command events_command() {
  return {
      .name = "events",
      .summary = "Print the events that transactions made, oldest first",
      .details =
          "As JSON, each transaction's events are one frame, with the rows. Events never\n"
          "hold secrets. An event with no namespace matches every --namespace.\n\n"
          "A --consumer resumes where it left off. Its position passes a frame only once\n"
          "that has been read from the pipe, or is on the disk if the output is a file.\n"
          "--after and --snapshot say where a new name starts. An existing name ignores\n"
          "them, unless you add --reposition. If the name is active, --follow stands by to\n"
          "take over.",
      .parameters =
          {database_operand,
           after_option,
           to_option,
           {.name = "--topic",
            .value = "T[:KEY]",
            .help = "Only this topic, and key or filter key; * is any",
            .repeated = true},
           {.name = "--namespace", .value = "N", .help = "Only this namespace", .repeated = true},
           {.name = "--type", .value = "T", .help = "Only this event type", .repeated = true},
           {.name = "--snapshot", .help = "Start with an event for each row that exists"},
           {.name = "--consumer", .value = "NAME", .help = "Store the position under this name"},
           reposition_flag,
           follow_flag,
           timeout_option},
      .examples = {"wakedb events state --topic Task:ana --after now --follow",
                   "wakedb events state --snapshot --follow",
                   "wakedb events state --consumer audit --follow",
                   "wakedb events state --consumer audit --reposition --after 120"},
      .run = print_events};
}

}  // namespace wakedb::cli
