#include <wakedb/subscription.h>

#include "log_range.h"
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
      options.to = revision_argument(database, arguments, to_option.name);
    }
  }
  return options;
}

void add_rows(TextTable& table, const Batch& batch) {
  for (const Event& event : batch) {
    table.add({std::to_string(event.revision()), std::string(event.topic()),
               std::string(event.type()), std::string(to_string(event.op())),
               std::string(event.event_namespace()), std::string(event.key())});
  }
}

void print_events(const Arguments& arguments, Output& output) {
  if (arguments.has("--snapshot") && arguments.has(after_option.name)) {
    throw UsageError("--snapshot starts from the present, so it cannot go with --after");
  }
  const Database database = open_to_read(arguments);
  const LogRange range(database, arguments);
  Subscription feed = subscribe(database, subscribe_options(database, arguments, range));

  TextTable table(output, {{.title = "revision", .style = Style::yellow, .right_aligned = true},
                           {.title = "topic", .style = Style::cyan},
                           {.title = "type"},
                           {.title = "op"},
                           {.title = "namespace"},
                           {.title = "key"}});
  const auto flush = [&] {
    table.flush();
    output.flush();
  };
  try {
    while (const MaybeBatch batch = range.next(feed, flush)) {
      if (output.for_people()) {
        add_rows(table, *batch);
      } else if (!batch->empty()) {
        output.line(to_json(*batch));
      }
      if (batch->ends_snapshot() && !arguments.has(follow_flag.name)) break;
    }
  } catch (const Error&) {
    table.flush();
    throw;
  }
  flush();
}

}  // namespace

Command events_command() {
  return {
      .name = "events",
      .summary = "Print the events that transactions made, oldest first",
      .details =
          "As JSON, each transaction's events are one frame, with the rows. Events never\n"
          "hold secrets. An event with no namespace matches every --namespace.",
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
           follow_flag},
      .examples = {"wakedb events state --topic Task:ana --after now --follow",
                   "wakedb events state --snapshot --follow"},
      .run = print_events};
}

}  // namespace wakedb::cli
