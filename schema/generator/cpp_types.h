#pragma once

#include <map>
#include <string>
#include <vector>

#include "load/schema_data.h"

namespace wakedb::generator {

/// How a schema's definitions are spelled in C++. Types are given in full, from the global
/// namespace, so that a field may share a name with one.
class CppTypes {
 public:
  explicit CppTypes(const SchemaData& schema);

  /// "app::v1", or empty.
  const std::string& name_space() const { return name_space_; }
  std::string qualified(const std::string& name) const;

  /// The name of an enum or its member, an object or its field, a table, an index or a message.
  template <typename Definition>
  const std::string& name(const Definition& definition) const {
    return names_.at(&definition);
  }
  /// The name of what goes with it: an object's view, a field's `has_`, a table constant's type.
  template <typename Definition>
  const std::string& companion(const Definition& definition) const {
    return companions_.at(&definition);
  }

  /// One field of each union that the schema uses.
  const std::vector<const FieldDef*>& unions() const { return unions_; }
  /// The names of the variants for a union's field: in an aggregate, and from a view.
  const std::string& variant_name(const FieldDef& choice) const;
  const std::string& variant_view_name(const FieldDef& choice) const;
  /// The type that holds one of its members in an aggregate.
  std::string member_type(const FieldDef& choice, const FieldDef& member) const;

  /// The type of a field in an aggregate, where `is_key` says that it is part of a primary key.
  std::string record_type(const ObjectDef& object, const FieldDef& field, bool is_key) const;
  /// The same, leaving absence aside.
  std::string value_type(const FieldDef& field) const;
  /// The type that a view reads, leaving absence aside.
  std::string view_type(const FieldDef& field) const;
  /// The same for one element, if the field is a vector.
  std::string element_view_type(const FieldDef& field) const;
  /// The default of a scalar or a string.
  std::string default_value(const FieldDef& field) const;

 private:
  void name_members(const ObjectDef& object);

  std::string name_space_;
  std::vector<const FieldDef*> unions_;
  std::map<const EnumDef*, std::string> variants_;
  // Addresses are distinct, since a definition holds others only through vectors.
  std::map<const void*, std::string> names_;
  std::map<const void*, std::string> companions_;
};

std::string scalar_type(Kind kind);

/// An integer of that kind, from its low bytes.
std::string integer_literal(Kind kind, std::uint64_t bits);

/// Any bytes as a string literal, broken into lines of about `width`.
std::string string_literal(std::string_view bytes, std::size_t width = SIZE_MAX);

/// The structs and tables, each after those that it holds, as far as recursion allows.
std::vector<const ObjectDef*> in_order_of_need(const std::vector<ObjectDef>& objects);

}  // namespace wakedb::generator
