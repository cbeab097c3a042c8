#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Gpu : public Transcript {
 protected:
  void SetUp() override {
    if (PROGRAM_HAS_CUDA == 0) GTEST_SKIP() << "this build has no CUDA";
    if (run("nvidia-smi -L | grep GPU").status != 0) GTEST_SKIP() << "no GPU here";
    make_key();
  }

  void check_raw(const Team& team, int bits, const std::string& iv, const std::string& fragment_size) {
    make_key(bits);
    make_file("data", 3 * mib + 7);
    ok(team.command("--input data --backend gpu --force --format raw --key-file key --iv " + iv +
                    " --fragment-size " + fragment_size));
    ok("openssl enc -aes-" + to_string(bits) + "-ctr -K " + key_hex(bits) + " -iv " + iv +
       " -in data | cmp - data.enc");
  }
};

TEST_F(Gpu, RawEqualsOpensslEncByPosix) {
  check_raw({1, "posix"}, 128, "000102030405060708090a0bffff0001", "100003");
  check_raw({2, "posix"}, 256, "0001020304050607ffffffffffff0f00", "33333");
  for (const int ranks : {3, 7})
    check_raw({ranks, "posix"}, 192, "fffffffffffffffffffffffffffffffe", "70001");
}

TEST_F(Gpu, RawEqualsOpensslEncByScatter) {
  check_raw({1, "scatter"}, 192, "0001020304050607ffffffffffff0f00", "4099");
  check_raw({3, "scatter"}, 128, "ffffffffffffffffffffffffffff0001", "100003");
  for (const int ranks : {2, 7})
    check_raw({ranks, "scatter"}, 256, "000102030405060708090a0bffff0001", "33333");
}

TEST_F(Gpu, RawEqualsOpensslEncByMpiio) {
  check_raw({1, "mpiio"}, 256, "fffffffffffffffffffffffffffffffe", "1000001");
  check_raw({7, "mpiio"}, 192, "000102030405060708090a0bffff0001", "70001");
  for (const int ranks : {2, 3})
    check_raw({ranks, "mpiio"}, 128, "0001020304050607ffffffffffff0f00", "100003");
}

TEST_F(Gpu, EachBackendReadsTheOthersFiles) {
  for (const auto& [bits, size] :
       {std::pair<int, std::uint64_t>{256, 40 * mib + 1}, {128, 3 * chunk_size}, {256, 0}}) {
    make_key(bits);
    make_file("data", size);
    EXPECT_EQ(ok("aes_cluster --input data --force --backend gpu --json").text("backend"), "gpu");
    check_decrypts("data.enc", "data");
    ok("aes_cluster --input data --force --backend cpu");
    ok("aes_cluster decrypt --input data.enc --output back --force --backend gpu && cmp data back");
  }
}

TEST_F(Gpu, ReadsAndWritesItsPinnedBuffersDirectly) {
  check_raw({2, "posix", true}, 256, "0001020304050607ffffffffffff0f00", "333333");
  make_file("data", 40 * mib + 1);
  const std::string options = " --force --backend gpu" + direct_modes;
  ok("aes_cluster --input data" + options);
  check_decrypts("data.enc", "data");
  ok("aes_cluster --input data --split 9M --backend cpu");
  ok("aes_cluster decrypt --input data.enc.parts --output back" + options + " && cmp data back");
}

TEST_F(Gpu, PacksAndUnpacks) {
  const std::string large = make_file("data/large", 20 * mib + 3);
  make_file("data/small", 100);
  write("data/sparse", "");
  write_at("data/sparse", 30 * mib, large);
  const Outcome on_cpu = run("aes_cluster --input data --pack --backend cpu --output cpu.enc");
  if (on_cpu.says("no libarchive")) GTEST_SKIP() << "this build has no libarchive";
  ok("aes_cluster decrypt --input cpu.enc --output tar --backend cpu");
  for (const Team& team : {Team{1, "posix", false, true}, Team{3, "scatter"}}) {
    const std::string on_gpu = " --backend gpu --fragment-size 1M --json";
    EXPECT_GT(ok(team.command("--input data --pack --split 9M" + on_gpu)).number("gpu_bytes"), 39 * mib);
    check_decrypts("data.tar.enc.parts", "tar");
    EXPECT_GT(ok(team.command("decrypt --input cpu.enc --unpack --output back" + on_gpu)).number("gpu_bytes"),
              39 * mib);
    ok("diff -r data back && rm -r back data.tar.enc.parts");
  }
}

TEST_F(Gpu, FourRanksShareOne) {
  make_file("data", 20 * mib + 5);
  ok(Team{4, "mpiio"}.command("--input data --backend gpu --fragment-size 1M --timings log.h5"));
  TimingLog log(path("log.h5"));
  for (const char* phase : {"h2d", "cipher", "d2h"})
    EXPECT_GT(std::ranges::min(log.phases[phase]), 0) << phase;
  EXPECT_GT(std::ranges::max(log.event_streams), 0);
  EXPECT_LT(std::ranges::max(log.event_streams), log.attributes["streams"]);
  for (std::size_t i = 0; i < log.event_streams.size(); ++i)
    EXPECT_NE(log.event_streams[i] < 0, log.event_threads[i] < 0) << "an event has a thread or a stream";
  check_decrypts("data.enc", "data");
  ok(Team{4, "scatter"}.command("decrypt --input data.enc --output back --backend gpu --fragment-size 720K") +
     " && cmp data back");
}

TEST_F(Gpu, FindsAndSalvagesDamage) {
  std::string expected = make_file("data", mib);
  ok("aes_cluster --input data");
  flip_bit("data.enc", chunk_offset(33) + 9);
  expected.replace(33 * chunk_size, chunk_size, chunk_size, '\0');
  const Outcome outcome =
      fails(4, "aes_cluster decrypt --input data.enc --output back --salvage --backend gpu");
  EXPECT_EQ(outcome.lines("damaged: "), Words{to_string(33 * chunk_size) + ":16384"});
  EXPECT_TRUE(read("back.salvaged") == expected);
}

TEST_F(Gpu, ResumesWhatTheCpuBegan) {
  make_file("data", 12 * mib);
  fails(75, with_fault("call=write file=partial delay=20 after=200000 signal=15") +
                "aes_cluster --input data --fragment-size 32K");
  EXPECT_GT(ok("aes_cluster --input data --resume --backend gpu --json").number("resumed_bytes"), 0);
  check_decrypts("data.enc", "data");
}

TEST_F(Gpu, RekeysFilesPartsTreesAndPipes) {
  make_file("tree/data", 40 * mib + 1);
  ok("aes_cluster keygen --output new --bits 128 && aes_cluster --input tree");
  ok("aes_cluster --input tree/data --output data.enc --split 9M && cat data.enc.parts/* >data.enc");
  const std::string rekey = "aes_cluster rekey --backend gpu --new-key-file new --output out --json --input ";
  for (const std::string& job :
       {rekey + "data.enc" + direct_modes, rekey + "data.enc.parts" + in_place_mode, rekey + "tree.enc",
        rekey + "- < <(cat data.enc)", mpirun(3) + rekey + "data.enc --io scatter"}) {
    SCOPED_TRACE(job);
    EXPECT_EQ(ok(job).number("gpu_bytes"), 40 * mib + 1);
    ok("aes_cluster verify --backend cpu --key-file new --input out* --against " +
       std::string(exists("out/data.enc") ? "tree" : "tree/data") + " && rm -r out*");
  }
  fails(75, with_fault("call=write file=partial delay=20 after=200000 signal=15") + rekey +
                "data.enc --fragment-size 64K");
  EXPECT_GT(ok(rekey + "data.enc --resume").number("resumed_bytes"), 0);
  check_decrypts("out", "tree/data", "--key-file new");
  flip_bit("data.enc", chunk_offset(1500) + 9);
  refused(4, rekey + "data.enc --force", {"damaged"});
}

TEST_F(Gpu, ReadsCachedInputInPlace) {
  check_raw({2, "posix", false, true}, 256, "0001020304050607ffffffffffff0f00", "333333");
  make_file("tree/data", 40 * mib + 1);
  const std::string options = " --backend gpu" + in_place_mode;
  for (const auto& [input, sealed] : {std::pair<std::string, std::string>{"tree/data", "out"},
                                      {"tree", "out"},
                                      {"tree/data --split 17M", "out.parts"}}) {
    SCOPED_TRACE(input);
    ok("aes_cluster --output out --input " + input + options);
    const std::string plain = input.substr(0, input.find(' '));
    ok("aes_cluster verify --backend cpu --read-mode pread --input " + sealed + " --against " + plain);
    EXPECT_EQ(ok("aes_cluster verify --json --input " + sealed + options).number("gpu_bytes"), 40 * mib + 1);
    ok("aes_cluster decrypt --output back --input " + sealed + options + " && diff -r back " + plain);
    ok("rm -r back " + sealed);
  }
}

TEST_F(Gpu, VerifiesByVerdictsAlone) {
  make_file("data", 40 * mib + 1);
  ok("aes_cluster --input data");
  for (const std::uint64_t chunk : {0U, 1500U}) flip_bit("data.enc", chunk_offset(chunk) + 9);
  for (const std::string& mode : {in_place_mode, std::string(" --read-mode pread")}) {
    EXPECT_EQ(fails(4, "aes_cluster verify --input data.enc --backend gpu" + mode).lines("damaged: "),
              (Words{"0:16384", to_string(1500 * chunk_size) + ":16384"}));
  }
}

TEST_F(Gpu, IsNotBlamedForAnInputThatChangesInPlace) {
  for (const std::string change :
       {"truncate -s 1M data", "dd if=/dev/urandom of=data bs=1M count=8 conv=notrunc"}) {
    make_file("data", 8 * mib);
    Process running = start(with_fault("call=read file=/data$ after=2000000 hold=../held") +
                            "aes_cluster --input data --backend gpu --fragment-size 1M" + in_place_mode);
    running.wait_until([&] { return exists("../held"); });
    ok(change + " && rm ../held");
    check_failure(running.wait(20), 4, {"data: "});
    EXPECT_EQ(files(), (Names{"data", "key"}));
  }
}

TEST_F(Gpu, IsChosenBySizeWithoutOverlap) {
  ok("truncate -s 255M small && truncate -s 256M large");
  EXPECT_EQ(ok("aes_cluster --input small --no-sync --no-overlap --json").text("backend"), "cpu");
  EXPECT_EQ(ok("aes_cluster --input large --no-sync --no-overlap --json").text("backend"), "gpu");
}

// These variables make CUDA refuse all of the program's code, as it would on a GPU that the build does not
// cover.
TEST_F(Gpu, ThatCannotRunTheKernelsLeavesTheJobToTheCpu) {
  const std::string unusable = "CUDA_FORCE_PTX_JIT=1 CUDA_DISABLE_PTX_JIT=1 ";
  ok("truncate -s 512M data");
  for (const std::string& job : {std::string("aes_cluster --no-overlap"), Team{2, "scatter"}.command("")}) {
    const Outcome outcome = ok(unusable + job + " --input data --force --no-sync --json");
    EXPECT_EQ(outcome.text("backend"), "cpu");
    EXPECT_TRUE(outcome.says("rank 0 went on without its GPU")) << outcome.transcript();
    ok("aes_cluster verify --input data.enc --against data --backend cpu");
  }
  fails(1, unusable + "aes_cluster --input data --force --backend gpu", {"GPU: cannot", "--backend cpu"});
}

// The shim makes the storage slow, so that the job lasts some seconds and the cores wait.
TEST_F(Gpu, JoinsALongJobAndNoShortOne) {
  ok("truncate -s 256M short && truncate -s 3G long");
  EXPECT_EQ(ok("aes_cluster --input short --no-sync --json").text("backend"), "cpu");
  const std::string job = with_fault("call=write file=partial delay=7") +
                          "aes_cluster --input long --no-sync --write-mode pwrite --fragment-size 4M --json";
  const Outcome outcome = ok(job);
  EXPECT_EQ(outcome.text("backend"), "mixed");
  EXPECT_TRUE(outcome.says("% CPU)")) << outcome.transcript();
  EXPECT_GT(outcome.number("gpu_bytes"), 0);
  EXPECT_EQ(outcome.number("gpu_bytes") + outcome.number("cpu_bytes"), 3 * gib);
  ok("aes_cluster verify --input long.enc --against long --backend cpu");
}

TEST_F(Gpu, AndTheCoresTogetherStayUnder512MiB) {
  ok("truncate -s 3G long && aes_cluster --input long --no-sync");
  check_memory(with_fault("call=read file=long.enc delay=15") + "aes_cluster verify --input long.enc");
}

TEST_F(Gpu, ARankStaysUnder512MiB) {
  ok("truncate -s 2G data");
  for (const Team& team : {Team{1, "posix"}, Team{2, "mpiio"}, Team{4, "scatter"}})
    check_memory(team.command("--input data --backend gpu --no-sync --force"));
  check_memory("aes_cluster decrypt --input data.enc --force --backend gpu" + in_place_mode);
}

TEST_F(Gpu, OutOfMemoryLeavesNoOutput) {
  // Sparse, and large enough that the program has no cause to shrink its buffers.
  write("data.enc", reference_header());
  ok("truncate -s " + to_string(sealed_size(1024 * gib)) + " data.enc");
  refused(1, "aes_cluster decrypt --input data.enc --backend gpu --fragment-size 1G --streams 256",
          {"GPU", "memory"});
}

TEST_F(Gpu, AFailedLaunchLeavesNoOutput) {
  make_file("data", mib);
  // The driver may use only PTX, and may not compile it.
  const std::string no_code = "env CUDA_FORCE_PTX_JIT=1 CUDA_DISABLE_PTX_JIT=1 CUDA_CACHE_DISABLE=1 ";
  const std::string job = "aes_cluster --input data --backend gpu";
  refused(1, no_code + job, {"GPU"});
  refused(1, "mpirun -n 1 " + job + " : -n 1 " + no_code + job, {"GPU"});
}

}  // namespace
}  // namespace aes_cluster::test
