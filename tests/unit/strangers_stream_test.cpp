// Anyone can encrypt to a public key, so a compressed stream may authenticate, and yet no aes_cluster wrote
// it.

#include "../manifest_bytes.hpp"
#include "archive/entry_reader.hpp"
#include "archive/manifest_file.hpp"
#include "pack/pack_index.hpp"
#include "streams.hpp"
#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class StrangersStreams : public TypedJobs {
 protected:
  // Returns the header.
  std::string seal(const Path& path, std::string_view stream) const {
    Message message = key_.format->begin_as(Coding::compressed);
    message.plan.input_bytes = stream.size();
    write(path, message.header + std::string(text_of(transformed(message.plan.whole(), bytes_of(stream)))));
    return message.header;
  }

  // As the library would read it.
  std::string data_in(std::string_view stream) const {
    seal("gift", stream);
    Console console(false);
    const std::unique_ptr<Archive> archive = open_message(identify("gift"), {});
    const Contents contents = archive->list(key_, console);
    const EntryReader reader(*archive, contents, 0, *key_.format);
    std::string data(reader.size(), '\0');
    reader.read(0, writable_bytes(data));
    return data;
  }

  void expect_refusal(const std::string& stream, const char* words) const {
    EXPECT_ERROR(data_in(stream), 4, words);
    ends(4, "verify --input gift", {words});
    refused(4, "decrypt --no-sync --input gift --output back", {words});
  }

  // The tree "gift.enc", whose manifest gives its one file this size.
  void seal_tree(std::string_view stream, std::uint64_t size, std::uint64_t stream_bytes) const {
    Manifest manifest;
    manifest.entries = {{.path = "", .mode = 0700, .data = ""},
                        {.path = "file",
                         .kind = EntryKind::file,
                         .mode = 0600,
                         .size = size,
                         .data = seal("gift.enc/file.enc", stream),
                         .coding = Coding::compressed,
                         .stream_bytes = stream_bytes}};
    write("gift.enc/aes_cluster.manifest", seal_manifest(manifest, key_, "manifest"));
    write("gift.enc/aes_cluster.key.age", "the mark of a stranger's tree");
  }

  // The data of a pack of one empty file.
  static std::string tar_of_a_pack() {
    write("tree/file", "");
    ok("--no-sync --input tree --pack");
    return decrypted("tree.tar.enc");
  }

  // A stream that begins with `start`, which is filled up with zeros, and has this many full slabs. Those
  // after the first repeat `block`.
  static std::string repeating(std::string start, const std::string& block, std::uint64_t slabs) {
    std::string filler;
    while (filler.size() < largest_frame_bytes) filler += block;
    start += filler.substr(start.size());
    const std::string rest = frame_of(filler);
    HandmadeStream stream;
    for (std::uint64_t i = 0; i < slabs; ++i)
      stream.add_slab(slab_bytes, {i == 0 ? frame_of(start) : rest, rest});
    stream.add_slab(0, {});
    return stream.whole();
  }

  const Key secret_{Buffer(32, 0xaa)};
  const JobKey key_{secret_, "", make_cobblestone(secret_, "")};
};

TEST_F(StrangersStreams, MayHaveFramesAsSmallAsAGpusAndLoseOnlyOne) {
  std::string data;
  for (char each = 0; data.size() <= slab_bytes; ++each) data.append(100'000, each);
  EXPECT_TRUE(data_in(HandmadeStream::of(data, smallest_frame_bytes).whole()) == data);
  EXPECT_TRUE(decrypted("gift") == data);
  EXPECT_TRUE(decrypted("gift", "--range 65000:200000") == data.substr(65'000, 200'000));

  HandmadeStream stream = HandmadeStream::of(data, smallest_frame_bytes);
  stream.slabs[stream.index.slab(0).place_of({5, 6}).begin] ^= 1;
  seal("gift", stream.whole());
  EXPECT_EQ(ends(4, "verify --input gift").findings, Words{"damaged: 327680:65536"});
}

TEST_F(StrangersStreams, CannotExpandToMoreOrLessThanTheyAnnounce) {
  const std::string half = frame_of(std::string(500, 'x'));
  for (const std::string& frame :
       {frame_of(std::string(1001, 'x')), frame_of(std::string(999, 'x')),
        frame_of(std::string(slab_bytes, 'x')), half + half, std::string("junk")}) {
    HandmadeStream stream;
    stream.add_slab(1000, {frame});
    expect_refusal(stream.whole(), "not expand");
  }
}

// Another reader would go by the head, and give other data.
TEST_F(StrangersStreams, MustHaveTheHeadsAndThePaddingThatTheirSeekTableImplies) {
  const HandmadeStream sound = HandmadeStream::of(std::string(slab_bytes, 'x'));
  const Slab first = sound.index.slab(0);
  const std::uint64_t last_head = first.size();
  for (const std::uint64_t at : {std::uint64_t{0}, std::uint64_t{18}, std::uint64_t{32}, first.frames_end(),
                                 first.size() - 1, last_head, last_head + 24}) {
    SCOPED_TRACE(at);
    std::string stream = sound.whole();
    stream[at] ^= 1;
    expect_refusal(stream, at < last_head ? "not expand" : "gift: ");
  }
}

TEST_F(StrangersStreams, MustEndInTheirOwnSeekTable) {
  const HandmadeStream sound = HandmadeStream::of("data");
  const std::string seek_table = seek_table_of(sound.index);
  std::string endless = sound.whole();
  endless.replace(endless.size() - seek_table_footer_bytes, 4, "\xff\xff\xff\xff");
  for (const std::string& stream : {std::string(), frame_of("a plain zstd file"), sound.slabs, seek_table,
                                    sound.slabs + "x" + seek_table, sound.whole() + sound.whole(), endless}) {
    EXPECT_ERROR(data_in(stream), 4, "seek table");
    ends(4, "verify --input gift");
  }
}

TEST_F(StrangersStreams, CannotMakeASalvageWriteZerosForSlabsThatCouldNotBeThere) {
  HandmadeStream stream;
  const std::string frame = frame_of(std::string(largest_frame_bytes, 'x'));
  stream.add_slab(slab_bytes, {frame, frame});
  seal("gift",
       stream.slabs + std::string(chunk_bytes, 'x') + Slab{.number = 100'000}.head(HandmadeStream::id));
  ends(4, "decrypt --no-sync --salvage --input gift --output back");
  EXPECT_EQ(fs::file_size("back.salvaged"), slab_bytes);
}

TEST_F(StrangersStreams, MustHaveTheSizeThatTheManifestGives) {
  const std::string stream = HandmadeStream::of(std::string(1000, 'x')).whole();
  const std::string decrypt = "decrypt --no-sync --input gift.enc --output back";
  for (const std::uint64_t size : {0 * mib, std::uint64_t{999}, std::uint64_t{1001}, 2 * mib}) {
    seal_tree(stream, size, stream.size());
    ends(4, decrypt, {"does not expand to the size"});
    EXPECT_FALSE(fs::exists("back/file"));
    remove_back();
  }
  for (const auto& [size, stream_bytes] :
       {std::pair<std::uint64_t, std::uint64_t>(gib, stream.size()), {1000, gib}}) {
    seal_tree(stream, size, stream_bytes);
    refused(4, decrypt, {"the manifest is damaged"});
  }
  seal_tree(stream, 1000, stream.size());
  ok(decrypt);
}

// Without a seek table, and with no last slab, nothing shows that the rest of the stream is to be ignored.
TEST_F(StrangersStreams, CannotHideDataFromVerifyPastTheListedSize) {
  const std::string stream = HandmadeStream::of(std::string(slab_bytes, 'x')).slabs.substr(0, chunk_bytes);
  seal_tree(stream, 1000, stream.size());
  ends(4, "verify --input gift.enc", {"seek table"});
}

TEST_F(StrangersStreams, CannotMakeASalvageFillADiskFromAFileThatIsNotThere) {
  seal_tree("", 256 * mib, 32 * chunk_bytes);
  ends(4, "decrypt --no-sync --salvage --input gift.enc --output back");
  EXPECT_FALSE(fs::exists("back/file.salvaged"));
}

TEST_F(StrangersStreams, MustHaveTheSizeThatAPacksIndexGives) {
  const std::string tar = tar_of_a_pack();
  for (const std::string& data : {tar + std::string(512, '\0'), tar.substr(0, tar.size() - 512)}) {
    seal("gift", HandmadeStream::of(data).whole());
    refused(4, "decrypt --no-sync --unpack --input gift --output back", {"the size that its index gives"});
  }
}

// An index is held in memory whole, and zeros shrink five hundredfold.
TEST_F(StrangersStreams, CannotExpandToAPackIndexThatFillsTheMemory) {
  const std::string start =
      tar_of_a_pack().substr(0, tar_block_bytes) + "aes_cluster pack index 1\n" + test::number(600 * mib);
  seal("gift", repeating(start, std::string(chunk_bytes, '\0'), 80));
  write("gift.key.age", "the mark of a stranger's pack");
  refused(4, "decrypt --no-sync --unpack --input gift --output back", {"expands too far"});
}

// A pack with a damaged index is listed by its tar headers, which are held in memory too.
TEST_F(StrangersStreams, CannotExpandToTarHeadersThatFillTheMemory) {
  const std::string tar = tar_of_a_pack();
  const std::string member = tar.substr(tar.rfind("tree/file") / tar_block_bytes * tar_block_bytes, 512);
  std::string stream = repeating("", member, 4);
  stream[shortest_head_bytes(2)] ^= 1;
  seal("gift", stream);
  write("gift.key.age", "the mark of a stranger's pack");
  refused(4, "decrypt --no-sync --unpack --salvage --input gift --output back", {"expands too far"});
}

Manifest manifest_of_two_files() {
  Manifest manifest;
  manifest.entries = {{},
                      {.path = "a", .kind = EntryKind::file, .size = 1000, .data = ""},
                      {.path = "b", .kind = EntryKind::file, .size = 1000, .data = ""}};
  return manifest;
}

TEST(CompressedManifests, HaveVersion3OnlyIfAFileIsCompressed) {
  Manifest manifest = manifest_of_two_files();
  EXPECT_TRUE(encode_manifest(manifest).starts_with("aes_cluster manifest 2\n"));
  manifest.entries[1].coding = Coding::compressed;
  manifest.entries[1].stream_bytes = 300;
  const std::string bytes = encode_manifest(manifest);
  EXPECT_TRUE(bytes.starts_with("aes_cluster manifest 3\n"));

  const Manifest found = parse_manifest(bytes, "tree");
  EXPECT_TRUE(found.entries[1].is_compressed());
  EXPECT_EQ(found.entries[1].size, 1000U);
  EXPECT_EQ(found.entries[1].encrypted_size(), 56U + 300 + 16);
  EXPECT_FALSE(found.entries[2].is_compressed());
  EXPECT_EQ(found.entries[2].encrypted_size(), 56U + 1000 + 16);
  for (std::size_t size = bytes.size() - 8; size < bytes.size(); ++size)
    EXPECT_ERROR(parse_manifest(bytes.substr(0, size), "tree"), 4, "damaged");
}

TEST(CompressedManifests, RefuseACompressedFolderAndAnImpossibleSize) {
  Manifest manifest = manifest_of_two_files();
  manifest.entries[0].coding = Coding::compressed;
  EXPECT_ERROR(parse_manifest(encode_manifest(manifest), "tree"), 4, "damaged");
  manifest = manifest_of_two_files();
  manifest.entries[1].coding = Coding::compressed;
  manifest.entries[1].stream_bytes = unbounded;
  EXPECT_ERROR(parse_manifest(encode_manifest(manifest), "tree"), 4, "damaged");
}

}  // namespace
}  // namespace aes_cluster
