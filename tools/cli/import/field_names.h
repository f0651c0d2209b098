#pragma once

#include <wakedb/schema.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/file_options.h"

namespace wakedb::cli {

/// In lower case, and without spaces, underscores and hyphens: for matching names as people type.
std::string folded(std::string_view name);

/// The fields of a table or struct, as a list for a message.
std::string names_of(const ObjectDef& object);

/// Where a name stands: in a row, or in an object that is nested in one.
struct NameScope {
  const ObjectDef* object = nullptr;
  /// The way there, as the file and as the schema spell it. Each is empty or ends in a dot.
  std::string file_path = {};
  std::string field_path = {};
  /// What the file has there must be kept out of messages.
  bool secret = false;
};

/// Whether the user has asked to leave out the column or member of this name.
bool is_skipped(std::string_view name, const FileOptions& options);

/// The field that the user has given to the column or member of this name, or null.
const std::string* renamed_to(std::string_view name, const FileOptions& options);

/// The names given to --column and --skip-column that the file has not yet been seen to have.
class UnmetNames {
 public:
  explicit UnmetNames(const FileOptions& options);

  void meet(std::string_view name);
  /// Throws ErrorCode::invalid_argument if one is left. `lack` is the start of a clause that the
  /// name completes.
  void check(std::string_view lack) const;

 private:
  struct Named {
    std::string_view option;
    std::string name;
  };

  std::vector<Named> names_;
};

/// The fields of `object` that one step of a name may mean.
std::vector<const FieldDef*> fields_named(const ObjectDef& object, std::string_view name);

/// The field that a column or member gives, as a path from its scope. Empty if it is skipped.
/// Throws ErrorCode::invalid_argument, naming the options that help, unless there is exactly one.
std::optional<FieldPath> field_for(std::string_view name, const NameScope& scope,
                                   const FileOptions& options);

}  // namespace wakedb::cli
