// --compress on sound data and sound storage, and on jobs that are stopped or fail.

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>

#include "harness/compressing.hpp"
#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class Compression : public Compressing {
 protected:
  // The job gets a signal once it has written about one slab of text to a file with this in its path.
  void stop(const std::string& job, const std::string& file = "partial") {
    fails(75,
          with_fault("call=write delay=10 after=4500000 file=" + file + " signal=" + to_string(SIGUSR1)) +
              job + " --threads 1",
          {"--resume"});
  }
  [[nodiscard]] std::string salt_of(const std::string& name) const { return read(name).substr(0, 24); }

  // A job can be resumed or read back only if it syncs.
  const std::string durably = "aes_cluster --compress --backend cpu ";
};

TEST_F(Compression, FilesAndPipesComeBackAtEveryBoundary) {
  make_text("all", 2 * slab_size + 1);
  for (const std::uint64_t size :
       {std::uint64_t{0}, std::uint64_t{1}, chunk_size, frame_size - 1, frame_size, frame_size + 1,
        slab_size - 1, slab_size, slab_size + 1, slab_size + frame_size, 2 * slab_size}) {
    SCOPED_TRACE(size);
    ok("rm -f *.enc && head -c " + to_string(size) + " all >data");
    ok(compress + "--input data && cat data | " + compress + "--input - --output - | cat >piped.enc");
    check_decrypts("piped.enc", "data");
    ok("set -o pipefail; cat data.enc | aes_cluster decrypt --input - --output - | cmp - data");
    EXPECT_EQ(size_of("piped.enc"), size_of("data.enc"));
    EXPECT_LT(size_of("data.enc"), size * 6 / 10 + 200);
  }
}

TEST_F(Compression, AStreamMayEndAnywhereAroundTheEdgeOfAChunkOrAPart) {
  make_file("all", 3 * chunk_size);
  const Outcome probe = ok("head -c 30000 all | " + compress + "--input - --output probe --json");
  const auto added = static_cast<std::uint64_t>(probe.number("compressed_bytes")) - 30000;
  // The seek table of one frame has 33 bytes, of which the last 9 are its footer.
  for (const std::uint64_t past : {0U, 1U, 2U, 10U, 34U, 35U}) {
    const std::uint64_t stream = 2 * chunk_size - 1 + past;
    SCOPED_TRACE(stream);
    ok("rm -rf data* && head -c " + to_string(stream - added) + " all >data");
    ok(durably + "--input data --verify && " + compress + "--input data --output data2 --split 17K");
    EXPECT_EQ(size_of("data.enc"), sealed_size(stream));
    check_decrypts("data.enc", "data");
    check_decrypts("data2.parts", "data");
    ok("set -o pipefail; cat data2.parts/0* | aes_cluster decrypt --input - --output - | cmp - data");
  }
}

TEST_F(Compression, ARangeMayBeginAndEndAnywhere) {
  const std::string plain = make_text("data", slab_size + frame_size + 9);
  ok(compress + "--input data");
  const std::string job = "aes_cluster decrypt --input data.enc --output - --range ";
  for (const auto& [start, length] :
       std::vector<std::pair<std::uint64_t, std::uint64_t>>{{0, 1},
                                                            {frame_size - 1, 2},
                                                            {frame_size, frame_size},
                                                            {slab_size - 1, 2},
                                                            {5, slab_size + frame_size},
                                                            {plain.size() - 1, 1}}) {
    EXPECT_TRUE(ok(job + to_string(start) + ":" + to_string(length)).out == plain.substr(start, length))
        << start << ":" << length;
  }
  refused(2, job + to_string(plain.size()) + ":1", {"past the end"});
}

TEST_F(Compression, NoSettingOfThePipelineChangesTheData) {
  make_text("data", slab_size + frame_size + 9);
  for (const std::string settings : {"--fragment-size 16K", "--fragment-size 5M", "--no-overlap",
                                     "--threads 7 --write-mode mapped", "--fragment-size 64M"}) {
    SCOPED_TRACE(settings);
    ok(compress + "--input data --force " + settings);
    check_decrypts("data.enc", "data", settings);
    ok("cat data.enc | aes_cluster decrypt --input - --output back --no-sync --force " + settings +
       " && cmp back data");
  }
}

TEST_F(Compression, DataThatDoesNotShrinkHardlyGrows) {
  const std::uint64_t size = make_file("data", 3 * slab_size + 9).size();
  ok(compress + "--input data --threads 1");
  EXPECT_LT(size_of("data.enc"), size + size / 200);
  check_decrypts("data.enc", "data");
}

TEST_F(Compression, ResumesShrinkingAfterDataThatDoesNot) {
  write("data", make_file("noise", slab_size) + make_text("text", slab_size));
  ok(compress + "--input data --threads 1");
  EXPECT_LT(size_of("data.enc"), slab_size + slab_size * 6 / 10);
  check_decrypts("data.enc", "data");
}

TEST_F(Compression, AHigherLevelGivesASmallerFile) {
  ok(R"(cat "$SOURCE"/src/job/*.cpp >data)");
  ok("aes_cluster --input data --output low --compress-level 1");
  EXPECT_EQ(ok("aes_cluster --input data --output high --compress-level 19 --json").number("compress_level"),
            19);
  EXPECT_LT(size_of("high"), size_of("low"));
  check_decrypts("high", "data");
  for (const std::string level : {"0", "23", "fast"})
    refused(2, "aes_cluster --input data --compress-level " + level, {"--compress-level"});
}

TEST_F(Compression, TheRawFormatRefusesIt) {
  write("data", "text");
  for (const std::string option : {"--compress", "--compress-level 3"}) {
    refused(2, "aes_cluster --input data --format raw --iv 000102030405060708090a0b0c0d0e0f " + option,
            {"--compress", "only in the default format"});
  }
}

TEST_F(Compression, TheSummaryAndThePreviewTellOfIt) {
  make_text("data", mib);
  EXPECT_NE(ok(compress + "--input data --dry-run").out.find("if nothing shrinks"), std::string::npos);
  EXPECT_EQ(files(), (Names{"data", "key"}));

  const Outcome job = ok(compress + "--input data --json");
  const double stream = job.number("compressed_bytes");
  EXPECT_EQ(sealed_size(static_cast<std::uint64_t>(stream)), size_of("data.enc"));
  EXPECT_EQ(job.number("bytes"), mib);
  EXPECT_DOUBLE_EQ(job.number("ratio"), mib / stream);
  EXPECT_EQ(job.text("compressor"), "libzstd");
  EXPECT_TRUE(job.says("a ratio of 1.")) << job.transcript();
  EXPECT_TRUE(is_compressed("data.enc"));
  EXPECT_EQ(ok("aes_cluster inspect --input data.enc --json").number("bytes"), mib);

  const Outcome plain = ok("aes_cluster --input data --force --json");
  EXPECT_NE(plain.out.find(R"("ratio":null)"), std::string::npos);
  EXPECT_EQ(plain.text("compressor"), "none");
  EXPECT_FALSE(is_compressed("data.enc"));
}

TEST_F(Compression, AUsersOwnZstdFileComesBackAsItWas) {
  // One frame, which holds the word "text" as it is.
  write("data.zst", std::string("\x28\xb5\x2f\xfd\x20\x04\x21\0\0text", 13));
  ok("aes_cluster --input data.zst --output plain && " + compress + "--input data.zst --output twice");
  check_decrypts("plain", "data.zst");
  check_decrypts("twice", "data.zst");
}

TEST_F(Compression, VerifyComparesWithTheOriginal) {
  make_text("data", slab_size + 9);
  ok(compress + "--input data && aes_cluster verify --input data.enc --against data");
  refused(3, "aes_cluster verify --input data.enc --context other", {"context"});
  flip_bit("data", slab_size + 3);
  fails(4, "aes_cluster verify --input data.enc --against data", {"differs"});
  flip_bit("data", slab_size + 3);
  fails(4, "echo >>data && aes_cluster verify --input data.enc --against data");
}

// Ranks leave the pages that they share with others to rank 0, and here that is all of every slab.
TEST_F(Compression, RanksShareSlabsThatAreSmallerThanAPage) {
  ok("for i in $(seq 12); do echo $i >>data && truncate -s %7M data; done");
  ok(mpirun(3) + durably + "--input data --output whole");
  ok(mpirun(3) + durably + "--input data --output split --split 17K");
  check_decrypts("whole", "data");
  check_decrypts("split.parts", "data");
}

TEST_F(Compression, APipeIsReadBack) {
  make_text("data", slab_size + 9);
  ok("cat data | " + durably + "--input - --output whole --verify");
  ok("cat data | " + durably + "--input - --output split --verify --split 1M");
  check_decrypts("whole", "data");
  check_decrypts("split.parts", "data");
}

TEST_F(Compression, ASmallFileOfATreeIsCompressedOnlyIfItShrinks) {
  make_tree();
  ok(compress + "--input tree");
  for (const std::string name : {"empty", "tiny", "noise"}) {
    EXPECT_FALSE(is_compressed("tree.enc/" + name + ".enc")) << name;
    EXPECT_EQ(size_of("tree.enc/" + name + ".enc"), sealed_size(size_of("tree/" + name)));
  }
  for (const std::string name : {"text", "sub/largest-small", "sub/smallest-large", "sub/large-noise"}) {
    EXPECT_TRUE(is_compressed("tree.enc/" + name + ".enc")) << name;
    check_decrypts("tree.enc/" + name + ".enc", "tree/" + name);
  }
  EXPECT_TRUE(is_compressed("tree.enc"));
  EXPECT_NE(ok("aes_cluster list --input tree.enc").out.find(" 16777221 "), std::string::npos);
}

TEST_F(Compression, EachUpdateCompressesOnlyIfItIsToldTo) {
  make_tree();
  const std::string update = "aes_cluster --input tree --update --verify";
  ok(compress + "--input tree");
  const std::string untouched = salt_of("tree.enc/zlast.enc");
  for (const bool compresses : {false, true}) {
    ok("echo more | tee -a tree/text >>tree/sub/smallest-large");
    ok(update + (compresses ? " --compress" : ""));
    EXPECT_EQ(is_compressed("tree.enc/text.enc"), compresses);
    EXPECT_EQ(is_compressed("tree.enc/sub/smallest-large.enc"), compresses);
    EXPECT_EQ(salt_of("tree.enc/zlast.enc"), untouched);
    check_restores("tree.enc");
  }
  // It was compressed, and now would not shrink.
  make_file("tree/text", 100'000);
  ok(update + " --compress");
  EXPECT_FALSE(is_compressed("tree.enc/text.enc"));
  check_restores("tree.enc");
}

// Each of the two kinds of copy meets each of the two kinds of update.
class CompressedUpdates : public Compression, public testing::WithParamInterface<std::tuple<bool, bool>> {
 protected:
  CompressedUpdates() {
    for (const std::string& name : names) make_text("tree/" + name, name == "small" ? 50'000 : 2 * mib);
    ok("aes_cluster --input tree --no-sync" + option(std::get<0>(GetParam())));
  }
  static std::string option(bool compresses) { return compresses ? " --compress" : ""; }

  const Words names{"small", "large"};
  // Only their change times are then new, so an update compares the files with their copies.
  const std::string touch = "for file in tree/*; do touch -r $file $file; done && ";
  const std::string update = "aes_cluster --input tree --update" + option(std::get<1>(GetParam()));
};
INSTANTIATE_TEST_SUITE_P(, CompressedUpdates, testing::Combine(testing::Bool(), testing::Bool()));

TEST_P(CompressedUpdates, KeepWhatWasOnlyTouchedAndFindAQuietChange) {
  ok("cp -r tree.enc ../before && " + touch + update);
  for (const std::string& name : names)
    EXPECT_TRUE(read("tree.enc/" + name + ".enc") == read("../before/" + name + ".enc")) << name;
  check_restores("tree.enc");

  for (const std::string& name : names) {
    const auto time = std::filesystem::last_write_time(path("tree/" + name));
    flip_bit("tree/" + name, size_of("tree/" + name) - 1);
    std::filesystem::last_write_time(path("tree/" + name), time);
  }
  ok(update);
  for (const std::string& name : names)
    EXPECT_EQ(is_compressed("tree.enc/" + name + ".enc"), std::get<1>(GetParam())) << name;
  check_restores("tree.enc");
}

TEST_P(CompressedUpdates, ReplaceCopiesThatAreCutOrDamaged) {
  ok("truncate -s -1 tree.enc/*.enc && " + update);
  check_restores("tree.enc");
  for (const std::string& name : names)
    flip_bit("tree.enc/" + name + ".enc", size_of("tree.enc/" + name + ".enc") - 1);
  ok(touch + update);
  check_restores("tree.enc");
}

TEST_F(Compression, AnUpdateThatChecksEveryFileCountsTheirData) {
  make_tree();
  const Outcome first = ok("aes_cluster --input tree --update --compress --json");
  const Outcome again = ok("aes_cluster --input tree --update --compress --checksums sums --json");
  EXPECT_EQ(again.number("bytes"), first.number("bytes"));
  EXPECT_EQ(again.number("compressed_bytes"), first.number("compressed_bytes"));
}

TEST_F(Compression, AnIncompleteTreeIsCompleted) {
  make_tree();
  ok("chmod 0 tree/text tree/sub/smallest-large");
  lists(1, unprivileged() + durably + "--input tree", {"tree/text", "smallest-large", "2 failures"});
  const std::string kept = salt_of("tree.enc/zlast.enc");
  ok("chmod 644 tree/text tree/sub/smallest-large && " + durably + "--input tree --resume");
  EXPECT_EQ(salt_of("tree.enc/zlast.enc"), kept);
  EXPECT_TRUE(is_compressed("tree.enc/text.enc"));
  check_restores("tree.enc");
}

TEST_F(Compression, AStoppedFileIsResumedUnderANewSalt) {
  make_text("data", 4 * slab_size + 9);
  for (const int ranks : {1, 2}) {
    stop(durably + "--input data");
    const std::string stopped = salt_of(*files_starting("data.enc.aes_cluster-partial").begin());
    refused(2, "aes_cluster --input data --resume", {"repeat --compress"});
    EXPECT_GE(ok(mpirun(ranks) + durably + "--input data --resume --json").number("resumed_bytes"),
              slab_size);
    EXPECT_NE(salt_of("data.enc"), stopped);
    check_decrypts("data.enc", "data");
    EXPECT_EQ(files_starting("data.enc"), Names{"data.enc"});
    ok("rm data.enc");
  }
}

TEST_F(Compression, AResumedJobTrustsNothingInThePartialOutput) {
  make_text("data", 4 * slab_size + 9);
  stop(durably + "--input data");
  flip_bit(*files_starting("data.enc.aes_cluster-partial").begin(), chunk_offset(3));
  stop(durably + "--input data --resume --compress-level 1");
  EXPECT_TRUE(ok("truncate -s 3M data.enc.aes_cluster-partial* && " + durably + "--input data --resume")
                  .says("were compressed again"));
  check_decrypts("data.enc", "data");
}

TEST_F(Compression, StoppedPartsPacksAndTreesAreResumed) {
  make_tree();
  make_text("tree/zlast", 4 * slab_size);
  const auto stop_and_resume = [&](const std::string& job, const std::string& file) {
    stop(durably + job, file);
    EXPECT_GE(ok(durably + job + " --resume --json").number("resumed_bytes"), slab_size) << job;
  };
  stop_and_resume("--input tree --pack --split 3M", "partial");
  check_restores("tree.tar.enc.parts", "--unpack");
  stop_and_resume("--input tree", "zlast");
  check_restores("tree.enc");
}

TEST_F(Compression, AStoppedTreeTakesOverNothingOfAFileThatHasChanged) {
  make_tree();
  make_text("tree/zlast", 4 * slab_size);
  stop(durably + "--input tree", "zlast");
  for (const std::string name : {"tree/text", "tree/sub/smallest-large", "tree/zlast"}) {
    const auto time = std::filesystem::last_write_time(path(name));
    flip_bit(name, 70);
    std::filesystem::last_write_time(path(name), time);
  }
  ok(mpirun(2) + durably + "--input tree --resume");
  check_restores("tree.enc");
}

TEST_F(Compression, AStoppedRekeyAndAStoppedRestoreOfATreeAreResumed) {
  make_tree();
  ok(compress + "--input tree && aes_cluster keygen --output new");
  const std::string rekey =
      "aes_cluster rekey --input tree.enc --output out --new-key-file new --write-mode pwrite";
  stop(rekey + " --fragment-size 256K", "zlast");
  EXPECT_GT(ok(rekey + " --resume --json").number("resumed_bytes"), 0);
  const std::string restore =
      "aes_cluster decrypt --input out --output back --key-file new --write-mode pwrite";
  stop(restore, "zlast");
  EXPECT_GT(ok(restore + " --resume --json").number("resumed_bytes"), 0);
  ok("diff -r tree back");
}

TEST_F(Compression, ARekeyThatStartsAFileAgainKeepsItCompressed) {
  make_tree();
  ok(compress + "--input tree && aes_cluster keygen --output new");
  const std::string rekey =
      "aes_cluster rekey --input tree.enc --output out --new-key-file new --write-mode pwrite";
  stop(rekey + " --fragment-size 256K", "zlast");
  ok("for file in out.aes_cluster-partial-*/{text,zlast}.enc; do printf spoilt | dd of=$file bs=1 seek=99 "
     "conv=notrunc; done");
  ok(rekey + " --resume");
  check_restores("out", "--key-file new");
  EXPECT_EQ(size_of("out/zlast.enc"), size_of("tree.enc/zlast.enc"));
}

TEST_F(Compression, AStoppedDecryptionIsResumed) {
  make_text("data", 4 * slab_size + 9);
  ok(compress + "--input data");
  const std::string job = "aes_cluster decrypt --input data.enc --output back --write-mode pwrite";
  stop(job);
  EXPECT_GT(ok(job + " --resume --json").number("resumed_bytes"), 0);
  ok("cmp data back");
}

TEST_F(Compression, RunsOnEachNodeAndFindsItsOwnOutput) {
  make_text("tree/data", 2 * mib);
  const std::string job = mpirun(2) + durably + "--input tree --pack --per-node --no-timings --resume --json";
  EXPECT_GT(ok(job).number("ratio"), 1.5);
  const std::string first = salt_of("tree.tar.enc");
  ok(job);
  EXPECT_EQ(salt_of("tree.tar.enc"), first);
  check_restores("tree.tar.enc", "--unpack");
}

TEST_F(Compression, ServesRecipients) {
  SKIP_UNLESS(run("command -v age age-keygen").status == 0, "needs age, which scripts/test installs");
  make_text("tree/small", 50'000);
  make_text("tree/large", 2 * slab_size);
  environment.erase("AES_CLUSTER_KEY_FILE");
  ok(make_identities);
  ok(mpirun(2) + compress + "--input tree" + for_recipient("partner"));
  ok(mpirun(2) + compress + "--input tree --pack" + for_recipient("partner"));
  check_restores("tree.enc", as_recipient("partner"));
  check_restores("tree.tar.enc", "--unpack" + as_recipient("partner"));
}

TEST_F(Compression, RekeyKeepsTheStream) {
  make_tree();
  ok(compress + "--input tree && " + compress + "--input tree --pack && aes_cluster keygen --output new");
  const std::string rekey = "aes_cluster rekey --new-key-file new ";
  ok(rekey + "--input tree.tar.enc --output pack --verify");
  ok("cat tree.tar.enc | " + rekey + "--input - --output piped --verify");
  ok(mpirun(2) + rekey + "--input tree.tar.enc --output scattered --io scatter");
  for (const std::string pack : {"pack", "piped", "scattered"}) {
    EXPECT_EQ(size_of(pack), size_of("tree.tar.enc"));
    check_restores(pack, "--unpack --key-file new");
  }
  ok(mpirun(2) + rekey + "--input tree.enc --output folder --verify");
  for (const std::string name : {"/noise.enc", "/text.enc", "/zlast.enc"})
    EXPECT_EQ(size_of("folder" + name), size_of("tree.enc" + name));
  check_restores("folder", "--key-file new");
  check_decrypts("folder/text.enc", "tree/text", "--key-file new");
  check_decrypts("folder/zlast.enc", "tree/zlast", "--key-file new");
}

TEST_F(Compression, ChecksumsAreThoseOfTheFilesAndOfTheOriginals) {
  make_tree();
  for (const std::string job :
       {"tree/zlast --output file", "tree/zlast --output parts --split 3M", "tree", "tree --pack"}) {
    ok("rm -f ../*.sums && " + compress + "--checksums ../sealed.sums --plaintext-checksums ../plain.sums " +
       "--input " + job);
    ok("sha256sum -c ../sealed.sums && sha256sum -c ../plain.sums");
  }
}

TEST_F(Compression, APacksTarIsTheSameAsWithoutIt) {
  make_tree();
  ok("ln tree/text tree/twin && truncate -s 9M tree/tiny");
  ok(compress + "--input tree --pack && aes_cluster --input tree --pack --output plain --no-sync");
  ok("cmp <(aes_cluster decrypt --output - --input tree.tar.enc) <(aes_cluster decrypt --output - --input "
     "plain)");
  EXPECT_EQ(ok("aes_cluster list --input tree.tar.enc").out, ok("aes_cluster list --input plain").out);
  check_restores("tree.tar.enc", "--unpack");
}

// A change through a mapping whose page is dirty shows in none of the file's times.
TEST_F(Compression, AnInputThatChangesFailsTheJob) {
  make_text("data", 2 * slab_size);
  const auto run_with = [&](const std::function<void()>& change) {
    Process job =
        start(with_fault("call=read file=/data$ after=" + to_string(slab_size + 1) + " hold=../held") +
              compress + "--input data --threads 1 --read-mode pread");
    job.wait_until([&] { return exists("../held"); });
    change();
    ok("rm ../held");
    check_failure(job.wait(), 4, {"data: changed"});
    EXPECT_EQ(files_starting("data"), Names{"data"});
  };
  run_with([&] { flip_bit("data", 0); });
  run_with([&] { ok("echo more >>data"); });

  const int file = open(path("data").c_str(), O_RDWR | O_CLOEXEC);
  void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  ASSERT_NE(page, MAP_FAILED);
  volatile char& first = *static_cast<char*>(page);
  first = 'x';
  run_with([&] { first = 'y'; });
  EXPECT_EQ(fails(4, compress + "--input data --output -", {"open for writing"}).out, "");
  ok(compress + "--input data");
  munmap(page, 1);
  check_decrypts("data.enc", "data");
}

class CompressingTeams : public Compressing, public testing::WithParamInterface<Team> {
 protected:
  static std::string team(const std::string& arguments) {
    return GetParam().command(arguments + " --backend cpu");
  }
};
INSTANTIATE_TEST_SUITE_P(, CompressingTeams, testing::ValuesIn(each_data_path()),
                         testing::PrintToStringParamName());

TEST_P(CompressingTeams, ShareAFile) {
  make_text("data", 3 * slab_size + frame_size + 9);
  const Outcome job = ok(team("--compress --input data --verify --json"));
  EXPECT_EQ(job.says("compressed data is not scattered"), GetParam().io == "scatter") << job.transcript();
  EXPECT_EQ(job.number("working_ranks"), GetParam().ranks);
  ok(team("decrypt --input data.enc --output back") + " && cmp data back");
}

TEST_P(CompressingTeams, ShareAPackInParts) {
  make_tree();
  ok(team("--compress --input tree --pack --split 3M"));
  ok(team("decrypt --input tree.tar.enc.parts --unpack --output back") + " && diff -r tree back");
}

TEST_P(CompressingTeams, ShareATree) {
  make_tree();
  ok(team("--compress --input tree --verify"));
  ok(team("decrypt --input tree.enc --output back") + " && diff -r tree back");
}

// Lanes wait for each other's slabs, so a failure in one must end them all.
class CompressionFaults : public Compressing, public testing::WithParamInterface<int> {
 protected:
  CompressionFaults() { make_text("tree/data", 6 * slab_size); }
  ~CompressionFaults() override { umount2(path("disk").c_str(), MNT_DETACH); }

  const std::string job =
      mpirun(GetParam()) + "aes_cluster --compress --backend cpu --no-timings --threads 2 ";
};
INSTANTIATE_TEST_SUITE_P(, CompressionFaults, testing::Values(1, 3), testing::PrintToStringParamName());

TEST_P(CompressionFaults, AnErrorOfTheStorageLeavesNothing) {
  const std::string file = job + "--input tree/data --output out --write-mode pwrite --read-mode pread";
  for (const std::string fault :
       {"call=write file=partial rank=0 after=1000000", "call=write file=partial covering=15000000",
        "call=read file=/data$ covering=20000000", "call=sync file=partial"}) {
    fails(1, with_fault(fault + " errno=5") + file, {"Input/output error"});
    EXPECT_EQ(files_starting("out"), Names{}) << fault;
  }
}

TEST_P(CompressionFaults, AnErrorCostsATreeOnlyItsFile) {
  make_text("tree/other", 2 * mib);
  lists(1, with_fault("call=read file=tree/data$ covering=20000000 errno=5") + job + "--input tree",
        {"tree/data: ", "1 failure"});
  EXPECT_EQ(files("tree.enc"), (Names{"aes_cluster.manifest", "other.enc"}));
  ok(job + "--input tree --resume");
  check_restores("tree.enc");
}

TEST_P(CompressionFaults, ADiskNeedsRoomOnlyForWhatIsWritten) {
  ok("mkdir disk");
  SKIP_UNLESS(unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                  mount("disk", path("disk").c_str(), "tmpfs", 0, "size=36m") == 0,
              "needs root, to mount a small disk");
  ok(job + "--input tree/data --output disk/out");
  for (const std::string mode : {"pwrite", "mapped"}) {
    fails(1, job + "--input tree/data --output disk/second --write-mode " + mode, {"No space left"});
    EXPECT_EQ(files("disk"), Names{"out"});
  }
  check_decrypts("disk/out", "tree/data");
}

}  // namespace
}  // namespace aes_cluster::test
