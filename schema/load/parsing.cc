#include "load/parsing.h"

#include <fmt/format.h>
#include <wakedb/detail/quantities.h>

#include <algorithm>
#include <sstream>

#include "built_in_schema.h"
#include "load/attribute_rules.h"
#include "load/nearest_name.h"

namespace wakedb::loading {
namespace {

std::string flatbuffers_version() {
  return fmt::format("{}.{}.{}", FLATBUFFERS_VERSION_MAJOR, FLATBUFFERS_VERSION_MINOR,
                     FLATBUFFERS_VERSION_REVISION);
}

// What the parser stopped at, if later versions accept that.
std::string newer_syntax(const std::vector<Token>& tokens, const Token& culprit) {
  if (attribute_of_value(tokens, &culprit) == &culprit) {
    return culprit.keyword == "enum" ? "an attribute on an enum's value"
                                     : "an attribute on a union's member";
  }
  const bool follows_name =
      &culprit != tokens.data() && (&culprit - 1)->text == culprit.declaration;
  if (culprit.keyword == "union" && culprit.text == ":" && follows_name) {
    return "a union's underlying type";
  }
  return {};
}

// The parser's message is "LINE: COLUMN: error: WHAT", placed just past the last token it read.
[[noreturn]] void refuse_syntax(const std::string& message, const std::vector<Token>& tokens,
                                const std::string& file) {
  std::pair<std::size_t, std::size_t> stop;
  std::istringstream numbers(message);
  (numbers >> stop.first).ignore() >> stop.second;
  const auto after = [&](std::string_view lead) {
    const std::size_t at = message.find(lead);
    return at == std::string::npos ? "" : message.substr(at + lead.size());
  };
  std::string mistake = after("error: ");
  const Token* culprit = &tokens.front();
  for (const Token& token : tokens) {
    if (std::pair(token.line, token.column) < stop) culprit = &token;
  }
  if (std::string type = after("not defined (check namespace): "); !type.empty()) {
    type.resize(std::min(type.find(','), type.size()));
    const auto use = std::ranges::adjacent_find(tokens, [&](const Token& lead, const Token& next) {
      return (lead.text == ":" || lead.text == "[") && next.text == type;
    });
    if (use != tokens.end()) culprit = &*use;
    mistake =
        fmt::format("unknown type {} (an enum must be declared before its use)", quoted_name(type));
  }
  if (const std::string name = after("declared before use: "); !name.empty()) {
    mistake = "unknown attribute " + quoted_name(name) + nearest_attribute_hint(name);
  }
  if (const std::string syntax = newer_syntax(tokens, *culprit); !syntax.empty()) {
    mistake = fmt::format(
        "{} needs a later FlatBuffers than {}, which this wakedb was built with; "
        "take it away",
        syntax, flatbuffers_version());
  }
  std::ranges::replace_if(mistake, [](unsigned char c) { return c < 0x20; }, ' ');
  culprit->place_in(file).refuse(mistake.empty() ? message : mistake);
}

std::string with_marked_defaults(const std::string& body, const std::vector<Token>& tokens) {
  std::string marked;
  std::size_t copied = 0;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (tokens[i - 2].text != "string" || tokens[i - 1].text != "=") continue;
    if (!text.starts_with('"') && !text.starts_with('\'')) continue;
    const auto after_quote = static_cast<std::size_t>(text.data() - body.data()) + 1;
    marked.append(body, copied, after_quote - copied) += default_text_mark;
    copied = after_quote;
  }
  return marked.append(body, copied);
}

// Only a later parser gets this far with any.
void check_attributes_of_values(const std::vector<Token>& tokens, const std::string& file) {
  for (const Token* open = attribute_of_value(tokens, tokens.data()); open != nullptr;
       open = attribute_of_value(tokens, open + 1)) {
    for (const Token* token = open; token != &tokens.back() && token->text != ")"; ++token) {
      if (token->text != "secret" && token->text != "event_omit") continue;
      token->place_in(file).refuse(
          fmt::format("the attribute \"{}\" belongs on a table's field", token->text));
    }
  }
}

// The parser allows what its target language has, and none has everything. C++ has every kind of
// union but no defaults for strings and vectors, and with no language it is the other way round.
void choose_language(flatbuffers::Parser& parser, const std::vector<Token>& tokens) {
  const auto is_such_a_default = [](const Token& token, const Token& next) {
    return token.text == "=" &&
           (next.text == "[" || next.text.starts_with('"') || next.text.starts_with('\''));
  };
  const bool has_one = std::ranges::adjacent_find(tokens, is_such_a_default) != tokens.end();
  parser.opts.lang_to_generate = has_one ? 0 : flatbuffers::IDLOptions::kCpp;
}

void parse_file(flatbuffers::Parser& parser, const SourceFile& file,
                const std::vector<Token>& tokens) {
  if (tokens.empty()) return;
  check_outline(tokens, file.name);
  choose_language(parser, tokens);
  // Given a file name, the parser would look at the disk, and skip files that it thinks it saw.
  if (!parser.Parse(with_marked_defaults(file.body, tokens).c_str())) {
    refuse_syntax(parser.error_, tokens, file.name);
  }
  check_attributes_of_values(tokens, file.name);
  // So it also leaves each new definition's `file` empty, which is then free to hold its place.
  const DeclarationLines lines(tokens, file.name);
  for (flatbuffers::EnumDef* parsed : parser.enums_.vec) {
    if (parsed->file.empty()) parsed->file = lines.where(parsed->name);
  }
  for (flatbuffers::StructDef* object : parser.structs_.vec) {
    if (!object->file.empty()) continue;
    object->file = lines.where(object->name);
    for (flatbuffers::FieldDef* field : object->fields.vec) {
      field->file = lines.where(object->name, field->name);
    }
  }
}

// Where a schema's own "history" could as well mean wakedb's, only its author can tell.
void refuse_doubtful_history(const flatbuffers::StructDef& object) {
  const flatbuffers::Value* history = object.attributes.Lookup("history");
  if (history == nullptr || object.attributes.Lookup("stored") == nullptr ||
      !flatbuffers::IsString(history->type) || !detail::parse_age(history->constant)) {
    return;
  }
  place_of(object).refuse(
      R"(this schema declares its own attribute "history", but wakedb has one too, which )"
      R"(removes a table's changes from the log at that age; rename yours or, to use )"
      R"(wakedb's, delete the line: attribute "history";)");
}

void set_aside(flatbuffers::Parser& parser, const std::string& attribute) {
  for (flatbuffers::EnumDef* parsed : parser.enums_.vec) parsed->attributes.dict.erase(attribute);
  for (flatbuffers::StructDef* object : parser.structs_.vec) {
    if (attribute == "history") refuse_doubtful_history(*object);
    object->attributes.dict.erase(attribute);
    for (flatbuffers::FieldDef* field : object->fields.vec) field->attributes.dict.erase(attribute);
  }
}

}  // namespace

void parse_source(flatbuffers::Parser& parser, const Source& source) {
  parser.opts.no_warnings = true;
  const SourceFile built_in{"wakedb.fbs", built_in_schema};
  parse_file(parser, built_in, outline(built_in.body));
  // A schema that declares one of these itself means something of its own by it.
  std::vector<std::string> own;
  for (const SourceFile& file : source.files) {
    const std::vector<Token> tokens = outline(file.body);
    parse_file(parser, file, tokens);
    for (const char* name : {"history", "time", "renamed_from", "copied_from"}) {
      if (declares_attribute(tokens, name)) own.emplace_back(name);
    }
  }
  for (const std::string& name : own) set_aside(parser, name);
}

}  // namespace wakedb::loading
