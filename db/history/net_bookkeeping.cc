#include "history/net_bookkeeping.h"

#include <utility>
#include <vector>

namespace wakedb::detail {

void NetBookkeeping::add(const format::Bookkeeping& bookkeeping,
                         const std::function<bool(std::string_view)>& is_unwanted) {
  if (bookkeeping.index()) index_ = bookkeeping.index();
  if (bookkeeping.settings() == nullptr) return;
  for (const format::Setting* setting : *bookkeeping.settings()) {
    if (is_unwanted && is_unwanted(view_of(setting->key()))) continue;
    Change change{.before = {}, .is_new = setting->is_new(), .after = {}};
    change.before = optional_view_of(setting->before());
    change.after = optional_view_of(setting->value());
    add(std::string(view_of(setting->key())), std::move(change));
  }
}

void NetBookkeeping::add(NetBookkeeping&& later) {
  if (later.index_) index_ = later.index_;
  for (auto& [key, change] : later.settings_) add(key, std::move(change));
}

void NetBookkeeping::add(std::string key, Change change) {
  const auto size_of = [](const std::optional<std::string>& value) {
    return value ? value->size() : 0;
  };
  const auto known = settings_.find(key);
  if (known == settings_.end()) {
    bytes_ += key.size() + size_of(change.before) + size_of(change.after) + sizeof change;
    settings_.emplace(std::move(key), std::move(change));
    return;
  }
  bytes_ += size_of(change.after);
  bytes_ -= size_of(known->second.after);
  known->second.after = std::move(change.after);
}

std::string_view NetBookkeeping::encode(flatbuffers::FlatBufferBuilder& builder) const {
  builder.Clear();
  std::vector<flatbuffers::Offset<format::Setting>> settings;
  for (const auto& [key, change] : settings_) {
    if (change.is_new && !change.after) continue;
    const auto value = add_optional_bytes(builder, change.after);
    const auto before = add_optional_bytes(builder, change.before);
    settings.push_back(
        format::CreateSetting(builder, add_bytes(builder, key), value, before, change.is_new));
  }
  const auto list = builder.CreateVector(settings);
  format::BookkeepingBuilder bookkeeping(builder);
  bookkeeping.add_settings(list);
  if (index_) bookkeeping.add_index(*index_);
  builder.Finish(bookkeeping.Finish());
  return view_of(builder);
}

}  // namespace wakedb::detail
