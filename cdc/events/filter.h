#pragma once

#include <wakedb/schema.h>
#include <wakedb/subscription.h>

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::detail {

inline constexpr std::string_view snapshot_type = "Snapshot";

/// The keys, namespaces or types that a subscriber wants. "*" stands for all of them.
class NameSet {
 public:
  void add(std::string_view name);

  bool has_all() const { return all_; }
  bool empty() const { return !all_ && sorted_.empty(); }
  bool contains(std::string_view name) const {
    if (all_) return true;
    // Most sets have one name, and equality can tell by length alone.
    if (sorted_.size() == 1) return sorted_[0] == name;
    return std::binary_search(sorted_.begin(), sorted_.end(), name, std::less<>());
  }
  /// All but the wildcard.
  const std::vector<std::string>& listed() const { return sorted_; }
  bool any_holds(char letter) const;

 private:
  bool all_ = false;
  std::vector<std::string> sorted_;
};

/// What a subscriber wants, in terms that hold under any schema.
class Filter {
 public:
  explicit Filter(const SubscribeOptions& options);

  /// Empty if the topic is not wanted at all.
  NameSet keys_of(std::string_view topic) const;
  const NameSet& namespaces() const { return namespaces_; }
  const NameSet& types() const { return types_; }
  bool complete() const { return complete_; }

 private:
  std::vector<TopicFilter> topics_;
  NameSet namespaces_;
  NameSet types_;
  bool complete_;
};

/// The `Type` of a message type's events. Empty if it makes none.
std::string_view event_type_of(const MessageDef& message, bool complete);

/// Throws ErrorCode::invalid_argument, with the names that there are, for a topic or event type
/// that `schema` can never give. A subscriber that mistyped one would wait for ever.
void refuse_unknown_names(const SubscribeOptions& options, const Schema& schema);

}  // namespace wakedb::detail
