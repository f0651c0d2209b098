#include "txn/consumer_keys.h"

#include <fmt/format.h>
#include <wakedb/limits.h>

#include "os/bytes.h"

namespace wakedb::detail {
namespace {

// A position is stored as it is.
static_assert(sizeof(Position) == 16 && offsetof(Position, revision) == 0 &&
              offsetof(Position, chain) == 8);

// A name holds no zero byte, and ends with one. In a note's key a zero is followed by 0xff, and the
// end is two zeros.

std::string ended(std::string_view consumer) {
  check_consumer_name(consumer);
  return std::string(consumer) + '\0';
}

std::string escaped(std::string_view consumer, std::string_view key) {
  std::string body = ended(consumer);
  for (const char byte : key) {
    body += byte;
    if (byte == '\0') body += '\xff';
  }
  return body;
}

}  // namespace

void check_consumer_name(std::string_view consumer) {
  if (consumer.size() > limits::consumer_name_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a consumer's name may have {} bytes, and this one has {}",
                            limits::consumer_name_bytes, consumer.size()));
  }
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; };
  if (consumer.empty() || std::ranges::any_of(consumer, is_control)) {
    throw Error(ErrorCode::invalid_argument,
                "a consumer's name may not be empty or hold control characters");
  }
}

std::string position_key(std::string_view consumer) {
  return make_key(spaces::consumers, ended(consumer));
}

std::string shared_key(std::string_view consumer) {
  return make_key(spaces::shared, ended(consumer));
}

std::string note_key(std::string_view consumer, std::string_view key) {
  if (key.size() > limits::note_key_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a note's key may have {} bytes, and this one has {}",
                            limits::note_key_bytes, key.size()));
  }
  return make_key(spaces::notes, escaped(consumer, key).append(2, '\0'));
}

KeyRange note_range(std::string_view consumer, std::string_view prefix) {
  return KeyRange::starting_with(spaces::notes, escaped(consumer, prefix));
}

bool is_key_record(std::string_view note) { return note.starts_with("wakedb/key/"); }

bool is_key_record_entry(std::string_view key) {
  return space_of(key) == spaces::notes && is_key_record(note_in(key));
}

std::string consumer_in(std::string_view stored) {
  const std::string_view body = body_of(stored);
  return std::string(body.substr(0, body.find('\0')));
}

std::string note_in(std::string_view stored) {
  const std::string_view body = body_of(stored);
  std::string key;
  for (std::size_t at = body.find('\0') + 1; body[at] != '\0' || body[at + 1] != '\0'; ++at) {
    key += body[at];
    if (body[at] == '\0') ++at;
  }
  return key;
}

std::vector<ConsumerPosition> consumers_in(StoreView view) {
  std::vector<ConsumerPosition> all;
  for (StoreCursor cursor(std::move(view), KeyRange::starting_with(spaces::consumers));
       cursor.valid(); cursor.advance()) {
    all.push_back({consumer_in(cursor.key()), from_bytes<Position>(cursor.entry().data)});
  }
  return all;
}

}  // namespace wakedb::detail
