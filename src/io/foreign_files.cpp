#include "io/foreign_files.hpp"

#include <array>

namespace aes_cluster {
namespace {

constexpr ForeignFile age{"an age file", "age --decrypt"};
constexpr ForeignFile gpg{"an OpenPGP (gpg) message", "gpg --decrypt"};
constexpr ForeignFile openssl{"a file that openssl enc made with a password",
                              "openssl enc -d and the options that made it, such as -aes-256-cbc -pbkdf2"};

struct Signature {
  std::string_view start;
  ForeignFile file;
};

constexpr std::array signatures{
    Signature{"age-encryption.org/", age},
    Signature{"-----BEGIN AGE ENCRYPTED FILE", age},
    Signature{"crypt4gh", {"a Crypt4GH file", "crypt4gh decrypt"}},
    Signature{"-----BEGIN PGP MESSAGE", gpg},
    Signature{"Salted__", openssl},
    Signature{"U2FsdGVkX1",
              {openssl.what, "openssl enc -d -a and the options that made it, such as -aes-256-cbc -pbkdf2"}},
    Signature{"AGE-SECRET-KEY-", {"an age identity", ""}},
    Signature{"# created: ", {"an age identity", ""}},
    Signature{"-----BEGIN CRYPT4GH ", {"a Crypt4GH key", ""}},
    Signature{"-----BEGIN PGP P", {"an OpenPGP (gpg) key", ""}},
};

// A binary message has no magic number. It starts with a packet that holds an encrypted session key (RFC
// 9580, sections 4.2, 5.1 and 5.3). About one random start in 100,000 looks like that.
bool starts_openpgp_message(std::string_view start) {
  if (start.size() < 16) return false;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(start[at]); };
  const bool for_passphrase = byte(0) == 0x8c || byte(0) == 0xc3;
  if (for_passphrase) return byte(1) < 0x80 && byte(2) >= 4 && byte(2) <= 6 && byte(3) < 0x20;
  if (byte(0) != 0x84 && byte(0) != 0x85 && byte(0) != 0xc1) return false;
  const std::size_t version = byte(0) == 0x85 || (byte(0) == 0xc1 && byte(1) >= 192) ? 3 : 2;
  return byte(version) == 3 && byte(version + 9) < 0x20;  // the algorithm follows the key's ID
}

}  // namespace

std::optional<ForeignFile> recognise_magic_number(std::string_view start) {
  for (const Signature& signature : signatures) {
    if (start.starts_with(signature.start)) return signature.file;
  }
  return std::nullopt;
}

std::optional<ForeignFile> recognise_foreign_file(std::string_view start) {
  if (const auto file = recognise_magic_number(start)) return file;
  return starts_openpgp_message(start) ? std::optional(gpg) : std::nullopt;
}

}  // namespace aes_cluster
