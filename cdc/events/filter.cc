#include "events/filter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/detail/in_quotes.h>

#include <set>

namespace wakedb {

TopicFilter TopicFilter::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return text;
  return {text.substr(0, colon), text.substr(colon + 1)};
}

namespace detail {
namespace {

constexpr std::string_view wildcard = "*";

NameSet all_if_empty(const std::vector<std::string>& names) {
  NameSet set;
  if (names.empty()) set.add(wildcard);
  for (const std::string& name : names) set.add(name);
  return set;
}

using Names = std::set<std::string_view>;

std::string describe_unknown(std::string_view kind, std::string_view name, const Names& known) {
  return fmt::format("unknown {} {}; the schema has {}", kind, in_quotes(name),
                     known.empty() ? "none" : fmt::to_string(fmt::join(known, ", ")));
}

void check_topics(const SubscribeOptions& options, const Schema& schema) {
  Names topics;
  for (const TableDef* table : schema.tables_in_history()) topics.insert(table->topic);
  topics.erase("");
  for (const TopicFilter& wanted : options.topics) {
    if (wanted.topic == wildcard || topics.contains(wanted.topic)) continue;
    std::string message = describe_unknown("topic", wanted.topic, topics);
    if (const TableDef* table = schema.find_table(wanted.topic)) {
      message += fmt::format(
          "; table {} has {}", in_quotes(table->name),
          table->topic.empty() ? "no topic attribute" : "topic " + in_quotes(table->topic));
    }
    throw Error(ErrorCode::invalid_argument, message);
  }
}

void check_types(const SubscribeOptions& options, const Schema& schema) {
  if (schema.messages().empty()) return;
  Names types;
  for (const auto messages : {schema.messages(), schema.retired_messages()}) {
    for (const MessageDef& message : messages)
      types.insert(event_type_of(message, options.complete));
  }
  types.erase("");
  for (const std::string& type : options.types) {
    if (type == wildcard || type == snapshot_type || types.contains(type)) continue;
    std::string text = describe_unknown("event type", type, types);
    for (const MessageDef& message : schema.messages()) {
      if (message.name != type || message.event.empty()) continue;
      text += fmt::format("; message type {} makes {}", in_quotes(type), in_quotes(message.event));
    }
    throw Error(ErrorCode::invalid_argument, text);
  }
}

}  // namespace

void NameSet::add(std::string_view name) {
  if (name == wildcard) {
    all_ = true;
  } else {
    sorted_.emplace(std::lower_bound(sorted_.begin(), sorted_.end(), name), name);
  }
}

bool NameSet::any_holds(char letter) const {
  return std::ranges::any_of(
      sorted_, [&](const std::string& name) { return name.find(letter) != std::string::npos; });
}

Filter::Filter(const SubscribeOptions& options)
    : topics_(options.topics),
      namespaces_(all_if_empty(options.namespaces)),
      types_(all_if_empty(options.types)),
      complete_(options.complete) {
  if (topics_.empty()) topics_.emplace_back(wildcard);
  // In this order, each key is added at the end of its set.
  std::ranges::sort(topics_, {}, &TopicFilter::key);
}

NameSet Filter::keys_of(std::string_view topic) const {
  NameSet keys;
  for (const TopicFilter& wanted : topics_) {
    if (wanted.topic == topic || wanted.topic == wildcard) keys.add(wanted.key);
  }
  return keys;
}

std::string_view event_type_of(const MessageDef& message, bool complete) {
  return message.event.empty() && complete ? message.name : message.event;
}

void refuse_unknown_names(const SubscribeOptions& options, const Schema& schema) {
  check_topics(options, schema);
  check_types(options, schema);
}

}  // namespace detail
}  // namespace wakedb
