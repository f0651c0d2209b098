#include <wakedb/consumer.h>
#include <wakedb/subscription.h>

#include "inspect/revision_argument.h"
#include "log_range.h"
#include "notice.h"
#include "parameters.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

SubscribeOptions subscribe_options(const Database& database, const Arguments& arguments,
                                   const LogRange& range) {
  SubscribeOptions options{.namespaces = arguments.all("--namespace"),
                           .types = arguments.all("--type"),
                           .start = Start::after(range.after()),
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
    if (batch.empty()) return;
    if (!output_.for_people()) return output_.line(to_json(batch));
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
                                      const LogRange& range) {
  const SubscribeOptions wanted = subscribe_options(database, arguments, range);
  ConsumerOptions options{.name = arguments.text("--consumer"),
                          .topics = wanted.topics,
                          .namespaces = wanted.namespaces,
                          .types = wanted.types,
                          .reposition = arguments.has(after_option.name)};
  if (options.reposition || arguments.has("--snapshot")) options.start = wanted.start;
  // Not the present revision: a snapshot that begins again may be newer than that.
  if (arguments.has(to_option.name)) options.to = wanted.to;

  if (auto consumer = Consumer::open(database, options, Wait::none())) return consumer;
  if (!arguments.has(follow_flag.name)) {
    throw Error(ErrorCode::busy, "another instance of consumer '" + options.name +
                                     "' is active; with --follow, this one would stand by");
  }
  notice("events", "another instance is active: standing by");
  return Consumer::open(database, options, range.stop());
}

void print_as_consumer(const Arguments& arguments, EventOutput& events) {
  const Database database = open_to_manage(arguments);
  const LogRange range(database, arguments);
  std::optional<Consumer> consumer = open_consumer(database, arguments, range);
  if (!consumer) return;
  const Wait wait = arguments.has(follow_flag.name) ? Wait(range.stop()) : Wait::none();
  while (const MaybeBatch batch = consumer->next(wait)) {
    if (!batch->is_snapshot() && batch->revision() > range.to()) break;
    events.add(*batch);
    events.flush();
    consumer->acknowledge();
  }
  consumer->flush();
}

void print_events(const Arguments& arguments, Output& output) {
  if (arguments.has("--snapshot") && arguments.has(after_option.name)) {
    throw UsageError("--snapshot starts from the present, so it cannot go with --after");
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
          "A --consumer resumes where it left off, and its position passes a frame only\n"
          "once that is written. --snapshot applies only to a new name, and --after moves\n"
          "an old one. If the name is active, --follow stands by to take over.",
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
           follow_flag},
      .examples = {"wakedb events state --topic Task:ana --after now --follow",
                   "wakedb events state --snapshot --follow",
                   "wakedb events state --consumer audit --follow"},
      .run = print_events};
}

}  // namespace wakedb::cli
