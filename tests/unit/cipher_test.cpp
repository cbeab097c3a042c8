#include <openssl/evp.h>

#include "support.hpp"

namespace aes_cluster {
namespace {

const std::string counting_key = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

std::string hex_through(Mode mode, const std::string& key, const std::string& iv, const std::string& input,
                        std::uint64_t first_unit = 0) {
  return to_hex(
      transformed({cipher_of(mode, unhex(key), unhex(iv)), first_unit, input.size() / 2}, unhex(input)));
}

TEST(CpuCipher, PassesFips197) {
  const std::string block = "00112233445566778899aabbccddeeff";
  for (const auto& [digits, answer] :
       std::map<std::size_t, std::string>{{32, "69c4e0d86a7b0430d8cdb78070b4c55a"},
                                          {48, "dda97ca4864cdfe06eaf70a0ec0d7191"},
                                          {64, "8ea2b7ca516745bfeafc49904b496089"}}) {
    const std::string key = counting_key.substr(0, digits);
    EXPECT_EQ(hex_through(Mode::ctr, key, block, std::string(32, '0')), answer);
    EXPECT_EQ(hex_through(Mode::aes_ecb_encrypt, key, "", block), answer);
    EXPECT_EQ(hex_through(Mode::aes_ecb_decrypt, key, "", answer), block);
  }
}

TEST(CpuCipher, PassesSp80038aFromAnyBlock) {
  const std::string iv = "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff";
  const std::string plaintext = "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51";
  for (const auto& [key, answer] : std::map<std::string, std::string>{
           {"2b7e151628aed2a6abf7158809cf4f3c",
            "874d6191b620e3261bef6864990db6ce9806f66b7970fdff8617187bb9fffdff"},
           {"8e73b0f7da0e6452c810f32b809079e562f8ead2522c6b7b",
            "1abc932417521ca24f2b0459fe7e6e0b090339ec0aa6faefd5ccc2c6f4ce8e94"},
           {"603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4",
            "601ec313775789a5b7a7f504bbf3d228f443e3ca4d62b59aca84e990cacaf5c5"}}) {
    EXPECT_EQ(hex_through(Mode::ctr, key, iv, plaintext), answer);
    EXPECT_EQ(hex_through(Mode::ctr, key, iv, plaintext.substr(32), 1), answer.substr(32));
  }
}

TEST(CpuCipher, CarriesTheCounterThroughAll128Bits) {
  const std::string zeros(32, '0');
  const auto second_block = [&](const std::string& iv) {
    return hex_through(Mode::ctr, counting_key, iv, zeros, 1);
  };
  EXPECT_EQ(second_block(std::string(24, '0') + "ffffffff"), "641d1a3a80becff6f0f38f9764fdcf96");
  EXPECT_EQ(second_block(std::string(16, '0') + std::string(16, 'f')), "511dd5ef9a682b7da49f91c86c4f7ac3");
  EXPECT_EQ(second_block(std::string(32, 'f')), hex_through(Mode::ctr, counting_key, zeros, zeros));
}

TEST(CpuCipher, StartsAtOffsetsPast2To36Bytes) {
  const Cipher counter = cipher_of(Mode::ctr, unhex(counting_key), unhex("000000000000000000000000fffffff0"));
  EXPECT_EQ(to_hex(iv_of_unit(counter, (std::uint64_t{1} << 32) + 0x11)), "00000000000000000000000200000001");
  const Cipher nonce = cipher_of(Mode::seal, unhex(counting_key), unhex("ffffffffffffffffffffffff"));
  EXPECT_EQ(to_hex(iv_of_unit(nonce, (std::uint64_t{1} << 37) + 1)).substr(0, 24),
            "ffffffffffffffdffffffffe");
}

TEST(CpuCipher, FragmentsJoinToOneOpensslStream) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 100; ++round) {
    const Buffer key = seeded_bytes(32, random());
    Buffer iv = seeded_bytes(16, random());
    std::fill(iv.begin() + round % 16, iv.end() - 1, 0xff);
    const Buffer input = seeded_bytes(1 + random() % 9000, random());
    Buffer expected(input.size());
    const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                  EVP_CIPHER_CTX_free);
    int size = 0;
    ASSERT_EQ(EVP_EncryptInit(context.get(), EVP_aes_256_ctr(), key.data(), iv.data()), 1);
    ASSERT_EQ(
        EVP_EncryptUpdate(context.get(), expected.data(), &size, input.data(), narrow<int>(input.size())), 1);

    const Task whole{cipher_of(Mode::ctr, key, iv), 0, input.size(), true};
    Buffer joined;
    for (Range units; units.end < whole.units();) {
      units = {units.end, std::min(whole.units(), units.end + 1 + random() % 90)};
      const Task part = whole.part(units);
      std::ranges::copy(transformed(part, ConstBytes(input).subspan(16 * units.begin, part.input_bytes)),
                        std::back_inserter(joined));
    }
    ASSERT_EQ(joined, expected) << "round " << round;
  }
}

// Test cases 13 and 14 of McGrew and Viega's GCM specification.
TEST(CpuCipher, SealsAsGcm) {
  const Cipher cipher = cipher_of(Mode::seal, Buffer(32), {});
  EXPECT_EQ(to_hex(transformed({cipher, 0, 0, true}, {})), "530f8afbc74536b9a963b4f1c4cb738b");
  EXPECT_EQ(to_hex(transformed({cipher, 0, 16, true}, Buffer(16))),
            "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919");
}

TEST(CpuCipher, ZeroesAndReportsAChunkThatFails) {
  Buffer plaintext = seeded_bytes(3 * chunk_bytes + 5, 2);
  Task task{cipher_of(Mode::seal, seeded_bytes(16, 3), seeded_bytes(12, 4)), 70, plaintext.size(), true};
  Buffer sealed = transformed(task, plaintext);
  sealed[sealed_chunk_bytes + 9] ^= 4;
  task.cipher.mode = Mode::open;
  task.input_bytes = sealed.size();
  Buffer opened(task.output_bytes());
  EXPECT_EQ(run_on_cpu(task, sealed, opened), RangeSet({71, 72}));
  std::fill_n(plaintext.begin() + chunk_bytes, chunk_bytes, 0);
  EXPECT_EQ(opened, plaintext);
}

TEST(CpuCipher, ResealsAsASealUnderTheNewKeyButForADamagedChunk) {
  const Buffer plaintext = seeded_bytes(3 * chunk_bytes + 5, 2);
  const Cipher from = cipher_of(Mode::seal, seeded_bytes(16, 3), seeded_bytes(12, 4));
  const Cipher to = cipher_of(Mode::seal, seeded_bytes(32, 5), seeded_bytes(12, 6));
  Buffer sealed = transformed({from, 70, plaintext.size(), true}, plaintext);
  Buffer expected = transformed({to, 70, plaintext.size(), true}, plaintext);
  const Task task{Cipher::resealing(from, to), 70, sealed.size(), true};
  EXPECT_EQ(transformed(task, sealed), expected);
  sealed[sealed_chunk_bytes + 9] ^= 4;
  Buffer resealed(task.output_bytes());
  EXPECT_EQ(run_on_cpu(task, sealed, resealed), RangeSet({71, 72}));
  std::fill_n(expected.begin() + sealed_chunk_bytes, sealed_chunk_bytes, 0);
  EXPECT_EQ(resealed, expected);
}

}  // namespace
}  // namespace aes_cluster
