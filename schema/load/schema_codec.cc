// The stored form of a schema. It is part of the disk format: any change needs a new version.
//
//   "WKSCHEMA", version, text, enums, objects, tables, message types
//
// Version 2 ends with each table's history, in seconds. A schema in which no table has one is
// stored as version 1.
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

std::uint64_t version_for(const SchemaData& data) {
  const auto has_history = [](const TableDef& table) { return table.history.has_value(); };
  return std::ranges::any_of(data.tables, has_history) ? 2 : 1;
}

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

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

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
  void length(auto& list) { list.resize(next_length()); }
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
    require(!path.steps.empty() && object == nullptr);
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

void transfer(auto& coder, auto& data, std::uint64_t version) {
  coder.length(data.enums);
  for (auto& enumeration : data.enums) transfer_enum(coder, enumeration);
  coder.length(data.objects);
  for (auto& object : data.objects) transfer_object(coder, object, data);
  coder.length(data.tables);
  for (auto& table : data.tables) transfer_table(coder, table, data);
  coder.length(data.messages);
  for (auto& message : data.messages) {
    coder.text(message.name);
    coder.text(message.event);
  }
  if (version < 2) return;
  for (auto& table : data.tables) {
    coder.presence(table.history);
    if (table.history) coder.duration(*table.history);
  }
}

}  // namespace

std::string encode_definitions(const SchemaData& data) {
  Encoder encoder;
  transfer(encoder, data, version_for(data));
  return std::move(encoder.bytes);
}

std::shared_ptr<SchemaData> decode_schema(std::string_view bytes) {
  require(bytes.starts_with(magic));
  Decoder decoder(bytes.substr(magic.size()));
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
  transfer(decoder, *data, version);
  require(decoder.at_end() && version == version_for(*data) && keeps_the_rules(*data));
  data->link();
  return data;
}

}  // namespace loading

std::string detail::serialize_schema(const Schema& schema) {
  loading::Encoder encoder{std::string(loading::magic)};
  encoder.number(loading::version_for(*data_of(schema)));
  encoder.text(schema.text());
  return encoder.bytes + loading::encode_definitions(*data_of(schema));
}

Schema detail::deserialize_schema(std::string_view bytes) {
  return Schema(loading::decode_schema(bytes));
}

}  // namespace wakedb
