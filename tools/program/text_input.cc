#include "program/text_input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <poll.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string_view>
#include <system_error>
#include <utility>

namespace wakedb::program {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block_bytes = std::size_t{64} << 10;
constexpr int stop_check_ms = 200;

[[noreturn]] void fail(std::string_view what) {
  throw Error(ErrorCode::io,
              fmt::format("cannot read {}: {}", what, std::generic_category().message(errno)));
}

struct Encoding {
  const char* name;
  std::string_view mark;
  // How it begins without a mark, when the first character is ASCII: 'a' is any byte but zero.
  std::string_view shape;
};

constexpr std::array<Encoding, 4> wide_encodings{{{"UTF-32LE", "\xFF\xFE\0\0"sv, "a000"},
                                                  {"UTF-32BE", "\0\0\xFE\xFF"sv, "000a"},
                                                  {"UTF-16LE", "\xFF\xFE", "a0a0"},
                                                  {"UTF-16BE", "\xFE\xFF", "0a0a"}}};

std::string shape_of(std::string_view bytes) {
  std::string shape;
  for (const char byte : bytes.substr(0, 4)) shape += byte == '\0' ? '0' : 'a';
  return shape;
}

// Whether more bytes are needed to tell the encoding. Two of ASCII are enough.
bool is_undecided(std::string_view bytes) {
  const auto is_ascii = [](char byte) { return static_cast<signed char>(byte) > 0; };
  return bytes.size() < 2 || (bytes.size() < 4 && !(is_ascii(bytes[0]) && is_ascii(bytes[1])));
}

}  // namespace

class TextInput::Decoder {
 public:
  explicit Decoder(const char* encoding)
      : encoding_(encoding), converter_(::iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("unknown encoding \"{}\"; `iconv -l` lists them", encoding));
    }
  }
  ~Decoder() { ::iconv_close(converter_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // Moves whole characters from `bytes` to `text`. Bad ones are refused only once they come first,
  // so that all that precedes them is read.
  void decode(std::string& bytes, std::string& text) {
    const std::size_t start = text.size();
    std::size_t bytes_left = bytes.size();
    std::size_t room = 4 * bytes_left;
    text.resize(start + room);
    char* from = bytes.data();
    char* to = text.data() + start;
    const bool invalid =
        ::iconv(converter_, &from, &bytes_left, &to, &room) == SIZE_MAX && errno == EILSEQ;
    text.resize(text.size() - room);
    bytes.erase(0, bytes.size() - bytes_left);
    if (invalid && text.size() == start) refuse();
  }

  [[noreturn]] void refuse() const {
    throw Error(ErrorCode::invalid_argument, fmt::format("the text is not valid {}", encoding_));
  }

 private:
  std::string_view encoding_;
  iconv_t converter_;
};

TextInput::TextInput(const std::string& path, Options options)
    : name_(path == "-" ? "standard input" : path),
      options_(std::move(options)),
      descriptor_(path == "-" ? STDIN_FILENO : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail(name_);
}

TextInput::~TextInput() {
  if (descriptor_ != STDIN_FILENO) ::close(descriptor_);
}

bool TextInput::read_some(std::string& text) {
  if (!given_back_.empty()) {
    text += std::exchange(given_back_, {});
    return true;
  }
  if (!started_) detect_encoding();
  const std::size_t start = text.size();
  do {
    if (decoder_) {
      decoder_->decode(undecoded_, text);
    } else {
      text += undecoded_;
      undecoded_.clear();
    }
    if (text.size() > start) return true;
  } while (read_bytes(undecoded_));
  if (!undecoded_.empty()) decoder_->refuse();
  return false;
}

std::optional<std::string> TextInput::read_all(std::size_t most_bytes) {
  std::string text;
  while (read_some(text)) {
    if (text.size() > most_bytes) return std::nullopt;
  }
  return text;
}

bool TextInput::has_more_within(std::chrono::milliseconds patience) {
  if (ended_ || !given_back_.empty()) return true;
  pollfd input{descriptor_, POLLIN, 0};
  if (options_.before_read) options_.before_read(::poll(&input, 1, 0) <= 0);
  return ::poll(&input, 1, static_cast<int>(patience.count())) != 0;
}

void TextInput::detect_encoding() {
  started_ = true;
  while (is_undecided(undecoded_)) {
    if (!read_bytes(undecoded_)) break;
  }
  for (const Encoding& encoding : wide_encodings) {
    const bool marked = undecoded_.starts_with(encoding.mark);
    if (!marked && (!options_.encoding.empty() || shape_of(undecoded_) != encoding.shape)) continue;
    if (marked) undecoded_.erase(0, encoding.mark.size());
    decoder_ = std::make_unique<Decoder>(encoding.name);
    return;
  }
  if (undecoded_.starts_with("\xEF\xBB\xBF")) {
    undecoded_.erase(0, 3);
  } else if (!options_.encoding.empty()) {
    decoder_ = std::make_unique<Decoder>(options_.encoding.c_str());
  }
}

bool TextInput::read_bytes(std::string& bytes) {
  if (ended_) return false;
  pollfd input{descriptor_, POLLIN, 0};
  if (options_.before_read) options_.before_read(::poll(&input, 1, 0) <= 0);
  std::array<char, block_bytes> block;
  while (!options_.stop.stop_requested()) {
    if (::poll(&input, 1, stop_check_ms) <= 0) continue;
    const ssize_t count = ::read(descriptor_, block.data(), block.size());
    if (count >= 0) {
      bytes.append(block.data(), static_cast<std::size_t>(count));
      ended_ = count == 0;
      return !ended_;
    }
    if (errno != EINTR && errno != EAGAIN) fail(name_);
  }
  throw Error(ErrorCode::timed_out, "stopped by a signal");
}

}  // namespace wakedb::program
