// The exported functions for keys and for messages in memory.

#include <fmt/core.h>

#include "api/c_calls.hpp"
#include "api/sliced_message.hpp"
#include "core/error.hpp"
#include "keys/key_file.hpp"

using namespace aes_cluster;

struct aes_cluster_sealer {
  SlicedMessage message;
};

struct aes_cluster_opener {
  SlicedMessage message;
};

static_assert(AES_CLUSTER_HEADER_BYTES == cobblestone_header_bytes &&
              AES_CLUSTER_CHUNK_BYTES == chunk_bytes && AES_CLUSTER_IV_BYTES == block_bytes);
static_assert(AES_CLUSTER_FAILED == static_cast<int>(ExitCode::failure) &&
              AES_CLUSTER_INVALID == static_cast<int>(ExitCode::usage) &&
              AES_CLUSTER_WRONG_KEY == static_cast<int>(ExitCode::wrong_key) &&
              AES_CLUSTER_DAMAGED == static_cast<int>(ExitCode::damaged) &&
              AES_CLUSTER_STOPPED == static_cast<int>(ExitCode::stopped));

namespace {

template <class Handle>
aes_cluster_status finish(Handle** handle) noexcept {
  return guarded([&] {
    const std::unique_ptr<Handle> owned(std::exchange(given(handle, "the place of the handle"), nullptr));
    given(owned.get(), "the handle").message.rethrow_first_failure();
  });
}

const std::shared_ptr<Keyring>& keyring_of(aes_cluster_key* key) { return given(key, "the key").keyring; }

std::string header_from(const std::uint8_t* header) {
  return std::string(text_of({&given(header, "the header"), cobblestone_header_bytes}));
}

CallBuffers buffers_from(const void* input, void* output, void* stream) {
  return {static_cast<const std::uint8_t*>(input), static_cast<std::uint8_t*>(output), {stream}};
}

}  // namespace

const char* aes_cluster_version() { return AES_CLUSTER_VERSION; }

const char* aes_cluster_last_error() { return last_failure.message.data(); }

const char* aes_cluster_last_hint() { return last_failure.hint.data(); }

int aes_cluster_last_errno() { return last_failure.system_cause; }

aes_cluster_status aes_cluster_key_from_bytes(const void* bytes, size_t size, aes_cluster_key** key) {
  return create(key, [&] {
    if (size != 16 && size != 24 && size != 32)
      throw Error(ExitCode::usage, fmt::format("an AES key has 16, 24 or 32 bytes, not {}", size));
    return std::make_shared<Keyring>(Key({&given(static_cast<const std::uint8_t*>(bytes), "the key"), size}));
  });
}

aes_cluster_status aes_cluster_key_from_file(const char* path, aes_cluster_key** key) {
  return create(key, [&] {
    return std::make_shared<Keyring>(read_key_file(path != nullptr ? Path(path) : usual_key_path()));
  });
}

void aes_cluster_key_free(aes_cluster_key* key) { delete key; }

aes_cluster_status aes_cluster_key_set_checking(aes_cluster_key* key, int checking) {
  return guarded([&] {
    if (checking != AES_CLUSTER_CHECK_EVERY_BYTE && checking != AES_CLUSTER_CHECK_SAMPLE)
      throw Error(ExitCode::usage, fmt::format("{} is not a kind of checking", checking));
    keyring_of(key)->dispatcher().set_second_pass(checking == AES_CLUSTER_CHECK_EVERY_BYTE);
  });
}

aes_cluster_status aes_cluster_locate(uint64_t message_size, uint64_t offset, uint64_t size,
                                      uint64_t* sealed_offset, uint64_t* sealed_size) {
  return guarded([&] {
    const Range sealed = sealed_range(message_size, {offset, size});
    given(sealed_offset, "sealed_offset") = sealed.begin;
    given(sealed_size, "sealed_size") = sealed.size();
  });
}

aes_cluster_status aes_cluster_seal_begin(aes_cluster_key* key, const char* context, uint64_t message_size,
                                          uint8_t* header, aes_cluster_sealer** sealer) {
  return create(sealer, [&] {
    const Message message = keyring_of(key)->begin(context_from(context));
    std::ranges::copy(bytes_of(message.header), &given(header, "the header"));
    return SlicedMessage(keyring_of(key), message.plan.cipher, message_size);
  });
}

aes_cluster_status aes_cluster_seal_join(aes_cluster_key* key, const char* context, uint64_t message_size,
                                         const uint8_t* header, aes_cluster_sealer** sealer) {
  return create(sealer, [&] {
    const Message message =
        keyring_of(key)->join(context_from(context), header_from(header), Direction::encrypt);
    return SlicedMessage(keyring_of(key), message.plan.cipher, message_size);
  });
}

aes_cluster_status aes_cluster_seal(aes_cluster_sealer* sealer, uint64_t offset, const void* plain,
                                    size_t plain_size, void* sealed, size_t sealed_size, void* stream) {
  return guarded([&] {
    given(sealer, "the sealer")
        .message.transform(Mode::seal, {offset, plain_size}, sealed_size,
                           buffers_from(plain, sealed, stream));
  });
}

aes_cluster_status aes_cluster_seal_finish(aes_cluster_sealer** sealer) { return finish(sealer); }

aes_cluster_status aes_cluster_open_begin(aes_cluster_key* key, const char* context, const uint8_t* header,
                                          uint64_t file_size, uint64_t* message_size,
                                          aes_cluster_opener** opener) {
  return create(opener, [&] {
    given(message_size, "message_size") = message_bytes_in(file_size);
    const Message message =
        keyring_of(key)->join(context_from(context), header_from(header), Direction::decrypt);
    return SlicedMessage(keyring_of(key), message.plan.cipher, *message_size);
  });
}

aes_cluster_status aes_cluster_open(aes_cluster_opener* opener, uint64_t offset, const void* sealed,
                                    size_t sealed_size, void* plain, size_t plain_size, void* stream) {
  return guarded([&] {
    given(opener, "the opener")
        .message.transform(Mode::open, {offset, plain_size}, sealed_size,
                           buffers_from(sealed, plain, stream));
  });
}

aes_cluster_status aes_cluster_damaged_chunks(aes_cluster_opener* opener, uint64_t* chunks, size_t capacity,
                                              uint64_t* count) {
  return guarded([&] {
    const RangeSet damaged = given(opener, "the opener").message.damaged();
    given(count, "count") = damaged.size();
    if (capacity != 0) given(chunks, "chunks");
    std::size_t listed = 0;
    for (const Range run : damaged.ranges()) {
      for (std::uint64_t chunk = run.begin; chunk < run.end && listed < capacity; ++chunk)
        chunks[listed++] = chunk;
    }
  });
}

aes_cluster_status aes_cluster_open_finish(aes_cluster_opener** opener) { return finish(opener); }

aes_cluster_status aes_cluster_ctr(aes_cluster_key* key, const uint8_t* iv, uint64_t offset,
                                   const void* input, void* output, size_t size, void* stream) {
  return guarded([&] {
    Keyring& keyring = *keyring_of(key);
    Cipher cipher{.mode = Mode::ctr, .key = keyring.key()};
    std::copy_n(&given(iv, "the IV"), block_bytes, cipher.iv.begin());
    const CallBuffers buffers = buffers_from(input, output, stream);
    if (input != output || input == nullptr) check_apart(buffers, size, size);
    keyring.dispatcher().run_ctr(cipher, offset, size, buffers);
  });
}
