#include "situation_json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <optional>
#include <utility>

#include "program/json_parts.h"

namespace wakedb::autoscale {
namespace {

using Names = std::initializer_list<std::string_view>;

std::string listed(Names names) {
  return fmt::to_string(fmt::join(names.begin(), names.end(), ", "));
}

// A JSON object that knows its place in the input, for messages. A null member counts as absent.
class Object {
 public:
  Object(std::string_view text, std::string path, Names known) : path_(std::move(path)) {
    members_ = program::json_members(text);
    for (const program::JsonMember& member : members_) {
      if (std::ranges::find(known, member.name) == known.end()) {
        refuse(member.name, fmt::format("is unknown; the members are {}", listed(known)));
      }
      if (&*std::ranges::find(members_, member.name, &program::JsonMember::name) != &member) {
        refuse(member.name, "is given twice");
      }
    }
  }

  bool has(std::string_view name) const { return find(name).has_value(); }

  std::string text(std::string_view name) const {
    return program::json_unquoted(value(name, '"', "must be a string"));
  }

  template <typename Integer>
  Integer integer(std::string_view name) const {
    std::string_view digits = value(name);
    // Some writers of JSON print a whole number as 3.0.
    if (const std::size_t last = digits.find_last_not_of('0');
        last < digits.size() - 1 && digits[last] == '.') {
      digits = digits.substr(0, last);
    }
    Integer result = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), result);
    if (error == std::errc() && end == digits.end()) return result;
    refuse(name,
           fmt::format("is {:.40}, but must be a whole number from {} to {}", value(name),
                       std::numeric_limits<Integer>::min(), std::numeric_limits<Integer>::max()));
  }

  // `choices` are in the order of the enumerators.
  template <typename Enum>
  Enum choice(std::string_view name, Names choices) const {
    const auto found = std::ranges::find(choices, text(name));
    if (found != choices.end()) return static_cast<Enum>(found - choices.begin());
    refuse(name, fmt::format("is {:.40}, but must be one of {}", value(name), listed(choices)));
  }

  Object object(std::string_view name, Names known) const {
    return {value(name, '{', "must be an object"), fmt::format("{}{}.", path_, name), known};
  }

  template <typename Read>
  auto objects(std::string_view name, Names known, Read read) const {
    std::vector<decltype(read(*this))> results;
    for (const std::string_view element :
         program::json_elements(value(name, '[', "must be a list"))) {
      const std::string place = fmt::format("{}[{}]", name, results.size());
      if (element[0] != '{') refuse(place, "must be an object");
      results.push_back(read(Object(element, path_ + place + ".", known)));
    }
    return results;
  }

 private:
  std::optional<std::string_view> find(std::string_view name) const {
    const auto found = std::ranges::find(members_, name, &program::JsonMember::name);
    if (found == members_.end() || found->value == "null") return std::nullopt;
    return found->value;
  }

  std::string_view value(std::string_view name) const {
    if (!has(name)) refuse(name, "is missing");
    return *find(name);
  }

  std::string_view value(std::string_view name, char opening, std::string_view otherwise) const {
    if (value(name)[0] != opening) refuse(name, otherwise);
    return value(name);
  }

  [[noreturn]] void refuse(std::string_view name, std::string_view why) const {
    throw Error(ErrorCode::invalid_argument, fmt::format("{}{:.80} {}", path_, name, why));
  }

  std::string path_;
  std::vector<program::JsonMember> members_;
};

Attachment read_attachment(const Object& object) {
  return {object.text("lb"), object.integer<std::uint16_t>("port"),
          object.integer<std::uint16_t>("weight"),
          object.choice<Condition>("condition", {"enabled", "draining", "disabled"})};
}

Server read_server(const Object& object) {
  return {object.text("id"),
          object.choice<ServerState>("state", {"active", "build", "draining", "error"}),
          object.integer<std::int64_t>("created"),
          object.has("address") ? object.text("address") : std::string(),
          object.objects("desired_lbs", {"lb", "port", "weight", "condition"}, read_attachment)};
}

Node read_node(const Object& object) {
  const Attachment place = read_attachment(object);
  Node node{place.lb,   object.text("id"), object.text("address"),
            place.port, place.weight,      place.condition};
  if (node.condition == Condition::draining || object.has("drained_at")) {
    node.drained_at = object.integer<std::int64_t>("drained_at");
  }
  if (object.has("connections")) node.connections = object.integer<std::int64_t>("connections");
  return node;
}

std::string json_text(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

struct StepWriter {
  const Situation& situation;

  std::string operator()(const CreateServer&) const {
    return fmt::format(R"("op":"create_server","launch_config":{})",
                       json_text(situation.desired.launch_config));
  }
  std::string operator()(const DeleteServer& step) const {
    return fmt::format(R"("op":"delete_server","server":{})", json_text(step.server->id));
  }
  std::string operator()(const MarkDraining& step) const {
    return fmt::format(
        R"("op":"set_metadata","server":{},"key":"rax:auto_scaling_draining","value":"draining")",
        json_text(step.server->id));
  }
  std::string operator()(const AddNode& step) const {
    const Attachment& to = *step.attachment;
    return fmt::format(
        R"("op":"add_node","lb":{},"address":{},"port":{},"weight":{},"condition":"{}")",
        json_text(to.lb), json_text(step.server->address), to.port, to.weight,
        to_string(to.condition));
  }
  std::string operator()(const RemoveNode& step) const {
    return fmt::format(R"("op":"remove_node","lb":{},"node":{})", json_text(step.node->lb),
                       json_text(step.node->id));
  }
  std::string operator()(const ChangeNode& step) const {
    return fmt::format(R"("op":"change_node","lb":{},"node":{},"weight":{},"condition":"{}")",
                       json_text(step.node->lb), json_text(step.node->id), step.weight,
                       to_string(step.condition));
  }
};

}  // namespace

Situation situation_from_json(std::string_view object) {
  const Object root(object, "", {"desired", "now", "servers", "nodes", "name", "steps"});
  const Object desired =
      root.object("desired", {"launch_config", "count", "draining_timeout_s", "build_timeout_s"});
  Situation situation{
      .desired = {desired.text("launch_config"), desired.integer<std::int64_t>("count"),
                  desired.integer<std::int64_t>("draining_timeout_s"),
                  desired.integer<std::int64_t>("build_timeout_s")},
      .now = root.integer<std::int64_t>("now"),
      .servers = root.objects("servers", {"id", "state", "created", "address", "desired_lbs"},
                              read_server),
      .nodes = root.objects(
          "nodes",
          {"lb", "id", "address", "port", "weight", "condition", "drained_at", "connections"},
          read_node)};
  // Each creation repeats it, so a long one would make a plan of any size.
  constexpr std::size_t most_bytes = limits::input_line_bytes;
  const auto copies = static_cast<std::size_t>(std::max<std::int64_t>(situation.desired.count, 1));
  if (copies <= max_count && situation.desired.launch_config.size() > most_bytes / copies) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("count times the size of launch_config is over the limit of {} bytes",
                            most_bytes));
  }
  return situation;
}

std::string steps_to_json(const std::vector<Step>& steps, const Situation& situation) {
  std::string json = R"({"steps":[)";
  for (const Step& step : steps) {
    json.append(&step == steps.data() ? "{" : ",{");
    json.append(std::visit(StepWriter{situation}, step)).append("}");
  }
  return json.append("]}");
}

}  // namespace wakedb::autoscale
