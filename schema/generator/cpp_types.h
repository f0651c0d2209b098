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

  /// The type of a field in an aggregate, where `is_key` says that it is part of a primary key.
  std::string record_type(const ObjectDef& object, const FieldDef& field, bool is_key) const;
  /// The type that a view reads, leaving absence aside.
  std::string view_type(const FieldDef& field) const;
  /// The same for one element, if the field is a vector.
  std::string element_view_type(const FieldDef& field) const;
  /// A scalar's default.
  std::string default_value(const FieldDef& field) const;

 private:
  void name_members(const ObjectDef& object);

  std::string name_space_;
  // Addresses are distinct, since a definition holds others only through vectors.
  std::map<const void*, std::string> names_;
  std::map<const void*, std::string> companions_;
};

std::string scalar_type(Kind kind);

/// An integer of that kind, from its low bytes.
std::string integer_literal(Kind kind, std::uint64_t bits);

/// The structs and tables, each after those that it holds, as far as recursion allows.
std::vector<const ObjectDef*> in_order_of_need(const std::vector<ObjectDef>& objects);

}  // namespace wakedb::generator
