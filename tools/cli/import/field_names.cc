#include "import/field_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "program/terminal_text.h"
#include "program/text_parts.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t longest_shown_name = 60;

// `subject` is what messages call the name, and `remedy` how they end.
FieldPath path_named(const ObjectDef& start, std::string_view name, const std::string& subject,
                     const std::string& remedy) {
  FieldPath path;
  for (const ObjectDef* object = &start;;) {
    const std::size_t dot = name.find('.');
    const std::vector<const FieldDef*> fields = fields_named(*object, name.substr(0, dot));
    if (fields.empty()) {
      refuse(fmt::format("{} is no field of {}, which has {}{}", subject, object->name,
                         names_of(*object), remedy));
    }
    if (fields.size() > 1) {
      refuse(fmt::format(R"({} matches both "{}" and "{}"{})", subject, fields[0]->name,
                         fields[1]->name, remedy));
    }
    path.name.append(path.steps.empty() ? "" : ".").append(fields[0]->name);
    path.steps.push_back(fields[0]);
    if (dot == std::string_view::npos) return path;
    object = fields[0]->object;
    if (object == nullptr || fields[0]->vector) {
      refuse(fmt::format(R"({} goes into "{}", which is not a single table or struct{})", subject,
                         path.name, remedy));
    }
    name.remove_prefix(dot + 1);
  }
}

}  // namespace

std::string folded(std::string_view name) {
  std::string result;
  for (name = program::trimmed(name); !name.empty(); name.remove_prefix(1)) {
    const char c = name[0];
    if (name.starts_with("\u00A0")) {
      name.remove_prefix(1);
    } else if (std::string_view(" _-\t\r\n").find(c) == std::string_view::npos) {
      result += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
    }
  }
  return result;
}

std::string names_of(const ObjectDef& object) {
  std::string names;
  for (const FieldDef& field : object.fields) {
    if (!field.deprecated) names.append(names.empty() ? "" : ", ").append(field.name);
  }
  return program::clipped(names, 400);
}

bool is_skipped(std::string_view name, const FileOptions& options) {
  return std::ranges::find(options.skipped_columns, folded(name), folded) !=
         options.skipped_columns.end();
}

const std::string* renamed_to(std::string_view name, const FileOptions& options) {
  const std::string* alike = nullptr;
  for (const FileOptions::Renaming& renaming : options.renamed_columns) {
    if (renaming.name == program::trimmed(name)) return &renaming.field;
    if (folded(renaming.name) == folded(name)) alike = &renaming.field;
  }
  return alike;
}

UnmetNames::UnmetNames(const FileOptions& options) {
  for (const auto& renaming : options.renamed_columns)
    names_.push_back({"--column", renaming.name});
  for (const std::string& name : options.skipped_columns) names_.push_back({"--skip-column", name});
}

void UnmetNames::meet(std::string_view name) {
  std::erase_if(names_, [&](const Named& named) { return folded(named.name) == folded(name); });
}

void UnmetNames::check(std::string_view lack) const {
  if (names_.empty()) return;
  refuse(fmt::format(R"({} "{}", which {} names)", lack,
                     program::clipped(names_[0].name, longest_shown_name), names_[0].option));
}

// One of exactly this name is the only match.
std::vector<const FieldDef*> fields_named(const ObjectDef& object, std::string_view name) {
  std::vector<const FieldDef*> fields;
  const std::string wanted = folded(name);
  for (const FieldDef& field : object.fields) {
    if (field.name == program::trimmed(name)) return {&field};
    if (folded(field.name) == wanted) fields.push_back(&field);
  }
  if (!fields.empty()) return fields;
  // A file may have been exported before a rename.
  for (const FieldDef& field : object.fields) {
    if (std::ranges::count(field.other_names, wanted, folded) > 0) fields.push_back(&field);
  }
  return fields;
}

std::optional<FieldPath> field_for(std::string_view name, const NameScope& scope,
                                   const FileOptions& options) {
  const std::string whole_name = scope.file_path + std::string(program::trimmed(name));
  const std::string* target = renamed_to(whole_name, options);
  if (target == nullptr && is_skipped(whole_name, options)) return std::nullopt;
  if (target == nullptr) {
    const std::string shown =
        scope.secret ? scope.field_path + "NAME" : program::clipped(whole_name, longest_shown_name);
    return path_named(
        *scope.object, name, scope.secret ? "a member of a secret" : '"' + shown + '"',
        fmt::format("; choose its field with --column '{0}=FIELD', or leave it out with "
                    "--skip-column '{0}'",
                    shown));
  }
  const std::string subject = fmt::format(R"("{}", which --column names,)", *target);
  if (!target->starts_with(scope.field_path)) {
    refuse(
        fmt::format("{} must begin with {} as its member lies there", subject, scope.field_path));
  }
  return path_named(*scope.object, target->substr(scope.field_path.size()), subject, "");
}

}  // namespace wakedb::cli
