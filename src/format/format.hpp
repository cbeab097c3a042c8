#pragma once

#include <memory>
#include <string>

#include "core/error.hpp"
#include "format/plan.hpp"
#include "io/foreign_files.hpp"

namespace aes_cluster {

enum class Direction { encrypt, decrypt };
enum class FormatKind { cobblestone, raw };

constexpr std::array<std::string_view, 2> names_of(FormatKind /*kind*/) { return {"cobblestone", "raw"}; }

enum class RawCipher { aes_ctr, aes_ecb, blowfish_ecb };

constexpr std::array<std::string_view, 3> names_of(RawCipher /*kind*/) {
  return {"aes-ctr", "aes-ecb", "blowfish-ecb"};
}

constexpr Mode mode_of(RawCipher cipher, Direction direction) {
  constexpr std::array<std::array<Mode, 2>, 3> modes{{{Mode::ctr, Mode::ctr},
                                                      {Mode::aes_ecb_encrypt, Mode::aes_ecb_decrypt},
                                                      {Mode::blowfish_encrypt, Mode::blowfish_decrypt}}};
  return modes.at(static_cast<std::size_t>(cipher)).at(static_cast<std::size_t>(direction));
}

constexpr RawCipher raw_cipher_of(Mode mode) {
  if (is_blowfish(mode)) return RawCipher::blowfish_ecb;
  return is_ecb(mode) ? RawCipher::aes_ecb : RawCipher::aes_ctr;
}

// What a message's plaintext is. The two kinds have different contexts, so its header tells.
enum class Coding : std::uint8_t { plain, compressed };

// One encrypted file's header, and the plan that follows from it.
struct Message {
  std::string header;
  Plan plan;  // its input_bytes are for the caller to fill in, through set_input_size
  Coding coding = Coding::plain;
};

// Where bytes, counters and tags go. `name` is what errors call the file.
class Format {
 public:
  virtual ~Format() = default;

  [[nodiscard]] virtual std::size_t header_bytes() const = 0;
  // Starts encrypting a new file.
  [[nodiscard]] virtual Message begin_as(Coding coding) const = 0;
  [[nodiscard]] Message begin() const { return begin_as(Coding::plain); }
  // Takes up a file by its header, which may have been cut short. Throws unless key and context fit it.
  [[nodiscard]] virtual Message join(std::string header, Direction direction,
                                     std::string_view name) const = 0;
  [[nodiscard]] Cipher cipher_to_open(std::string header, std::string_view name) const {
    return join(std::move(header), Direction::decrypt, name).plan.cipher;
  }
  // Whether a file that starts with these bytes was encrypted under this key and context.
  [[nodiscard]] virtual bool recognises(std::string_view start) const = 0;
};

// C2SP chunked encryption, https://c2sp.org/chunked-encryption:
//
//   | salt 24 | commitment 32 | chunk 0: 16384 + tag 16 | ... | last chunk: 0 to 16383 + tag 16 |
constexpr std::size_t cobblestone_header_bytes = 56;
constexpr std::size_t longest_context = 512;  // OpenSSL 3.0 takes no more than 1024 bytes of HKDF info
inline bool is_cobblestone_key(const Key& key) { return key.size() == 16 || key.size() == 32; }
// It is random, but never one with which a file would pass for another program's when the key is wrong.
std::string new_salt();

std::unique_ptr<Format> make_cobblestone(const Key& key, std::string context);

// For a rank that is given the key of one cobblestone message, and not the user's. It joins only that one.
std::unique_ptr<Format> make_one_message(std::string header, const Cipher& cipher, Coding coding);

// The same, from the format that the message is in.
std::unique_ptr<Format> narrowed_to(const Format& format, const std::string& header);

// What `openssl enc` writes: no header and no tags.
std::unique_ptr<Format> make_raw(const Key& key, const Block& iv, RawCipher cipher);

// A format, with all that it needs besides the key.
struct FormatSpec {
  FormatKind kind = FormatKind::cobblestone;
  std::string context;                    // for cobblestone
  RawCipher cipher = RawCipher::aes_ctr;  // this and the IV are for raw
  Block iv{};
};

std::unique_ptr<Format> make_format(const FormatSpec& spec, const Key& key);

// A key, and the format that it is used in.
struct JobKey {
  Key key;
  std::string context;
  std::unique_ptr<Format> format;
  bool from_envelope = false;  // then anyone may have made what it opens
};

// The plan of a cobblestone file with this much plaintext. It has no key, and serves for sizes and offsets.
Plan cobblestone_layout(Direction direction, std::uint64_t plaintext_bytes);

// Where the chunks that hold these bytes of the plaintext lie in a cobblestone file.
Range sealed_around(Range plaintext);

// The plan that takes what `opening` decrypts straight into a new cobblestone file.
Plan resealing_plan(Plan opening, const Cipher& sealing);

Error foreign_file_error(std::string_view name, const ForeignFile& file);
// The raw format authenticates nothing, so it would turn another program's file into garbage without a word.
void refuse_if_foreign(std::string_view name, std::string_view start);
Error truncation_error(std::string_view name, const Plan& plan);

// For decrypting ECB: where the input's last block lies, and the padding that its plaintext shows.
Range last_block_of(const Plan& plan, std::string_view name);
void set_padding(Plan& plan, ConstBytes last, std::string_view name);

// `size` counts the header. Throws if the format cannot hold so much.
void set_input_size(Plan& plan, std::uint64_t size, std::string_view name);

}  // namespace aes_cluster
