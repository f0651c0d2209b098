#include "load/copied_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "load/field_layout.h"
#include "load/schema_data.h"

namespace wakedb::loading {
namespace {

using namespace detail;

// How many bits of a whole number's magnitude a scalar holds exactly.
std::size_t exact_bits(Kind kind) {
  if (kind == Kind::boolean) return 1;
  if (is_float(kind)) return kind == Kind::float32 ? 24 : 53;
  return 8 * width_of(kind) - (is_signed_integer(kind) ? 1 : 0);
}

bool holds_every_value(const FieldDef& field, const FieldDef& old) {
  if (is_scalar(field.kind) && is_scalar(old.kind)) {
    const bool keeps_sign =
        !is_signed_integer(old.kind) || is_signed_integer(field.kind) || is_float(field.kind);
    return exact_bits(field.kind) >= exact_bits(old.kind) && keeps_sign &&
           (is_float(field.kind) || !is_float(old.kind));
  }
  if (field.kind == Kind::bytes) return is_text(old.kind);
  // The name of an enum's value can change, and with it the entries of an index on the copy.
  const bool is_number = is_integer(old.kind) && old.enumeration == nullptr;
  return field.kind == Kind::string &&
         (field.json ? old.json : old.kind == Kind::string || is_number);
}

bool keeps_meanings(const EnumDef& enumeration, const EnumDef& old) {
  const auto keeps_its_number = [&](const EnumDef::Member& member) {
    const EnumDef::Member* namesake = find_named(enumeration.members, member.name);
    return namesake != nullptr
               ? namesake->value == member.value
               : std::ranges::count(enumeration.members, member.value, &EnumDef::Member::value) > 0;
  };
  return enumeration.bit_flags == old.bit_flags &&
         std::ranges::all_of(old.members, keeps_its_number);
}

// The text of a scalar's default, as a schema would spell it.
std::string default_number(const FieldDef& field) {
  const std::uint64_t bits = field.default_bits;
  if (is_float(field.kind)) {
    const double number = field.kind == Kind::float64
                              ? std::bit_cast<double>(bits)
                              : double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
    return fmt::format("{}", number);
  }
  if (!is_signed_integer(field.kind)) return std::to_string(bits);
  const std::uint64_t sign = sign_bit_of(field.kind);
  return std::to_string(static_cast<std::int64_t>((bits ^ sign) - sign));
}

std::optional<std::string> default_of(const FieldDef& field) {
  return has_default(field) ? default_number(field) : field.default_text;
}

std::string mistake_in_default(const FieldDef& field, const FieldDef& old) {
  const std::optional<std::string> wanted = default_of(old);
  if (default_of(field) == wanted) return {};
  if (!wanted) {
    return fmt::format("{} may be absent, so this field must be too: {}", old.name,
                       is_scalar(field.kind) ? "give it = null" : "take its default away");
  }
  if (field.vector || field.kind == Kind::bytes) {
    return fmt::format(
        "{} has a default, which {} cannot have: copy it to a single number or string", old.name,
        type_name(field));
  }
  const std::string_view quote = field.kind == Kind::string ? "\"" : "";
  return fmt::format("rows that hold the default of {0} rely on it: give this field = {1}{2}{1}",
                     old.name, quote, *wanted);
}

}  // namespace

bool can_be_copied(const FieldDef& old, const FieldDef& field) {
  const bool becomes_list = old.kind == Kind::string && field.kind == Kind::string && !old.vector;
  return old.kind < Kind::structure && field.kind < Kind::structure &&
         holds_every_value(field, old) && (field.vector == old.vector || becomes_list);
}

std::string mistake_in_copy(const ObjectDef& object, const FieldDef& field) {
  const FieldDef& old = *field.copied_from;
  if (old.id >= field.id) return fmt::format("it must come after {}: add it at the end", old.name);
  if (!old.deprecated)
    return fmt::format("mark {} deprecated, since this field replaces it", old.name);
  if (std::ranges::count(object.fields, &old, &FieldDef::copied_from) > 1) {
    return fmt::format("{} is copied twice: copy the newer field from the first copy", old.name);
  }
  if (field.required) return "stored rows lack it, so take \"required\" away";
  if (old.kind >= Kind::structure || field.kind >= Kind::structure ||
      object.fields[old.id + 1].kind == Kind::choice) {
    return "a table, struct or union cannot be copied: change the fields within it, or add a plain "
           "new field and fill that";
  }
  if (!can_be_copied(old, field)) {
    return fmt::format(
        "{} cannot hold every value of {}, which is {}: choose a wider type, or add a plain new "
        "field and fill that",
        type_name(field), old.name, type_name(old));
  }
  if (field.enumeration && old.enumeration &&
      !keeps_meanings(*field.enumeration, *old.enumeration)) {
    return fmt::format("numbers are copied, so give {} each value of {}, with the same number",
                       field.enumeration->name, old.enumeration->name);
  }
  if (field.time_places && old.time_places && field.time_places != old.time_places) {
    return fmt::format("numbers are copied, so give it the time unit of {}", old.name);
  }
  if (old.secret != field.secret || old.event_omit != field.event_omit) {
    return fmt::format(R"(it shows the values of {}, so give both the same "{}" mark)", old.name,
                       old.secret != field.secret ? "secret" : "event_omit");
  }
  return mistake_in_default(field, old);
}

}  // namespace wakedb::loading
