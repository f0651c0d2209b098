#include "device_text.h"

#include <fmt/format.h>

#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include "row_picker.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t vocabulary_size = 20'000;

// A letter comes about as often as it is listed.
constexpr std::string_view consonants = "tttnnnsssrrrhhllddccmmfpgwbvk";
constexpr std::string_view vowels = "eeeeaaaoooiiiuy";

class DeviceWriter {
 public:
  DeviceWriter() {
    while (vocabulary_.size() < vocabulary_size) vocabulary_.push_back(invent_word());
  }

  std::string describe(std::size_t bytes) {
    text_.clear();
    add("host: ~-#-~.~#.example.net\n");
    add("address: 10.#.#.#\n");
    add("mac: %:%:%:%:%:%\n");
    add("serial: %%%%%%%%\n");
    add("account: %%%%-%%-%%-%%-%%%%%%\n");
    add("model: ~ ~ #\n");
    add("firmware: ^.^.#+%%%%\n");
    add("kernel: 6.^.#-^-amd64\n");
    add("contact: ~.~@~.example.com\n");
    add("site: # ~ ~, ~, rack #\n");
    add("labels: ~=~, ~=~, ~=~\n");
    add("packages: ~ ^.#.^, ~-~ ^.^.#, lib~ ^.#, ~ ^.^.^\n");
    add("notes:");
    while (text_.size() < bytes) add(below(10) == 0 ? " ~." : " ~");
    return text_.substr(0, bytes);
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  /// As in a real language, the common words are the short ones.
  std::string invent_word() {
    std::size_t syllables = 1;
    for (const std::size_t rank : {30UL, 1000UL}) syllables += vocabulary_.size() >= rank ? 1U : 0U;
    std::string word;
    for (std::size_t i = 0; i < syllables; ++i) {
      word += consonants[below(consonants.size())];
      word += vowels[below(vowels.size())];
      if (below(2) == 0) word += consonants[below(consonants.size())];
    }
    return word;
  }

  /// In `pattern`, ~ stands for a word, ^ for a digit, # for a number below 256, and % for the same
  /// in hexadecimal.
  void add(std::string_view pattern) {
    for (const char mark : pattern) {
      if (mark == '~') {
        text_ += vocabulary_[ranks_.pick(random_)];
      } else if (mark == '^' || mark == '#') {
        text_ += std::to_string(below(mark == '^' ? 10 : 256));
      } else if (mark == '%') {
        text_ += fmt::format("{:02x}", below(256));
      } else {
        text_ += mark;
      }
    }
  }

  std::mt19937_64 random_;
  RowPicker ranks_{vocabulary_size, Distribution::zipfian};
  std::vector<std::string> vocabulary_;
  std::string text_;
};

}  // namespace

std::string describe_devices(std::size_t devices, std::size_t bytes_each) {
  DeviceWriter writer;
  std::string all;
  for (std::size_t i = 0; i < devices; ++i) all += writer.describe(bytes_each);
  return all;
}

}  // namespace wakedb::bench
