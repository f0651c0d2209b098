#include "txn/shared_consumers.h"

#include <map>
#include <vector>

#include "txn/consumer_keys.h"

namespace wakedb::detail {
namespace {

/// The value of an entry that matters only by being there.
constexpr std::string_view present = "1";

std::string mark_of(std::string_view key) { return make_key(spaces::unshared, key); }

/// The key was padded already, so a mark is one word longer.
std::string marked_key(std::string_view mark) {
  return std::string(body_of(mark).substr(0, mark.size() - 8));
}

bool consumer_exists(const Settings& settings, std::string_view name) {
  return settings.find(position_key(name)) || !settings.keys_in(note_range(name, {}), 1).empty();
}

/// A consumer that was dropped is shared no longer, so that its name is free for any use.
void update_sharing(Settings& settings, std::string_view name) {
  settings.set(shared_key(name),
               consumer_exists(settings, name) ? Settings::Data(present) : std::nullopt);
}

/// The keys of the notes that a record must carry, by the name of each consumer that it must.
using ChangedNotes = std::map<std::string, std::set<std::string>>;

void add_changed_key(ChangedNotes& changed, const std::string& key) {
  std::set<std::string>& notes = changed[consumer_in(key)];
  if (space_of(key) == spaces::notes) notes.insert(key);
}

}  // namespace

SharedConsumers share_consumers(flatbuffers::FlatBufferBuilder& record, Settings& settings,
                                const std::set<std::string>& touched, bool has_marks) {
  ChangedNotes changed;
  for (const std::string& name : touched) changed.try_emplace(name);
  for (const auto& [key, change] : settings.changes()) add_changed_key(changed, key);
  if (has_marks) {
    for (const std::string& mark : settings.keys_in(KeyRange::starting_with(spaces::unshared))) {
      add_changed_key(changed, marked_key(mark));
      settings.set(mark, std::nullopt);
    }
  }

  std::vector<flatbuffers::Offset<format::SharedConsumer>> consumers;
  for (auto& [name, keys] : changed) {
    const bool first = !settings.find(shared_key(name));
    if (first) {
      const std::vector<std::string> all = settings.keys_in(note_range(name, {}));
      keys = {all.begin(), all.end()};
    }
    std::vector<flatbuffers::Offset<format::SharedNote>> notes;
    for (const std::string& key : keys) {
      const auto value = add_optional_bytes(record, settings.find(key));
      notes.push_back(format::CreateSharedNote(record, add_bytes(record, note_in(key)), value));
    }
    const auto position = add_optional_bytes(record, settings.find(position_key(name)));
    const auto note_list = record.CreateVector(notes);
    consumers.push_back(
        format::CreateSharedConsumer(record, add_text(record, name), position, note_list, first));
    update_sharing(settings, name);
  }
  return consumers.empty() ? SharedConsumers() : record.CreateVector(consumers);
}

std::optional<std::string> mark_unshared(Settings& settings) {
  std::vector<std::string> keys;
  for (const auto& [key, change] : settings.changes()) {
    if (settings.find(shared_key(consumer_in(key)))) keys.push_back(key);
  }
  for (const std::string& key : keys) settings.set(mark_of(key), present);
  return keys.empty() ? std::nullopt : std::optional(consumer_in(keys.front()));
}

void adopt_shared_consumers(const format::Record& record, Settings& settings) {
  if (record.consumers() == nullptr) return;
  // A copy that began as a backup has the marks of that moment, which this record settles.
  const auto adopt = [&](const std::string& key, Settings::Data value) {
    settings.set(key, value);
    settings.set(mark_of(key), std::nullopt);
  };
  for (const format::SharedConsumer* consumer : *record.consumers()) {
    const std::string_view name = view_of(consumer->name());
    if (consumer->first()) {
      for (const std::string& key : settings.keys_in(note_range(name, {})))
        adopt(key, std::nullopt);
    }
    adopt(position_key(name), optional_view_of(consumer->position()));
    for (const format::SharedNote* note : *consumer->notes()) {
      adopt(note_key(name, view_of(note->key())), optional_view_of(note->value()));
    }
    update_sharing(settings, name);
  }
}

}  // namespace wakedb::detail
