#include "nats/subjects.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <iterator>

namespace wakedb::nats {
namespace {

bool stays(unsigned char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '-' || byte == '_' || byte == '/' || byte == ':' ||
         byte == '@';
}

void append_hash(std::string& subject, std::string_view value) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(value.data()), value.size(), digest.data());
  subject += "%%";
  for (const unsigned char byte : digest) {
    fmt::format_to(std::back_inserter(subject), "{:02x}", byte);
  }
}

}  // namespace

void append_token(std::string& subject, std::string_view value) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  const std::size_t start = subject.size();
  if (value.empty()) subject += '%';
  for (const char character : value.substr(0, longest_token_bytes + 1)) {
    const auto byte = static_cast<unsigned char>(character);
    if (stays(byte)) {
      subject += character;
    } else {
      subject += {'%', digits[byte >> 4U], digits[byte & 15U]};
    }
  }
  if (subject.size() - start <= longest_token_bytes) return;
  subject.resize(start);
  append_hash(subject, value);
}

std::string event_subject(std::string_view prefix, const Event& event) {
  std::string subject = std::string(prefix) + ".event";
  for (const std::string_view value : {event.topic(), event.event_namespace(), event.key()}) {
    subject += '.';
    append_token(subject, value);
  }
  return subject;
}

std::string record_subject(std::string_view prefix) { return std::string(prefix) + ".record"; }

}  // namespace wakedb::nats
