#include "format/format.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "core/openssl.hpp"
#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t salt_bytes = 24;
constexpr std::size_t commitment_bytes = cobblestone_header_bytes - salt_bytes;
constexpr std::uint64_t most_chunks = std::uint64_t{1} << 38;

Message cobblestone_message(std::string header, Cipher cipher, Direction direction, Coding coding) {
  const bool sealing = direction == Direction::encrypt;
  cipher.mode = sealing ? Mode::seal : Mode::open;
  Message message{std::move(header), {.cipher = cipher}, coding};
  (sealing ? message.plan.output_start : message.plan.input_start) = cobblestone_header_bytes;
  return message;
}

class Cobblestone final : public Format {
 public:
  Cobblestone(const Key& key, std::string context) : key_(key), context_(std::move(context)) {}

  [[nodiscard]] std::size_t header_bytes() const override { return cobblestone_header_bytes; }

  [[nodiscard]] Message begin_as(Coding coding) const override {
    return derive(new_salt(), Direction::encrypt, coding);
  }

  [[nodiscard]] Message join(std::string header, Direction direction, std::string_view name) const override {
    if (std::optional<Message> message = message_with(header, direction)) return std::move(*message);
    if (const auto foreign = recognise_foreign_file(header)) throw foreign_file_error(name, *foreign);
    if (header.size() < cobblestone_header_bytes) {
      throw Error(ErrorKind::truncated, name,
                  fmt::format("truncated: {} bytes cannot hold a header", header.size()),
                  "check that this is the encrypted file, and that it was copied whole");
    }
    throw Error(ErrorKind::wrong_key, name, "wrong key or context, or a damaged header",
                fmt::format("check that it is encrypted at all, and use the --key-file and --context that "
                            "encrypted it, or the --format; this key's "
                            "fingerprint is {}",
                            fingerprint_of(key_)));
  }

  [[nodiscard]] bool recognises(std::string_view start) const override {
    return message_with(start.substr(0, cobblestone_header_bytes), Direction::decrypt).has_value();
  }

 private:
  [[nodiscard]] std::optional<Message> message_with(std::string_view header, Direction direction) const {
    if (header.size() != cobblestone_header_bytes) return std::nullopt;
    for (const Coding coding : {Coding::plain, Coding::compressed}) {
      Message message = derive(header.substr(0, salt_bytes), direction, coding);
      if (equal_secrets(bytes_of(message.header), bytes_of(header))) return message;
    }
    return std::nullopt;
  }

  // No --context can begin with a NUL.
  [[nodiscard]] std::string context_for(Coding coding) const {
    return coding == Coding::plain ? context_ : fmt::format("{0}aes_cluster zstd{0}{1}", '\0', context_);
  }

  [[nodiscard]] Message derive(std::string_view salt, Direction direction, Coding coding) const {
    const std::string info = fmt::format("c2sp.org/chunked-encryption@v1+AEAD_AES_{}_GCM{}{}{}",
                                         8 * key_.size(), '\0', salt, context_for(coding));
    Secret<32 + nonce_bytes + commitment_bytes> derived(key_.size() + nonce_bytes + commitment_bytes);
    expand_key(key_, info, derived.bytes());

    Cipher cipher{.key = Key(derived.bytes().first(key_.size()))};
    std::ranges::copy(derived.bytes().subspan(key_.size(), nonce_bytes), cipher.iv.begin());
    return cobblestone_message(std::string(salt).append(text_of(derived.bytes().last(commitment_bytes))),
                               cipher, direction, coding);
  }

  Key key_;
  std::string context_;
};

class OneMessage final : public Format {
 public:
  OneMessage(std::string header, const Cipher& cipher, Coding coding)
      : header_(std::move(header)), cipher_(cipher), coding_(coding) {}

  [[nodiscard]] std::size_t header_bytes() const override { return cobblestone_header_bytes; }
  [[nodiscard]] Message begin_as(Coding /*coding*/) const override {
    throw std::logic_error("this rank cannot begin a message");
  }
  [[nodiscard]] Message join(std::string header, Direction direction,
                             std::string_view /*name*/) const override {
    if (header != header_) throw std::logic_error("this rank has the key of another message");
    return cobblestone_message(std::move(header), cipher_, direction, coding_);
  }
  [[nodiscard]] bool recognises(std::string_view start) const override { return start.starts_with(header_); }

 private:
  std::string header_;
  Cipher cipher_;
  Coding coding_;
};

class Raw final : public Format {
 public:
  Raw(const Key& key, const Block& iv, RawCipher cipher) : key_(key), iv_(iv), cipher_(cipher) {}

  [[nodiscard]] std::size_t header_bytes() const override { return 0; }
  [[nodiscard]] Message begin_as(Coding coding) const override {
    if (coding != Coding::plain) throw std::logic_error("nothing would tell that a raw file is compressed");
    return join("", Direction::encrypt, "");
  }

  [[nodiscard]] Message join(std::string /*header*/, Direction direction,
                             std::string_view /*name*/) const override {
    return {"", {.cipher = {mode_of(cipher_, direction), key_, iv_}}};
  }
  [[nodiscard]] bool recognises(std::string_view /*start*/) const override { return false; }

 private:
  Key key_;
  Block iv_;
  RawCipher cipher_;
};

}  // namespace

std::string new_salt() {
  std::string salt(salt_bytes, '\0');
  do {
    fill_random(writable_bytes(salt));
  } while (recognise_foreign_file(salt));
  return salt;
}

std::unique_ptr<Format> make_cobblestone(const Key& key, std::string context) {
  if (!is_cobblestone_key(key)) {
    throw Error(ExitCode::usage, fmt::format("the cobblestone format has no {}-bit variant", 8 * key.size()),
                "use a 128-bit or 256-bit key, or --format raw");
  }
  return std::make_unique<Cobblestone>(key, std::move(context));
}

std::unique_ptr<Format> make_one_message(std::string header, const Cipher& cipher, Coding coding) {
  return std::make_unique<OneMessage>(std::move(header), cipher, coding);
}

std::unique_ptr<Format> narrowed_to(const Format& format, const std::string& header) {
  const Message message = format.join(header, Direction::decrypt, "");
  return make_one_message(header, message.plan.cipher, message.coding);
}

std::unique_ptr<Format> make_raw(const Key& key, const Block& iv, RawCipher cipher) {
  return std::make_unique<Raw>(key, iv, cipher);
}

std::unique_ptr<Format> make_format(const FormatSpec& spec, const Key& key) {
  return spec.kind == FormatKind::raw ? make_raw(key, spec.iv, spec.cipher)
                                      : make_cobblestone(key, spec.context);
}

Plan cobblestone_layout(Direction direction, std::uint64_t plaintext_bytes) {
  const Plan sealing{
      .cipher = {Mode::seal, {}}, .output_start = cobblestone_header_bytes, .input_bytes = plaintext_bytes};
  if (direction == Direction::encrypt) return sealing;
  return {.cipher = {Mode::open, {}},
          .input_start = cobblestone_header_bytes,
          .input_bytes = sealed_size(plaintext_bytes)};
}

Range sealed_around(Range plaintext) {
  const Range chunks = widened(plaintext, chunk_bytes);
  return {cobblestone_header_bytes + sealed_offset(chunks.begin),
          cobblestone_header_bytes + sealed_offset(chunks.end)};
}

Plan resealing_plan(Plan opening, const Cipher& sealing) {
  opening.cipher = Cipher::resealing(opening.cipher, sealing);
  opening.output_start = cobblestone_header_bytes;
  return opening;
}

Error foreign_file_error(std::string_view name, const ForeignFile& file) {
  return {ErrorKind::wrong_key, name, fmt::format("is {}, which aes_cluster cannot decrypt", file.what),
          file.program.empty() ? "name the encrypted file with --input"
                               : fmt::format("open it with {}", file.program)};
}

Range last_block_of(const Plan& plan, std::string_view name) {
  const std::uint64_t size = cipher_block_bytes(plan.cipher.mode);
  if (plan.input_bytes != 0 && plan.input_bytes % size == 0)
    return {plan.input_bytes - size, plan.input_bytes};
  throw Error(ErrorKind::truncated, name,
              fmt::format("truncated: it does not end on a whole {}-byte block", size),
              "check --cipher, and that the file was copied whole");
}

void set_padding(Plan& plan, ConstBytes last, std::string_view name) {
  plan.padding = last.back();
  if (plan.padding == 0 || plan.padding > last.size() ||
      std::cmp_not_equal(std::ranges::count(last.last(plan.padding), last.back()), plan.padding)) {
    throw Error(ErrorKind::wrong_key, name, "wrong key, or a damaged last block: its padding is not valid",
                "use the --key-file and --cipher that encrypted it");
  }
}

void set_input_size(Plan& plan, std::uint64_t size, std::string_view name) {
  plan.input_bytes = size - std::min(size, plan.input_start);
  const Mode mode = plan.cipher.mode;
  if (is_ecb(mode) && !decrypts(mode))
    plan.padding = cipher_block_bytes(mode) - size % cipher_block_bytes(mode);
  if (has_tags(mode) && plan.whole().units() > most_chunks) {
    throw Error(mode == Mode::seal ? ErrorKind::usage : ErrorKind::damaged, name,
                "too large: one cobblestone file holds less than 4 PiB", "encrypt it as several files");
  }
}

void refuse_if_foreign(std::string_view name, std::string_view start) {
  if (const auto foreign = recognise_magic_number(start)) throw foreign_file_error(name, *foreign);
}

Error truncation_error(std::string_view name, const Plan& plan) {
  return {ErrorKind::truncated, name,
          fmt::format("truncated: its last chunk is missing, after {} bytes of plaintext",
                      plan.whole().plaintext_bytes()),
          "use another copy; decrypt --salvage recovers what is there"};
}

}  // namespace aes_cluster
