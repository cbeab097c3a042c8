// What the library refuses, and that the program and it read each other's files.

#include "buffers.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

testing::AssertionResult is_refused(aes_cluster_status status, const std::string& words,
                                    aes_cluster_status expected = AES_CLUSTER_INVALID) {
  const std::string error = aes_cluster_last_error();
  return testing::AssertionResult(status == expected && error.find(words) != std::string::npos)
         << "status " << status << ": " << error;
}

class Guards : public Transcript {
 protected:
  static constexpr std::uint64_t size = 3 * chunk_size + 10;

  ~Guards() override {
    aes_cluster_seal_finish(&sealer);
    aes_cluster_open_finish(&opener);
  }

  std::uint8_t* header() { return reinterpret_cast<std::uint8_t*>(file.data()); }

  aes_cluster_status begin(const char* context = nullptr) {
    return aes_cluster_seal_begin(key.get(), context, size, header(), &sealer);
  }
  aes_cluster_status seal(std::uint64_t offset, std::uint64_t bytes) {
    const std::uint64_t at = chunk_offset(offset / chunk_size);
    return aes_cluster_seal(sealer, offset, &plain[offset], bytes, &file[at], file.size() - at, nullptr);
  }
  aes_cluster_status begin_opening(const char* context, std::uint64_t file_size) {
    return aes_cluster_open_begin(key.get(), context, header(), file_size, &message_size, &opener);
  }

  OwnedKey key = make_test_key();
  std::string plain = noise(size);
  std::string file = std::string(sealed_size(size), '\0');
  aes_cluster_sealer* sealer = nullptr;
  aes_cluster_opener* opener = nullptr;
  std::uint64_t message_size = 0;
};

TEST_F(Guards, AHeaderThatWasOpenedCannotBeJoined) {
  ASSERT_OK(begin());
  ASSERT_OK(aes_cluster_seal_finish(&sealer));
  key = make_test_key();  // as after a restart
  ASSERT_OK(begin_opening(nullptr, file.size()));
  EXPECT_TRUE(is_refused(aes_cluster_seal_join(key.get(), nullptr, size, header(), &sealer), "opened"));
}

TEST_F(Guards, ASealerCannotOpen) {
  ASSERT_OK(begin());
  auto* const mistaken = reinterpret_cast<aes_cluster_opener*>(sealer);
  EXPECT_TRUE(is_refused(
      aes_cluster_open(mistaken, 0, &file[header_size], sealed_chunk_size, plain.data(), chunk_size, nullptr),
      "cannot open"));
}

TEST_F(Guards, DamageDoesNotHideAWorseFailure) {
  ASSERT_OK(begin());
  ASSERT_OK(begin_opening(nullptr, file.size()));
  const auto open = [&](std::uint64_t offset) {
    return aes_cluster_open(opener, offset, &file[header_size], sealed_chunk_size, plain.data(), chunk_size,
                            nullptr);
  };
  EXPECT_EQ(open(0), AES_CLUSTER_DAMAGED);
  EXPECT_EQ(open(1), AES_CLUSTER_INVALID);
  EXPECT_EQ(aes_cluster_open_finish(&opener), AES_CLUSTER_INVALID);
}

TEST_F(Guards, AChunkIsSealedOnce) {
  ASSERT_OK(begin());
  ASSERT_OK(seal(chunk_size, chunk_size));
  const std::string before = file;
  EXPECT_TRUE(is_refused(seal(chunk_size, chunk_size), "already sealed"));
  EXPECT_TRUE(is_refused(seal(0, size), "1 of chunks 0 to 3"));
  EXPECT_TRUE(file == before);
  ASSERT_OK(seal(0, chunk_size));
  EXPECT_TRUE(is_refused(aes_cluster_seal_finish(&sealer), "1 of chunks 1 to 1"));
  EXPECT_EQ(sealer, nullptr);
  EXPECT_TRUE(is_refused(seal(2 * chunk_size, chunk_size), "the sealer is NULL"));
}

TEST_F(Guards, ASliceIsWholeChunksOfTheMessage) {
  ASSERT_OK(begin());
  EXPECT_TRUE(is_refused(seal(16, chunk_size), "does not start on a chunk"));
  EXPECT_TRUE(is_refused(seal(0, 100), "does not end on a chunk"));
  EXPECT_TRUE(is_refused(seal(3 * chunk_size, 11), "past the end"));
  EXPECT_TRUE(
      is_refused(aes_cluster_seal(sealer, 0, plain.data(), size, file.data(), size, nullptr), "its buffer"));
  EXPECT_TRUE(is_refused(aes_cluster_seal(sealer, 0, file.data(), size, file.data(), file.size(), nullptr),
                         "overlap"));
  EXPECT_TRUE(
      is_refused(aes_cluster_seal(sealer, 0, nullptr, size, file.data(), file.size(), nullptr), "NULL"));
  ASSERT_OK(seal(0, size));
  std::uint64_t at = 0, bytes = 0;
  EXPECT_TRUE(is_refused(aes_cluster_locate(size, chunk_size, ~chunk_size + 1, &at, &bytes), "past the end"));
  EXPECT_TRUE(is_refused(aes_cluster_locate(std::uint64_t{1} << 52, 0, 0, &at, &bytes), "too large"));
}

TEST_F(Guards, ACheckpointLoopCannotJoinAnOldHeader) {
  const OwnedKey other_rank = make_test_key();
  std::set<std::string> headers;
  for (int step = 0; step < 3; ++step) {
    ASSERT_OK(begin());
    ASSERT_OK(aes_cluster_seal_finish(&sealer));
    EXPECT_TRUE(headers.insert(file).second);
    ASSERT_OK(aes_cluster_seal_join(other_rank.get(), nullptr, size, header(), &sealer));
    ASSERT_OK(aes_cluster_seal_finish(&sealer));
    for (aes_cluster_key* const again : {key.get(), other_rank.get()})
      EXPECT_TRUE(is_refused(aes_cluster_seal_join(again, nullptr, size, header(), &sealer), "already"));
  }
}

TEST_F(Guards, KeysAndContextsMustFit) {
  aes_cluster_key* bad = nullptr;
  EXPECT_TRUE(is_refused(aes_cluster_key_from_bytes("short", 5, &bad), "not 5"));
  EXPECT_TRUE(is_refused(aes_cluster_key_from_file(path("absent").c_str(), &bad), "absent"));
  EXPECT_TRUE(
      is_refused(aes_cluster_seal_begin(make_test_key(192).get(), "", size, header(), &sealer), "192"));
  EXPECT_TRUE(is_refused(aes_cluster_key_set_checking(key.get(), 2), "checking"));
  EXPECT_TRUE(is_refused(begin(std::string(513, 'c').c_str()), "context"));
  ASSERT_OK(begin("run 7"));
  EXPECT_TRUE(is_refused(begin_opening("run 8", file.size()), "wrong key", AES_CLUSTER_WRONG_KEY));
  for (const std::uint64_t cut : {0UL, header_size, chunk_offset(2), chunk_offset(2) + 15})
    EXPECT_TRUE(is_refused(begin_opening("run 7", cut), "truncated", AES_CLUSTER_DAMAGED));
  EXPECT_EQ(opener, nullptr);
}

TEST_F(Guards, TheProgramAndTheLibraryReadEachOthersFiles) {
  make_key(128);
  aes_cluster_key* from_file = nullptr;
  ASSERT_OK(aes_cluster_key_from_file(path("key").c_str(), &from_file));
  key.reset(from_file);
  ASSERT_OK(begin("run 7"));
  ASSERT_OK(seal(0, size));
  write("ours.enc", file);
  write("data", plain);
  ok("aes_cluster verify --input ours.enc --against data --context 'run 7'");

  ok("aes_cluster --input data");
  file = read("data.enc");
  ASSERT_OK(begin_opening(nullptr, file.size()));
  std::string opened(message_size, '\0');
  ASSERT_OK(aes_cluster_open(opener, 0, &file[header_size], file.size() - header_size, opened.data(),
                             opened.size(), nullptr));
  EXPECT_TRUE(opened == plain);
}

}  // namespace
}  // namespace aes_cluster::test
