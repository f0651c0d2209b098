#include "program/json_parts.h"

#include <simdjson.h>
#include <wakedb/error.h>

namespace wakedb::program {
namespace {

namespace ondemand = simdjson::ondemand;

template <typename T>
T checked(simdjson::simdjson_result<T> result) {
  switch (result.error()) {
    case simdjson::SUCCESS:
      return std::move(result).value_unsafe();
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    case simdjson::UTF8_ERROR:
      throw Error(ErrorCode::invalid_argument, "the text is not valid UTF-8; save it as UTF-8");
    case simdjson::STRING_ERROR:
      throw Error(ErrorCode::invalid_argument, "invalid JSON: a string has a bad escape");
    default:
      throw Error(ErrorCode::invalid_argument,
                  std::string("invalid JSON: ") + simdjson::error_message(result.error()));
  }
}

// simdjson reads past the end of its input, so it works on a padded copy. A thread may have one of
// these at a time.
class Document {
 public:
  explicit Document(std::string_view text) : original_(text) {
    thread_local ondemand::parser parser;
    thread_local std::string copy;
    copy.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    copy.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    copy_ = copy.data();
    root_ = checked(parser.iterate(copy_, text.size(), copy.size()));
  }

  ondemand::document& root() { return root_; }

  // Passes over the value, and returns its place in the original.
  std::string_view cut(ondemand::value value) const {
    std::string_view raw = value.raw_json_token();
    if (raw[0] == '{') {
      raw = checked(checked(value.get_object()).raw_json());
    } else if (raw[0] == '[') {
      raw = checked(checked(value.get_array()).raw_json());
    }
    return original_.substr(static_cast<std::size_t>(raw.data() - copy_),
                            raw.find_last_not_of(" \t\r\n") + 1);
  }

 private:
  std::string_view original_;
  const char* copy_;
  ondemand::document root_;
};

}  // namespace

std::vector<JsonMember> json_members(std::string_view object) {
  Document document(object);
  std::vector<JsonMember> members;
  for (auto result : checked(document.root().get_object())) {
    ondemand::field member = checked(std::move(result));
    std::string name(checked(member.unescaped_key()));
    members.push_back({std::move(name), document.cut(member.value())});
  }
  return members;
}

std::vector<std::string_view> json_elements(std::string_view array) {
  Document document(array);
  std::vector<std::string_view> elements;
  for (auto result : checked(document.root().get_array())) {
    elements.push_back(document.cut(checked(result)));
  }
  return elements;
}

std::string json_unquoted(std::string_view quoted) {
  if (quoted.find('\\') == std::string_view::npos) {
    return std::string(quoted.substr(1, quoted.size() - 2));
  }
  return std::string(checked(Document(quoted).root().get_string()));
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

bool is_one_json_value(std::string_view text) {
  std::string array = "[";
  array.append(text).append("]");
  try {
    const std::vector<std::string_view> elements = json_elements(array);
    return elements.size() == 1 && elements[0] == text;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace wakedb::program
