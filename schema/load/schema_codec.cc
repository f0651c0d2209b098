// The stored form of a schema. It is part of the disk format: any change needs a new version.
//
//   "WKSCHEMA", version, text, enums, objects, tables, message types
//
// Version 2 goes on with what release 1.0 did not have, and then with the schema's past. A schema
// in which all of that is empty or zero is stored as version 1.
//
// A number or flag is a LEB128 varint. Text and lists start with their length. A reference to an
// enum or object is its place in that list plus one, or 0 for none. The order of each definition's
// parts is that of its transfer() below, which serves for both writing and reading.

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/error.h>

#include "load/schema_data.h"
#include "load/schema_rules.h"

namespace wakedb {
namespace loading {
namespace {

constexpr std::string_view magic = "WKSCHEMA";
constexpr std::uint64_t format_version = 2;

void require(bool condition) {
  if (!condition) throw Error(ErrorCode::damaged, "the stored schema is damaged");
}

class Encoder {
 public:
  void number(auto value) {
    auto bits = static_cast<std::uint64_t>(value);
    for (; bits >= 0x80; bits >>= 7) bytes += static_cast<char>(bits | 0x80);
    bytes += static_cast<char>(bits);
  }
  void text(std::string_view value) {
    number(value.size());
    bytes += value;
  }
  void duration(std::chrono::seconds value) { number(value.count()); }
  void schema(const std::vector<Schema>& list, std::size_t place) {
    text(detail::serialize_schema(list[place]));
  }
  void length(const auto& list) { number(list.size()); }
  template <typename T>
  void presence(const std::optional<T>& value) {
    number(value.has_value());
  }
  template <typename T>
  void reference(const T* target, const std::vector<T>& all) {
    number(target == nullptr ? 0 : target - all.data() + 1);
  }
  void path(const FieldPath& path, const ObjectDef* /*root*/) {
    length(path.steps);
    for (const FieldDef* step : path.steps) number(step->id);
  }

  std::string bytes;
};

std::shared_ptr<SchemaData> decode(std::string_view bytes, bool is_dropped);

class Decoder {
 public:
  Decoder(std::string_view bytes, bool is_dropped) : rest_(bytes), is_dropped_(is_dropped) {}

  template <typename T>
  void number(T& value) {
    const std::uint64_t bits = next();
    value = static_cast<T>(bits);
    require(static_cast<std::uint64_t>(value) == bits);
  }
  void text(std::string& value) {
    const std::size_t size = next_length();
    value = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }
  void duration(std::chrono::seconds& value) {
    value = std::chrono::seconds(static_cast<std::int64_t>(next()));
  }
  void schema(std::vector<Schema>& list, std::size_t place) {
    require(!is_dropped_);
    std::string bytes;
    text(bytes);
    list[place] = Schema(decode(bytes, true));
  }
  void length(auto& list) { list.resize(next_length()); }
  void length(std::vector<Schema>& list) { list.resize(next_length(), Schema(nullptr)); }
  template <typename T>
  void presence(std::optional<T>& value) {
    if (next() != 0) value.emplace();
  }
  template <typename T>
  void reference(const T*& target, const std::vector<T>& all) {
    const std::uint64_t place = next();
    require(place <= all.size());
    target = place == 0 ? nullptr : &all[place - 1];
  }
  void path(FieldPath& path, const ObjectDef* object) {
    length(path.steps);
    for (const FieldDef*& step : path.steps) {
      const std::uint64_t id = next();
      require(object != nullptr && id < object->fields.size());
      step = &object->fields[id];
      path.name += (path.name.empty() ? "" : ".") + step->name;
      object = step->object;
    }
    require(!path.steps.empty() && object == nullptr && path.leaf().kind != Kind::choice);
  }
  bool at_end() const { return rest_.empty(); }

 private:
  std::uint64_t next() {
    std::uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      require(!rest_.empty() && shift < 64);
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return bits;
    }
  }
  std::size_t next_length() {
    const std::uint64_t size = next();
    require(size <= rest_.size());
    return size;
  }

  std::string_view rest_;
  bool is_dropped_;
};

void transfer_enum(auto& coder, auto& enumeration) {
  coder.text(enumeration.name);
  coder.number(enumeration.kind);
  coder.number(enumeration.bit_flags);
  coder.length(enumeration.members);
  for (auto& member : enumeration.members) {
    coder.text(member.name);
    coder.number(member.value);
  }
}

void transfer_object(auto& coder, auto& object, const SchemaData& data) {
  coder.text(object.name);
  coder.number(object.is_struct);
  coder.number(object.struct_bytes);
  coder.number(object.struct_alignment);
  coder.length(object.fields);
  for (auto& field : object.fields) {
    coder.text(field.name);
    coder.number(field.id);
    coder.number(field.offset);
    coder.number(field.kind);
    coder.reference(field.enumeration, data.enums);
    coder.reference(field.object, data.objects);
    coder.number(field.default_bits);
    for (auto* flag : {&field.vector, &field.optional, &field.required, &field.deprecated,
                       &field.secret, &field.event_omit, &field.json}) {
      coder.number(*flag);
    }
  }
}

void transfer_table(auto& coder, auto& table, const SchemaData& data) {
  const auto transfer_paths = [&](auto& paths) {
    coder.length(paths);
    for (auto& path : paths) coder.path(path, table.object);
  };
  coder.text(table.name);
  coder.reference(table.object, data.objects);
  transfer_paths(table.primary_key);
  coder.length(table.indexes);
  for (auto& index : table.indexes) {
    coder.text(index.name);
    coder.number(index.unique);
    transfer_paths(index.fields);
  }
  coder.text(table.topic);
  transfer_paths(table.event_key);
  coder.presence(table.event_namespace);
  if (table.event_namespace) coder.path(*table.event_namespace, table.object);
  transfer_paths(table.filter_keys);
  coder.number(table.silent_deletes);
}

void transfer_messages(auto& coder, auto& messages) {
  coder.length(messages);
  for (auto& message : messages) {
    coder.text(message.name);
    coder.text(message.event);
  }
}

void transfer_version_1(auto& coder, auto& data) {
  coder.length(data.enums);
  for (auto& enumeration : data.enums) transfer_enum(coder, enumeration);
  coder.length(data.objects);
  for (auto& object : data.objects) transfer_object(coder, object, data);
  coder.length(data.tables);
  for (auto& table : data.tables) transfer_table(coder, table, data);
  transfer_messages(coder, data.messages);
}

void transfer_additions(auto& coder, auto& data) {
  for (auto& table : data.tables) {
    coder.presence(table.history);
    if (table.history) coder.duration(*table.history);
  }
  for (auto& object : data.objects) {
    for (auto& field : object.fields) {
      coder.number(field.array_length);
      coder.presence(field.default_text);
      if (field.default_text) coder.text(*field.default_text);
      coder.presence(field.time_places);
      if (field.time_places) coder.number(*field.time_places);
      coder.reference(field.copied_from, object.fields);
      coder.length(field.members);
      for (auto& member : field.members) {
        coder.number(member.member_number);
        coder.reference(member.object, data.objects);
      }
    }
  }
}

void transfer_past(auto& coder, auto& data) {
  const auto transfer_names = [&](auto& definitions) {
    for (auto& definition : definitions) {
      coder.length(definition.other_names);
      for (auto& name : definition.other_names) coder.text(name);
    }
  };
  transfer_names(data.tables);
  for (auto& enumeration : data.enums) transfer_names(enumeration.members);
  for (auto& object : data.objects) transfer_names(object.fields);
  coder.length(data.dropped);
  for (std::size_t place = 0; place < data.dropped.size(); ++place) {
    coder.schema(data.dropped, place);
  }
  transfer_messages(coder, data.retired);
}

std::string unless_all_zeros(std::string bytes) {
  if (bytes.find_first_not_of('\0') == std::string::npos) bytes.clear();
  return bytes;
}

/// Empty if version 1 can say all of the schema.
std::string rest_of_version_2(const SchemaData& data) {
  Encoder encoder;
  transfer_additions(encoder, data);
  transfer_past(encoder, data);
  return unless_all_zeros(std::move(encoder.bytes));
}

std::shared_ptr<SchemaData> decode(std::string_view bytes, bool is_dropped) {
  require(bytes.starts_with(magic));
  Decoder decoder(bytes.substr(magic.size()), is_dropped);
  std::uint64_t version = 0;
  decoder.number(version);
  require(version > 0);
  if (version > format_version) {
    throw Error(ErrorCode::unsupported_format,
                fmt::format("the stored schema has format {}, and this wakedb reads up to {}",
                            version, format_version));
  }
  auto data = std::make_shared<SchemaData>();
  decoder.text(data->text);
  transfer_version_1(decoder, *data);
  if (version > 1) {
    transfer_additions(decoder, *data);
    transfer_past(decoder, *data);
    require(!rest_of_version_2(*data).empty());
  }
  require(decoder.at_end() && keeps_the_rules(*data));
  for (TableDef& table : data->tables) table.dropped = is_dropped;
  data->link();
  return data;
}

}  // namespace

std::string encode_definitions(const SchemaData& data) {
  Encoder encoder;
  transfer_version_1(encoder, data);
  Encoder additions;
  transfer_additions(additions, data);
  return encoder.bytes + unless_all_zeros(std::move(additions.bytes));
}

std::shared_ptr<SchemaData> decode_schema(std::string_view bytes) { return decode(bytes, false); }

}  // namespace loading

std::string detail::serialize_schema(const Schema& schema) {
  const std::string rest = loading::rest_of_version_2(*data_of(schema));
  loading::Encoder encoder{std::string(loading::magic)};
  encoder.number(rest.empty() ? 1 : 2);
  encoder.text(schema.text());
  loading::transfer_version_1(encoder, *data_of(schema));
  return encoder.bytes + rest;
}

Schema detail::deserialize_schema(std::string_view bytes) {
  return Schema(loading::decode_schema(bytes));
}

}  // namespace wakedb
