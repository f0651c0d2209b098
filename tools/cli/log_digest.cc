#include "log_digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <wakedb/replica.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace wakedb::cli {
namespace {

class RecordHash {
 public:
  RecordHash() { check(context_ ? EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) : 0); }

  void add(std::string_view record) {
    std::array<std::uint8_t, 8> length{};
    for (std::size_t i = 0; i < length.size(); ++i) {
      length[i] = static_cast<std::uint8_t>(std::uint64_t{record.size()} >> (8 * i));
    }
    check(EVP_DigestUpdate(context_.get(), length.data(), length.size()));
    check(EVP_DigestUpdate(context_.get(), record.data(), record.size()));
  }

  std::string finish() {
    std::array<std::uint8_t, SHA256_DIGEST_LENGTH> digest{};
    check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
    std::string text;
    for (const std::uint8_t byte : digest) text += fmt::format("{:02x}", byte);
    return text;
  }

 private:
  static void check(int result) {
    if (result != 1) throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string digest_of(const Database& database, Revision after, Revision to,
                      ProgressLine& progress) {
  LogReader log = database.read_log(after);
  RecordHash hash;
  if (after == 0) hash.add(first_record(database));
  while (log.position().revision < to) {
    const Transaction transaction = log.next().value();
    hash.add(transaction.record());
    progress.update("Hashing transactions", transaction.revision() - after, to - after);
  }
  return hash.finish();
}

}  // namespace wakedb::cli
