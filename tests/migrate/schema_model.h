#pragma once

#include <wakedb/schema.h>

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace wakedb::testing {

/// A schema that changes at random, and the rows under it. Tables and fields are known by their
/// places, which no migration changes. It is a value, so a copy is the state at one revision.
struct SchemaModel {
  struct Field {
    std::string name;
    /// A place in `types`, each of which can hold every value of those before it.
    std::size_t type = 0;
    std::string former_name = {};
    /// The place of the field that it is copied from, or 0.
    std::size_t source = 0;
    bool deprecated = false;
    bool indexed = false;
  };
  struct Table {
    std::string name;
    std::string former_name = {};
    /// The first is the key.
    std::vector<Field> fields;
    /// By key, and then by the place of a field. What is missing is 0.
    std::map<int, std::map<std::size_t, std::int64_t>> rows = {};
    bool dropped = false;
  };

  static const std::vector<std::string>& types();

  SchemaModel() { add_table(); }

  Schema schema() const;
  std::string json_of(const Table& table, int key) const;
  /// The whole table, a row to a line.
  std::string json_of(const Table& table) const;

  /// Makes one change of any kind.
  void migrate(std::mt19937_64& random);
  /// The place of one that has not been dropped.
  std::size_t any_table(std::mt19937_64& random) const;
  /// The place of one that is neither the key nor deprecated.
  static std::size_t any_field(const Table& table, std::mt19937_64& random);

  std::vector<Table> tables;
  /// Its one value is renamed, and stands in no row.
  std::string enum_value = "First";
  int names_used = 0;

 private:
  std::string new_name(char initial) { return initial + std::to_string(++names_used); }
  void add_table();
  void widen(Table& table, std::size_t field);
};

}  // namespace wakedb::testing
