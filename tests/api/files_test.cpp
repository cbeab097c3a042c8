// The file calls. The Python package's tests cover their keys, their failures and stopping.

#include "buffers.hpp"

namespace aes_cluster::test {
namespace {

class Files : public Transcript, public testing::WithParamInterface<std::vector<Memory>> {
 protected:
  void SetUp() override {
    if (GetParam() != std::vector{Memory::pageable}) {
      SKIP_WITHOUT_GPU();
    }
    make_key();
    options.size = sizeof options;
    options.key = key.get();
  }

  // The kinds of memory take turns.
  static Memory memory(std::size_t number) { return GetParam().at(number % GetParam().size()); }

  const OwnedKey key = make_test_key();
  aes_cluster_file_options options{};
  const std::string plain = noise(5 * mib + 77);
};
INSTANTIATE_TEST_SUITE_P(Cpu, Files, testing::Values(std::vector{Memory::pageable}));
INSTANTIATE_TEST_SUITE_P(Gpu, Files,
                         testing::Values(std::vector{Memory::device},
                                         std::vector{Memory::device_unaligned, Memory::pageable,
                                                     Memory::managed, Memory::pinned}));

TEST_P(Files, TakeBuffersThatBeginAndEndAnywhere) {
  std::vector<Buffer> owners;
  std::vector<aes_cluster_buffer> buffers;
  std::uint64_t at = 0;
  for (const std::uint64_t size :
       {std::uint64_t{1}, chunk_size - 1, std::uint64_t{0}, std::uint64_t{5}, 3 * mib + 1, chunk_size, gib}) {
    const Buffer& buffer = owners.emplace_back(memory(owners.size()), plain.substr(at, size));
    buffers.push_back({buffer.data(), buffer.size()});
    at += buffer.size();
  }
  ASSERT_OK(aes_cluster_write_file(path("out").c_str(), &options, buffers.data(), buffers.size(), nullptr));
  write("plain", plain);
  check_decrypts("out", "plain");
  EXPECT_EQ(aes_cluster_write_file(path("out").c_str(), &options, nullptr, 0, nullptr), AES_CLUSTER_FAILED);
  EXPECT_STREQ(aes_cluster_last_hint(), "choose another name, or replace it with --force");
  options.force = 1;
  ASSERT_OK(aes_cluster_write_file(path("out").c_str(), &options, nullptr, 0, nullptr));
  check_decrypts("out", "/dev/null");
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

TEST_P(Files, SetAsideWhatMayNotBeWhole) {
  write("out", "old");
  options.force = 1;
  const auto finish_as = [&](const std::string& name) {
    aes_cluster_writer* writer = nullptr;
    EXPECT_EQ(aes_cluster_writer_open(path("out").c_str(), &options, &writer), AES_CLUSTER_OK);
    EXPECT_EQ(aes_cluster_writer_append(writer, "half", 4), AES_CLUSTER_OK);
    return aes_cluster_writer_finish_as(&writer, path(name).c_str());
  };
  EXPECT_EQ(finish_as("out"), AES_CLUSTER_FAILED);
  ASSERT_OK(finish_as("out.aside"));
  EXPECT_EQ(read("out"), "old");
  EXPECT_EQ(files_starting("out"), (Names{"out", "out.aside"}));
  write("half", "half");
  check_decrypts("out.aside", "half");
}

TEST_P(Files, GiveRangesInAnyOrderAndNoDamagedByte) {
  write("in", reference_file(plain));
  std::uint64_t size = 0;
  aes_cluster_reader* reader = nullptr;
  ASSERT_OK(aes_cluster_reader_open(path("in").c_str(), &options, &size, &reader));
  const std::unique_ptr<aes_cluster_reader, void (*)(aes_cluster_reader*)> owner(reader,
                                                                                 aes_cluster_reader_free);
  EXPECT_EQ(size, plain.size());
  std::vector<Buffer> owners;
  std::vector<aes_cluster_range> ranges;
  for (const auto& [offset, length] :
       {std::pair(size - 9, std::uint64_t{9}), {3, 4 * mib}, {chunk_size - 1, 2}, {size, 0}, {0, 1}}) {
    const Buffer& buffer = owners.emplace_back(memory(owners.size()), length);
    ranges.push_back({offset, buffer.data(), length});
  }
  ASSERT_OK(aes_cluster_read(reader, ranges.data(), ranges.size(), nullptr));
  for (std::size_t i = 0; i < ranges.size(); ++i)
    EXPECT_TRUE(owners[i].read() == plain.substr(ranges[i].offset, ranges[i].size)) << i;

  flip_bit("in", chunk_offset(7) + 1);
  const Buffer untouched(memory(0), 100);
  aes_cluster_range range{7 * chunk_size, untouched.data(), untouched.size()};
  EXPECT_EQ(aes_cluster_read(reader, &range, 1, nullptr), AES_CLUSTER_DAMAGED);
  range.offset = size - 99;
  EXPECT_EQ(aes_cluster_read(reader, &range, 1, nullptr), AES_CLUSTER_INVALID);
  EXPECT_EQ(untouched.read(), std::string(100, '\xa5'));
  aes_cluster_release_buffers();
}

TEST_P(Files, GiveRangesOfACompressedFileAndNoByteOfADamagedFrame) {
  const std::string data = make_file("data", 5 * mib) + std::string(4 * mib + 77, 'x');
  write("data", data);
  ok("aes_cluster --input data --compress --backend cpu --no-sync");
  flip_bit("data.enc", chunk_offset(7));
  std::uint64_t size = 0;
  aes_cluster_reader* reader = nullptr;
  ASSERT_OK(aes_cluster_reader_open(path("data.enc").c_str(), &options, &size, &reader));
  const std::unique_ptr<aes_cluster_reader, void (*)(aes_cluster_reader*)> owner(reader,
                                                                                 aes_cluster_reader_free);
  ASSERT_EQ(size, data.size());
  const auto check = [&](const std::vector<std::pair<std::uint64_t, std::uint64_t>>& places) {
    std::vector<Buffer> owners;
    std::vector<aes_cluster_range> ranges;
    for (const auto& [offset, length] : places)
      ranges.push_back({offset, owners.emplace_back(memory(owners.size()), length).data(), length});
    ASSERT_OK(aes_cluster_read(reader, ranges.data(), ranges.size(), nullptr));
    for (std::size_t i = 0; i < ranges.size(); ++i)
      EXPECT_TRUE(owners[i].read() == data.substr(ranges[i].offset, ranges[i].size)) << i;
  };
  check({{size - 9, 9}, {8 * mib - 1, 2}, {size, 0}, {4 * mib, 100}});

  const Buffer untouched(memory(0), 100);
  const aes_cluster_range range{3 * mib, untouched.data(), untouched.size()};
  EXPECT_EQ(aes_cluster_read(reader, &range, 1, nullptr), AES_CLUSTER_DAMAGED);
  EXPECT_EQ(untouched.read(), std::string(100, '\xa5'));

  flip_bit("data.enc", chunk_offset(7));
  check({{3 * mib, 100}});  // a frame that has failed is read again
  check({{0, size}});
  check({{3, 4 * mib}, {chunk_size - 1, 2}});
  aes_cluster_release_buffers();
}

TEST_P(Files, ThatAreCompressedHaveNoSlices) {
  ok("seq 1000 >data && aes_cluster --input data --compress --backend cpu --no-sync");
  const std::string sealed = read("data.enc");
  std::uint64_t size = 0;
  aes_cluster_opener* opener = nullptr;
  EXPECT_EQ(aes_cluster_open_begin(key.get(), "", unsigned_bytes(sealed), sealed.size(), &size, &opener),
            AES_CLUSTER_INVALID);
  EXPECT_NE(std::string(aes_cluster_last_error()).find("compressed"), std::string::npos);
  aes_cluster_sealer* sealer = nullptr;
  EXPECT_EQ(aes_cluster_seal_join(key.get(), "", 100, unsigned_bytes(sealed), &sealer), AES_CLUSTER_INVALID);
  EXPECT_TRUE(opener == nullptr && sealer == nullptr);
}

TEST_P(Files, RefuseBadArgumentsAndMakeNoKeyInSilence) {
  const aes_cluster_buffer none{nullptr, 1};
  const std::string out = path("out");
  EXPECT_EQ(aes_cluster_write_file(nullptr, &options, nullptr, 0, nullptr), AES_CLUSTER_INVALID);
  EXPECT_EQ(aes_cluster_write_file(out.c_str(), &options, &none, 1, nullptr), AES_CLUSTER_INVALID);
  EXPECT_EQ(aes_cluster_writer_append(nullptr, "x", 1), AES_CLUSTER_INVALID);
  options.size += 8;
  EXPECT_EQ(aes_cluster_write_file(out.c_str(), &options, nullptr, 0, nullptr), AES_CLUSTER_INVALID);
  ASSERT_EQ(setenv("XDG_CONFIG_HOME", path("config").c_str(), 1) + unsetenv("AES_CLUSTER_KEY_FILE"), 0);
  EXPECT_EQ(aes_cluster_write_file(out.c_str(), nullptr, nullptr, 0, nullptr), AES_CLUSTER_INVALID);
  EXPECT_EQ(files(), Names{"key"});
}

TEST_P(Files, ComeOutOfAnArchive) {
  write("data/sub/large", plain);
  ok("ln -s sub/large data/link && chmod 640 data/sub/large && touch -d @1000.5 data/sub/large && "
     "aes_cluster --input data");
  aes_cluster_archive* archive = nullptr;
  ASSERT_OK(aes_cluster_archive_open(path("data.enc").c_str(), &options, &archive));
  std::uint64_t count = 0;
  ASSERT_OK(aes_cluster_archive_count(archive, &count));
  EXPECT_EQ(count, 4U);
  std::uint64_t number = 0;
  aes_cluster_entry entry{};
  ASSERT_OK(aes_cluster_archive_list(archive, 0, &number, 1, &count));
  EXPECT_EQ(count, 2U);
  ASSERT_OK(aes_cluster_archive_entry(archive, number, &entry));
  EXPECT_EQ(entry.kind, AES_CLUSTER_LINK);
  EXPECT_STREQ(entry.target, "sub/large");

  std::uint64_t size = 0;
  aes_cluster_reader* reader = nullptr;
  EXPECT_EQ(aes_cluster_archive_reader(archive, 0, &size, &reader), AES_CLUSTER_FAILED);
  EXPECT_EQ(aes_cluster_last_errno(), EISDIR);
  EXPECT_EQ(aes_cluster_archive_entry(archive, 4, &entry), AES_CLUSTER_INVALID);
  EXPECT_EQ(aes_cluster_archive_find(archive, "absent", 1, &number), AES_CLUSTER_FAILED);
  EXPECT_EQ(aes_cluster_last_errno(), ENOENT);

  ASSERT_OK(aes_cluster_archive_find(archive, "link", 1, &number));
  ASSERT_OK(aes_cluster_archive_entry(archive, number, &entry));
  EXPECT_STREQ(entry.path, "sub/large");
  EXPECT_EQ(std::tuple(entry.mode, entry.size, entry.modified, entry.modified_ns),
            std::tuple(0640U, plain.size(), 1000L, 500'000'000U));
  ASSERT_OK(aes_cluster_archive_reader(archive, number, &size, &reader));
  aes_cluster_archive_free(archive);
  const Buffer buffer(memory(0), std::string(size - 3, 'x'));
  const aes_cluster_range range{3, buffer.data(), buffer.size()};
  ASSERT_OK(aes_cluster_read(reader, &range, 1, nullptr));
  EXPECT_TRUE(buffer.read() == plain.substr(3));
  aes_cluster_reader_free(reader);
}

}  // namespace
}  // namespace aes_cluster::test
