#include "copy/bookkeeping_copy.h"

#include "os/bytes.h"
#include "txn/consumer_keys.h"
#include "txn/settings.h"

namespace wakedb::detail {
namespace {

bool goes_to_copies(std::string_view key) {
  return space_of(key) != spaces::settings || key == make_key(spaces::settings, retention_setting);
}

std::optional<std::string> value_before(const format::Setting& setting) {
  if (setting.before() != nullptr) return std::string(view_of(setting.before()));
  // Format 1 does not say. A position that was stored any earlier lies below the floor, so this one
  // stands for it: the consumer is then told that it was trimmed, and does not pass for a new one.
  if (!setting.is_new() && space_of(view_of(setting.key())) == spaces::consumers) {
    return std::string(bytes_of(Position()));
  }
  return std::nullopt;
}

}  // namespace

void copy_bookkeeping(std::string_view bookkeeping, bool erasure_follows, Engine& target) {
  const format::Bookkeeping& logged = bookkeeping_in(bookkeeping);
  target.folds().pace_writer();
  Engine::Writer writer(target);
  Settings settings(writer.state().view);
  if (logged.settings() != nullptr) {
    for (const format::Setting* setting : *logged.settings()) {
      const std::string key(view_of(setting->key()));
      if (erasure_follows && is_key_record_entry(key)) continue;
      if (goes_to_copies(key)) settings.set(key, optional_view_of(setting->value()));
    }
  }
  flatbuffers::FlatBufferBuilder builder;
  const std::string_view changes = settings.encode(builder, logged.index());
  if (!changes.empty()) target.settle_later(writer.append({.bookkeeping = changes}));
}

OwnedSettings bookkeeping_as_of(HeldDatabase& source, Place place) {
  OwnedSettings values;
  source.for_each_frame(source.state().head.end, [&](const Frame& frame) {
    if (frame.place < place || frame.bookkeeping.empty()) return;
    if (!frame.intact()) {
      report_damaged_log(
          "the log is damaged: a part that holds the state of consumers fails its checksum");
    }
    const auto* settings = bookkeeping_in(frame.bookkeeping).settings();
    if (settings == nullptr) return;
    for (const format::Setting* setting : *settings) {
      values.try_emplace(std::string(view_of(setting->key())), value_before(*setting));
    }
  });
  for (StoreCursor unchanged(source.state().view,
                             {make_key(spaces::consumers), make_key(spaces::after_bookkeeping)});
       unchanged.valid(); unchanged.advance()) {
    values.try_emplace(std::string(unchanged.key()), unchanged.entry().data);
  }
  std::erase_if(values, [](const auto& value) { return !goes_to_copies(value.first); });
  return values;
}

}  // namespace wakedb::detail
