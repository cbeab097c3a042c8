// Encrypted data at rest, as a reader with no job and no ranks sees it.

#include "archive/entry_reader.hpp"

#include <csignal>

#include "archive/manifest_file.hpp"
#include "core/stop.hpp"
#include "jobs.hpp"

namespace aes_cluster {
namespace {

class Archives : public Jobs {
 protected:
  Archives() {
    spec_.engine.backend = Backend::cpu;
    std::filesystem::create_directories(folder_ / "tree/sub");
    for (const auto& [name, bytes] : files_)
      write_whole(folder_ / "tree" / name, bytes, 0600, {.durable = false});
    // Two runs of data, with holes before, between and after them.
    Buffer& sparse = files_["sparse"] = Buffer(3 * mib + 5);
    const File file = File::open(folder_ / "tree/sparse", O_WRONLY | O_CREAT);
    file.resize(sparse.size());
    for (const std::uint64_t at : {mib / 2, 2 * mib}) {
      std::ranges::copy(seeded_bytes(40'000, at), Bytes(sparse).subspan(at).begin());
      file.write_at(at, Bytes(sparse).subspan(at, 40'000));
    }
    std::filesystem::create_hard_link(folder_ / "tree/small", folder_ / "tree/twin");
    files_["twin"] = files_["small"];
  }

  Location encrypt(const char* input, const char* output, bool packs, std::uint64_t split_bytes = 0) {
    spec_.input.packs = packs;
    spec_.output.split_bytes = split_bytes;
    EXPECT_TRUE(run(Operation::encrypt, input, output).failures.empty());
    return identify(folder_ / (output + std::string(split_bytes != 0 ? ".parts" : "")));
  }

  // Ranges that begin and end around the edges of chunks and holes.
  void check_ranges(const Archive& archive, const Contents& contents, std::uint64_t index,
                    const Buffer& expected) const {
    const EntryReader reader(archive, contents, index, *key_.format);
    ASSERT_EQ(reader.size(), expected.size());
    std::set<std::uint64_t> edges;
    for (const std::uint64_t edge :
         {std::uint64_t{0}, chunk_bytes, mib / 2, mib / 2 + 40'960, 2 * mib, reader.size()}) {
      for (const std::uint64_t near : {edge - 1, edge + 1, edge}) edges.insert(std::min(near, reader.size()));
    }
    for (auto begin = edges.begin(); begin != edges.end(); ++begin) {
      for (auto end = begin; end != edges.end(); ++end) {
        Buffer found(*end - *begin, 0xee);
        reader.read(*begin, found);
        ASSERT_EQ(text_of(found), text_of(ConstBytes(expected).subspan(*begin, found.size())))
            << contents.name_of(index) << " from " << *begin << " to " << *end;
      }
    }
    Buffer one(1);
    EXPECT_THROW(reader.read(reader.size(), one), std::out_of_range);
  }

  void check_every_file(Archive& archive) {
    const Contents contents = archive.list(key_, console_);
    const auto numbers = contents.manifest.index_by_path();
    for (const auto& [name, bytes] : files_) check_ranges(archive, contents, numbers.at(name), bytes);
  }

  std::map<std::string, Buffer> files_{{"empty", {}},
                                       {"small", seeded_bytes(100, 1)},
                                       {"sub/chunk", seeded_bytes(chunk_bytes, 2)},
                                       {"sub/large", seeded_bytes(mib + 3 * chunk_bytes + 1, 3)}};
  const Key secret_{Buffer(32, 0xaa)};
  const JobKey key_{secret_, "", make_cobblestone(secret_, "")};
  Console console_{false};
};

TEST_F(Archives, AreToldApartWithoutAKey) {
  EXPECT_EQ(encrypt("data", "file.enc", false).kind, PathKind::file);
  EXPECT_EQ(encrypt("data", "split.enc", false, mib).kind, PathKind::parts);
  EXPECT_EQ(encrypt("tree", "tree.enc", false).kind, PathKind::tree);
  EXPECT_EQ(identify(folder_ / "tree").kind, PathKind::folder);
  EXPECT_EQ(identify(folder_ / "absent").kind, PathKind::nothing);
  EXPECT_EQ(identify("-").kind, PathKind::pipe);
  ASSERT_EQ(mkfifo((folder_ / "fifo").c_str(), 0600), 0);
  EXPECT_EQ(identify(folder_ / "fifo").kind, PathKind::pipe);

  EXPECT_EQ(identify(folder_ / "file.enc").envelope(), folder_ / "file.enc.key.age");
  EXPECT_EQ(identify(folder_ / "tree.enc").envelope(), folder_ / "tree.enc/aes_cluster.key.age");
  EXPECT_EQ(identify("-").envelope(), "");

  // Parts are known by the first of them or by the folder's name, and a manifest goes before both.
  std::filesystem::rename(folder_ / "split.enc.parts", folder_ / "renamed");
  EXPECT_EQ(identify(folder_ / "renamed").kind, PathKind::parts);
  std::filesystem::create_directory(folder_ / "empty.parts");
  EXPECT_ERROR(identify(folder_ / "empty.parts").check_exists(), 4, "000000: this part is missing");
  std::filesystem::rename(folder_ / "tree.enc", folder_ / "tree.parts");
  EXPECT_EQ(identify(folder_ / "tree.parts").kind, PathKind::tree);
}

TEST_F(Archives, GiveAnyRangeOfAFileOrItsParts) {
  for (const Location& data :
       {encrypt("tree/sub/large", "a", false), encrypt("tree/sub/large", "b", false, 40 * kib)}) {
    const auto archive = open_message(data, {});
    check_ranges(*archive, archive->list(key_, console_), 0, files_["sub/large"]);
    EXPECT_EQ(shape_of(data, key_), Shape::message);
  }
}

TEST_F(Archives, DoNotTakeWhatIsCutShortForAnEmptyFile) {
  const Location data = encrypt("data", "out", false);
  std::filesystem::resize_file(data.path, cobblestone_header_bytes + tag_bytes);
  const auto archive = open_message(data, {});
  const Contents contents = archive->list(key_, console_);
  EXPECT_ERROR(EntryReader(*archive, contents, 0, *key_.format), 4, "fails authentication");
}

TEST_F(Archives, GiveAnyRangeOfAnyFileOfATree) {
  check_every_file(*open_tree(encrypt("tree", "out", false), {}));
}

TEST_F(Archives, GiveAnyRangeOfAnyFileOfAPack) {
  for (const Location& data : {encrypt("tree", "a", true), encrypt("tree", "b", true, 100 * kib)}) {
    EXPECT_EQ(shape_of(data, key_), Shape::pack);
    check_every_file(*open_pack(data, {}));
  }
}

// A commit reads manifests, and has to run to its end. A request to stop cannot be taken back, so it is made
// in a child process.
TEST_F(Archives, StopListingAPackOnASignalButFinishReadingAManifest) {
  const Location tree = encrypt("tree", "out", false);
  const Location pack = encrypt("tree", "pack", true);
  const auto read_both_after_a_signal = [&] {
    catch_signals();
    if (std::raise(SIGTERM) != 0 || read_own_manifest(open_manifest(tree.path), key_).entries.empty())
      _exit(1);
    try {
      static_cast<void>(open_pack(pack, {})->list(key_, console_));
    } catch (const Error& error) {
      _exit(static_cast<int>(error.code()));
    }
  };
  EXPECT_EXIT(read_both_after_a_signal(), testing::ExitedWithCode(static_cast<int>(ExitCode::stopped)), "");
}

TEST_F(Archives, LoseOnlyWhatAMissingPartHeld) {
  const Location data = encrypt("tree", "out", true, 100 * kib);
  const auto whole = open_pack(data, {});
  const Contents listed = whole->list(key_, console_);
  const std::uint64_t large = listed.manifest.index_by_path().at("sub/large");
  const std::string lost = part_name(whole->parts_of(listed, large).begin + 2);
  std::filesystem::remove(data.path / lost);

  const auto archive = open_pack(data, {});
  const Contents contents = archive->list(key_, console_);
  const Wanted all{[](std::uint64_t /*index*/) { return true; },
                   [](std::string_view /*path*/) { return true; }};
  const std::vector<Fault> faults = archive->check(contents, all, key_, console_);
  ASSERT_EQ(faults.size(), 1U);
  EXPECT_EQ(faults[0].lost_entry, large);
  EXPECT_NE(std::string(faults[0].error.what()).find(lost + ": this part is missing"), std::string::npos);

  const EntryReader reader(*archive, contents, large, *key_.format);
  Buffer bytes(reader.size());
  EXPECT_ERROR(reader.read(0, bytes), 4, "fails authentication");
  reader.read(reader.size() - 10, Bytes(bytes).first(10));
  EXPECT_EQ(text_of(Bytes(bytes).first(10)), text_of(Bytes(files_["sub/large"]).last(10)));
  check_ranges(*archive, contents, contents.manifest.index_by_path().at("sparse"), files_["sparse"]);
}

TEST_F(Archives, HaveOneModelOfPartsAndTheirGaps) {
  constexpr std::uint64_t stride = 10 * sealed_chunk_bytes;
  const Location data = encrypt("data", "out", false, cobblestone_header_bytes + stride);
  const auto start_of = [](std::uint64_t part) { return cobblestone_header_bytes + part * stride; };
  const std::uint64_t size = cobblestone_header_bytes + sealed_size(2 * mib + 77);
  std::filesystem::remove(data.path / "000002");
  std::filesystem::resize_file(data.path / "000004", 100);

  for (const bool by_sizes : {false, true}) {
    StoredMessage stored(data.path, true);
    const Cipher cipher = key_.format->join(stored.first_bytes(), Direction::decrypt, "").plan.cipher;
    by_sizes ? stored.locate_parts_by_sizes(cipher) : stored.locate_parts(cipher);
    EXPECT_EQ(stored.size(), size);
    const std::vector<StoredMessage::PartFault> faults = stored.faults();
    ASSERT_EQ(faults.size(), 2U);
    EXPECT_EQ(faults[0].error.kind(), ErrorKind::missing);
    EXPECT_EQ(faults[0].gap, (Range{start_of(2), start_of(3)}));
    EXPECT_EQ(faults[1].error.kind(), ErrorKind::truncated);
    EXPECT_EQ(faults[1].gap, (Range{start_of(4) + 100, start_of(5)}));
    EXPECT_EQ(stored.absent_bytes_of({0, size}), 2 * stride - 100);
    EXPECT_FALSE(stored.absence_of({start_of(3), start_of(4) + 100}));
    EXPECT_TRUE(stored.absence_of({start_of(3), start_of(4) + 101}));
    EXPECT_EQ(stored.parts_of({start_of(1) - 1, start_of(3)}), (Range{0, 3}));
  }
}

}  // namespace
}  // namespace aes_cluster
