#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string_view>

struct evp_md_ctx_st;

namespace wakedb::detail {

/// SHA-256, which unlike hash() stands up to someone who tries to forge or to guess its input.
class Sha256 {
 public:
  using Hash = std::array<char, 32>;

  Sha256();
  void add(std::string_view bytes);
  /// The hash of all that was added since the last call.
  Hash finish();
  Hash of(std::initializer_list<std::string_view> parts);

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// Hands out random bytes that nobody can predict, with one system call for many salts.
class SaltSource {
 public:
  static constexpr std::size_t salt_bytes = 16;

  /// It is valid until the next call.
  std::string_view next();

 private:
  std::array<char, 256> random_{};
  std::size_t used_ = sizeof random_;
};

}  // namespace wakedb::detail
