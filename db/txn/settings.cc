#include "txn/settings.h"

namespace wakedb::detail {

void Settings::set(const std::string& key, Data value) {
  const Data before = stored(key);
  if (before == value) {
    changes_.erase(key);
  } else {
    changes_[key] = {before, value};
  }
}

Settings::Data Settings::find(const std::string& key) const {
  const auto changed = changes_.find(key);
  return changed != changes_.end() ? changed->second.after : stored(key);
}

Settings::Data Settings::stored(std::string_view key) const {
  const std::optional<Entry> entry = base_.find(key);
  return entry ? Data(entry->data) : std::nullopt;
}

std::vector<std::string> Settings::keys_in(const KeyRange& range, std::size_t enough) const {
  std::vector<std::string> keys;
  for (auto changed = changes_.lower_bound(range.low);
       changed != changes_.end() && range.contains(changed->first); ++changed) {
    if (changed->second.after) keys.push_back(changed->first);
  }
  for (StoreCursor cursor(base_, range); cursor.valid() && keys.size() < enough; cursor.advance()) {
    std::string key(cursor.key());
    if (!changes_.contains(key)) keys.push_back(std::move(key));
  }
  return keys;
}

std::string_view Settings::encode(flatbuffers::FlatBufferBuilder& builder,
                                  std::optional<std::uint64_t> index) const {
  if (changes_.empty() && !index) return {};
  std::vector<flatbuffers::Offset<format::Setting>> settings;
  settings.reserve(changes_.size());
  for (const auto& [key, change] : changes_) {
    const auto after = add_optional_bytes(builder, change.after);
    const auto before = add_optional_bytes(builder, change.before);
    settings.push_back(
        format::CreateSetting(builder, add_bytes(builder, key), after, before, !change.before));
  }
  const auto list = builder.CreateVector(settings);
  format::BookkeepingBuilder bookkeeping(builder);
  bookkeeping.add_settings(list);
  if (index) bookkeeping.add_index(*index);
  builder.Finish(bookkeeping.Finish());
  return view_of(builder);
}

}  // namespace wakedb::detail
