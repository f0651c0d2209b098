#pragma once

#include <array>
#include <string>

#include "log/record.h"
#include "os/secrecy.h"

// A digest covers a salted hash of each image, so an erasure can leave the hash in the place of the
// image. It destroys the salt too, or the hash would confirm a guess at what was there.
//
//     record's salt -> before image's salt -> after image's salt
//
// Each arrow is a hash, and cannot be followed back. So a record that loses anything has its salt
// replaced by that of the first image which is left in each change.
namespace wakedb::detail {

class ChangeHasher {
 public:
  /// What a change needs to hold once its record's salt is gone.
  struct Evidence {
    std::string salt;
    std::string hashes;
  };

  /// For a change that meets `fate`. Both are empty if it never had a salt. With Fate::erased,
  /// `hashes` is what a digest covers.
  Evidence evidence(const format::Record& record, std::uint32_t ordinal, format::Fate fate);

 private:
  std::string salt_from(std::string_view purpose, std::string_view salt);

  Sha256 sha_;
};

}  // namespace wakedb::detail
