#include "os/secrecy.h"

#include <openssl/evp.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <cerrno>
#include <utility>

#include "os/system_error.h"

namespace wakedb::detail {
namespace {

void check_openssl(int result) {
  if (result != 1) throw Error(ErrorCode::io, "OpenSSL cannot compute SHA-256");
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check_openssl(context_ ? EVP_DigestInit_ex2(context_.get(), EVP_sha256(), nullptr) : 0);
}

void Sha256::add(std::string_view bytes) {
  check_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

Sha256::Hash Sha256::finish() {
  Hash result{};
  check_openssl(
      EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(result.data()), nullptr));
  check_openssl(EVP_DigestInit_ex2(context_.get(), nullptr, nullptr));
  return result;
}

Sha256::Hash Sha256::of(std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) add(part);
  return finish();
}

std::string_view SaltSource::next() {
  if (used_ == random_.size()) {
    if (::getentropy(random_.data(), random_.size()) != 0) {
      throw_system_error(errno, "read", "random bytes");
    }
    used_ = 0;
  }
  return {random_.data() + std::exchange(used_, used_ + salt_bytes), salt_bytes};
}

}  // namespace wakedb::detail
