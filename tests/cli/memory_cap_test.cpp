// Bad input gets a quick refusal that names the cause, even where memory is scarce. A sanitizer cannot run
// under such a cap.

#include "harness/stopping.hpp"

namespace aes_cluster::test {
namespace {

class MemoryCap : public Stopping {
 protected:
  MemoryCap() {
    write("tree/a", "one");
    // Each arena of glibc's takes 64 MiB of address space, and their number goes by the machine's cores.
    environment["MALLOC_ARENA_MAX"] = "1";
  }

  static std::string capped(const std::string& arguments) {
    return "ulimit -v 400000; aes_cluster --threads 1 --backend cpu " + arguments;
  }
};

TEST_F(MemoryCap, LeavesRoomForAGoodJob) {
  ok("echo a >list && " + capped("--input tree --files-from list"));
  ok(capped("--input data"));
  check_decrypts("data.enc", "data");
}

TEST_F(MemoryCap, LeavesNoRoomForAMappingAndSoTheInputIsRead) {
  ok("truncate -s 600M data && aes_cluster --input data --no-sync");
  ok(capped("verify --input data.enc --against data" + in_place_mode));
}

TEST_F(MemoryCap, Lists) {
  ok("seq -f 'tree/sub/run%05g/out.h5' 10000 | tr '\\n' ' ' >spaces && tr ' ' '\\r' <spaces >returns && "
     "truncate -s 100G huge");
  const std::string job = capped("--input tree --files-from ");
  refused(2, job + "spaces", {"spaces: ", "longer than any path"});
  refused(2, job + "returns", {"returns: ", "CR"});
  refused(2, job + "huge", {"huge: ", "too large"});
  refused(2, job + "/dev/zero", {"/dev/zero: ", "too large"});
  refused(2, job + "<(yes)", {"too large"});
  refused(2, job + "<(seq 9000000)", {"too large"});
  refused(2, job + "data", {"data: "});
}

TEST_F(MemoryCap, Keys) {
  ok("truncate -s 100G huge");
  for (const std::string key : {"huge", "data", "/dev/zero", "<(yes)"})
    refused(2, capped("--input data --key-file " + key), {"too large for a key file"});
}

TEST_F(MemoryCap, Manifests) {
  ok("aes_cluster --input tree && truncate -s 100G tree.enc/aes_cluster.manifest");
  for (const std::string job : {"verify", "decrypt --output back"})
    refused(4, capped(job + " --input tree.enc"), {"aes_cluster.manifest: ", "damaged"});
  refused(4, capped("--input tree --resume"), {"aes_cluster.manifest: ", "damaged"});
}

TEST_F(MemoryCap, Journals) {
  stop("aes_cluster --input data");
  const std::string job = capped("--input data --resume");
  for (const std::string filler : {"yes ''", "yes 'done 1 2'", "yes a | tr -d '\\n'"}) {
    ok("head -c 15M <(head -n 3 " + journal + "; " + filler + ") >../long && cp ../long " + journal);
    const Outcome outcome = run(job, 10);
    EXPECT_NE(outcome.status, 0);
    check_failure(outcome, outcome.status, {journal, "without --resume"});
  }
  ok("truncate -s 100G " + journal);
  refused(1, job, {journal, "too large", "without --resume"});
  ok(capped("--input data"));
  check_decrypts("data.enc", "data");
}

TEST_F(MemoryCap, TheProgressOfAStoppedTree) {
  ok("mv data tree");
  stop("aes_cluster --input tree");
  ok("truncate -s 100G tree.enc.aes_cluster-progress");
  refused(4, capped("--input tree --resume"), {"tree.enc.aes_cluster-progress", "without --resume"});
}

TEST_F(MemoryCap, TheMarkOfAnIncompleteTree) {
  ok("aes_cluster --input tree && mkdir -p out/some && truncate -s 100G out.aes_cluster-incomplete");
  refused(1, capped("decrypt --input tree.enc --output out --resume"), {"out", "already exists"});
}

TEST_F(MemoryCap, NoThreadCanStart) {
  // Each thread asks for a stack of this size.
  refused(1, "ulimit -s 500000; " + capped("--input data"), {"cannot start a thread", "ulimit -v"});
  const std::string job = "ulimit -s 60000 -v 400000; aes_cluster --input data --fragment-size 16K --json";
  EXPECT_EQ(
      refused(1, job + " --threads 64", {"cannot start a thread", "lower --threads"}).number("exit_code"), 1);
  ok(job + " --threads 1");
}

TEST_F(MemoryCap, FragmentsThatDoNotFit) {
  ok("truncate -s 1G large");
  refused(1, capped("--input large --fragment-size 1G"), {"memory", "lower --fragment-size"});
  ok(capped("verify --input <(aes_cluster --input data --output -) --fragment-size 1M"));
}

TEST_F(MemoryCap, CompressingAndExpandingStayWithinTheirBudget) {
  // The file is larger than the budget, and takes almost no space.
  ok("truncate -s 640M data");
  check_memory("aes_cluster --input data --compress-level 9 --backend cpu --verify");
  check_memory("cat data | aes_cluster --input - --output piped --compress --backend cpu --no-sync");
  check_memory("aes_cluster verify --input piped --against data");
  check_memory("cat data.enc | aes_cluster decrypt --input - --output - | cmp - data");
}

}  // namespace
}  // namespace aes_cluster::test
