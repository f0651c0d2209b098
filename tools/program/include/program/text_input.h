#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

namespace wakedb::program {

/// A file, or standard input for "-", as UTF-8 without a byte-order mark, whether it was saved as
/// UTF-8, UTF-16 or UTF-32. Failures throw Error.
class TextInput {
 public:
  struct Options {
    /// Called before each read, with whether that read will have to wait for a writer.
    std::function<void(bool will_wait)> before_read = {};
    /// A stop request makes reading throw.
    std::stop_token stop = {};
    /// What the text is, by a name that iconv knows, unless a byte-order mark says otherwise.
    std::string encoding = {};
  };

  TextInput(const std::string& path, Options options);
  ~TextInput();
  TextInput(const TextInput&) = delete;
  TextInput& operator=(const TextInput&) = delete;

  /// Appends some text, waiting only while there is none. False at the end.
  bool read_some(std::string& text);
  /// All the text that is left. Empty as soon as that proves to be over `most_bytes`.
  std::optional<std::string> read_all(std::size_t most_bytes);
  /// Gives back text that was read, so that it comes next.
  void unread(const std::string& text) { given_back_.insert(0, text); }

  /// Waits until there is more to read or the input ends. False if `patience` runs out first.
  bool has_more_within(std::chrono::milliseconds patience);

  /// For messages.
  const std::string& name() const { return name_; }

 private:
  class Decoder;

  bool read_bytes(std::string& bytes);
  void detect_encoding();

  std::string name_;
  Options options_;
  int descriptor_;
  bool started_ = false;
  bool ended_ = false;
  std::string given_back_;
  std::string undecoded_;
  std::unique_ptr<Decoder> decoder_;  // Null for UTF-8.
};

}  // namespace wakedb::program
