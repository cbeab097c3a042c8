// What the library computes, on pageable memory and then on every pair of kinds that a GPU allows.

#include <future>

#include "buffers.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

struct Route {
  Memory from;
  Memory to;
};

void PrintTo(const Route& route, std::ostream* out) {
  constexpr std::array names{"pageable", "pinned", "managed", "device", "unaligned"};
  *out << names.at(static_cast<std::size_t>(route.from)) << "_to_"
       << names.at(static_cast<std::size_t>(route.to));
}

class Library : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    if (from == Memory::pageable && to == Memory::pageable) return;
    SKIP_WITHOUT_GPU();
    stream = make_test_stream();
  }

  // With a key of its own, as another rank has.
  void seal_slice(std::uint64_t message_size, std::uint64_t offset, const std::string& slice,
                  std::string& file) {
    std::uint64_t at = 0, size = 0;
    ASSERT_OK(aes_cluster_locate(message_size, offset, slice.size(), &at, &size));
    aes_cluster_sealer* sealer = nullptr;
    ASSERT_OK(
        aes_cluster_seal_join(make_test_key().get(), nullptr, message_size, unsigned_bytes(file), &sealer));
    const Buffer plain(from, slice), sealed(to, size);
    ASSERT_OK(
        aes_cluster_seal(sealer, offset, plain.data(), plain.size(), sealed.data(), size, stream.get()));
    ASSERT_OK(aes_cluster_seal_finish(&sealer));
    file += sealed.read();
  }

  // The plaintext from `offset` on, and the chunks that failed.
  std::pair<std::string, std::vector<std::uint64_t>> open(const std::string& file, std::uint64_t offset = 0) {
    aes_cluster_opener* opener = nullptr;
    std::uint64_t size = 0, count = 0;
    EXPECT_EQ(aes_cluster_open_begin(key.get(), "", unsigned_bytes(file), file.size(), &size, &opener), 0);
    const Buffer sealed(from, file.substr(chunk_offset(offset / chunk_size))), plain(to, size - offset);
    const aes_cluster_status status = aes_cluster_open(opener, offset, sealed.data(), sealed.size(),
                                                       plain.data(), plain.size(), stream.get());
    std::vector<std::uint64_t> damaged(8);
    EXPECT_EQ(aes_cluster_damaged_chunks(opener, damaged.data(), damaged.size(), &count), AES_CLUSTER_OK);
    damaged.resize(count);
    EXPECT_EQ(status, count == 0 ? AES_CLUSTER_OK : AES_CLUSTER_DAMAGED) << aes_cluster_last_error();
    EXPECT_EQ(aes_cluster_open_finish(&opener), status);
    return {plain.read(), damaged};
  }

  void check_messages() {
    for (const std::uint64_t size :
         {0UL, 1UL, chunk_size - 1, chunk_size, chunk_size + 1, 16 * mib, 17 * mib + 5}) {
      SCOPED_TRACE(size);
      const std::string plain = noise(size);
      std::string file = reference_header();
      seal_slice(size, 0, plain, file);
      EXPECT_TRUE(file == reference_file(plain));
      EXPECT_TRUE(open(file).first == plain);
    }
  }

  void check_slices() {
    const std::string plain = noise(5 * chunk_size);
    std::string file = reference_header();
    std::uint64_t offset = 0;
    for (const std::uint64_t chunks : {2UL, 0UL, 3UL, 0UL}) {
      seal_slice(plain.size(), offset, plain.substr(offset, chunks * chunk_size), file);
      offset += chunks * chunk_size;
    }
    EXPECT_TRUE(file == reference_file(plain));
    EXPECT_TRUE(open(file, 3 * chunk_size).first == plain.substr(3 * chunk_size));

    constexpr std::uint64_t far = (std::uint64_t{1} << 37) + 3;
    file = reference_header();
    seal_slice(far * chunk_size + 7, far * chunk_size, plain.substr(0, 7), file);
    EXPECT_TRUE(file == reference_header() + reference_chunk(far, plain.substr(0, 7)));
  }

  void check_damage() {
    std::string plain = noise(1030 * chunk_size);
    std::string file = reference_file(plain);
    const std::vector<std::uint64_t> damaged{2, 3, 1027, 1030};
    for (const std::uint64_t chunk : damaged) {
      file[chunk_offset(chunk) + 9] ^= 1;
      if (chunk != 1030) plain.replace(chunk * chunk_size, chunk_size, chunk_size, '\0');
    }
    const auto opened = open(file, chunk_size);
    EXPECT_EQ(opened.second, damaged);
    EXPECT_TRUE(opened.first == plain.substr(chunk_size));
  }

  void check_ctr(int bits, std::uint64_t size) {
    const std::string iv = std::string(15, '\xff') + '\xf0', plain = noise(size);
    const std::string expected = reference_ctr(bits, iv, plain);
    const OwnedKey raw_key = make_test_key(bits);
    const Buffer input(from, plain), output(to, size);
    const auto transform = [&](const Buffer& source, std::uint64_t begin, std::uint64_t end) {
      ASSERT_OK(aes_cluster_ctr(raw_key.get(), unsigned_bytes(iv), begin, source.data() + begin,
                                output.data() + begin, end - begin, stream.get()));
    };
    const std::array<std::uint64_t, 7> cuts{0, 3, 3, 9, 32, 1001, size};
    for (std::size_t i = 1; i < cuts.size(); ++i) transform(input, cuts[i - 1], cuts[i]);
    EXPECT_TRUE(output.read() == expected) << bits;
    transform(output, 5, size);
    EXPECT_TRUE(output.read().substr(5) == plain.substr(5)) << bits;
  }

  void check_threads() {
    constexpr std::uint64_t threads = 4, chunks = 40;
    const std::string text = noise(chunks * chunk_size), header = reference_header();
    const Buffer plain(from, text), sealed(to, sealed_size(text.size()) - header_size);
    aes_cluster_sealer* sealer = nullptr;
    key = make_test_key();  // the first has opened this header, and would refuse it
    ASSERT_OK(aes_cluster_seal_join(key.get(), nullptr, text.size(), unsigned_bytes(header), &sealer));
    // Every thread tries every chunk, and exactly one must get it.
    const auto seal_all = [&] {
      std::uint64_t won = 0;
      for (std::uint64_t i = 0; i < chunks; ++i) {
        const std::uint64_t at = i * sealed_chunk_size;
        won += aes_cluster_seal(sealer, i * chunk_size, plain.data() + i * chunk_size, chunk_size,
                                sealed.data() + at, sealed.size() - at, stream.get()) == AES_CLUSTER_OK;
      }
      return won;
    };
    std::array<std::future<std::uint64_t>, threads> results;
    for (auto& result : results) result = std::async(std::launch::async, seal_all);
    std::uint64_t won = 0;
    for (auto& result : results) won += result.get();
    EXPECT_EQ(won, chunks);
    EXPECT_EQ(aes_cluster_seal_finish(&sealer), AES_CLUSTER_INVALID);
    EXPECT_TRUE(header + sealed.read() == reference_file(text));
  }

  const Memory from = GetParam().from, to = GetParam().to;
  std::shared_ptr<void> stream;
  OwnedKey key = make_test_key();
};

// Two tests, since each takes a process that must start CUDA.
TEST_P(Library, SealsAndOpensAsTheReferenceDoes) {
  check_messages();
  check_slices();
  check_damage();
  check_threads();
}

TEST_P(Library, RunsCtrFromAnyByte) {
  check_ctr(128, 2000);
  check_ctr(192, 70'001);
  check_ctr(256, 17 * mib + 1);
}

INSTANTIATE_TEST_SUITE_P(Host, Library, testing::Values(Route{Memory::pageable, Memory::pageable}),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Gpu, Library,
                         testing::Values(Route{Memory::device, Memory::device},
                                         Route{Memory::device, Memory::pinned},
                                         Route{Memory::pinned, Memory::pageable},
                                         Route{Memory::pageable, Memory::device_unaligned},
                                         Route{Memory::managed, Memory::managed}),
                         testing::PrintToStringParamName());

TEST(GpuLibrary, LeavesANewThreadOnNoGpu) {
  SKIP_WITHOUT_GPU();
  const std::string iv(16, 'i'), text = noise(mib);
  const Buffer data(Memory::device, text);
  std::thread([&] {
    OwnedKey key = make_test_key();
    for (const std::size_t at : {0UL, mib / 2}) {
      char* const half = data.data() + at;
      ASSERT_OK(aes_cluster_ctr(key.get(), unsigned_bytes(iv), at, half, half, mib / 2, nullptr));
      EXPECT_FALSE(thread_has_context());
    }
    key.reset();
    EXPECT_FALSE(thread_has_context());
  }).join();
  EXPECT_TRUE(thread_has_context());
  EXPECT_TRUE(data.read() == reference_ctr(256, iv, text));
}

TEST(GpuLibrary, FindsTheGpuOfAStreamOrOfPinnedMemoryForANewThread) {
  SKIP_WITHOUT_GPU();
  const std::string iv(16, 'i'), text = noise(mib);
  const std::shared_ptr<void> stream = make_test_stream();
  for (const Memory memory : {Memory::pinned, Memory::managed, Memory::pageable}) {
    for (void* const on : {stream.get(), static_cast<void*>(nullptr)}) {
      const Buffer data(memory, text);
      std::thread([&] {
        ASSERT_OK(
            aes_cluster_ctr(make_test_key().get(), unsigned_bytes(iv), 0, data.data(), data.data(), mib, on));
        EXPECT_FALSE(thread_has_context());
      }).join();
      EXPECT_TRUE(data.read() == reference_ctr(256, iv, text));
    }
  }
}

TEST(GpuLibrary, GivesTheSameBytesWithEitherChecking) {
  SKIP_WITHOUT_GPU();
  const OwnedKey key = make_test_key();
  const std::string plain = noise(20 * mib + 3), iv(16, 'v');
  for (const int checking : {AES_CLUSTER_CHECK_SAMPLE, AES_CLUSTER_CHECK_EVERY_BYTE}) {
    const Buffer buffer(Memory::device, plain);
    ASSERT_OK(aes_cluster_key_set_checking(key.get(), checking));
    ASSERT_OK(aes_cluster_ctr(key.get(), unsigned_bytes(iv), 0, buffer.data(), buffer.data(), buffer.size(),
                              nullptr));
    EXPECT_TRUE(buffer.read() == reference_ctr(256, iv, plain));
  }
}

TEST(GpuLibrary, FollowsWorkOnTheCallersStream) {
  SKIP_WITHOUT_GPU();
  const std::string iv(16, 'i'), text = noise(mib);
  const auto stream = make_test_stream();
  const OwnedKey key = make_test_key();
  const Buffer source(Memory::device, text);
  for (const Memory memory : {Memory::device, Memory::device, Memory::pinned}) {
    const Buffer data(memory, text.size());
    copy_late(data, source, stream.get());
    ASSERT_OK(aes_cluster_ctr(key.get(), unsigned_bytes(iv), 0, data.data(), data.data(), mib, stream.get()));
    EXPECT_TRUE(data.read() == reference_ctr(256, iv, text));
  }
}

}  // namespace
}  // namespace aes_cluster::test
