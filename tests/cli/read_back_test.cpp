// The two proofs that may come before an original is deleted: --verify, and verify --against a pipe.

#include <csignal>

#include "harness/destination.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

using ReadBack = Destination;

TEST_F(ReadBack, ReadsEveryByteOfEachKindOfOutput) {
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    const Outcome job = ok("rm -f ../reads; " + with_fault("call=read file=partial tally=../reads") +
                           kind.command + " --verify --json");
    EXPECT_TRUE(job.says("encrypted and verified")) << job.transcript();
    EXPECT_GT(total_of(aside("reads")), job.number("bytes"));
    check_output(kind);
  }
}

TEST_F(ReadBack, FindsWhatTheStorageChanged) {
  for (const JobKind& kind : each_encrypting_job()) {
    for (const std::uint64_t offset : {std::uint64_t{3}, chunk_offset(2) + 5}) {
      SCOPED_TRACE(kind.name + " at " + to_string(offset));
      const bool is_tree = kind.name == "tree";
      const std::string inside = is_tree ? "/sub/large.enc" : kind.makes_folder ? "/000000" : "";
      Process job =
          start(with_fault("call=read file=" + (inside.empty() ? "partial" : inside) + " hold=../held") +
                kind.command + " --verify");
      wait_until_held(job);
      flip_bit(ok("printf %s there/out.aes_cluster-partial-*").out + inside, offset);
      const Outcome outcome = release(job);
      EXPECT_EQ(outcome.status, 4) << outcome.transcript();
      EXPECT_FALSE(exists(kind.output + inside));
      ok(kind.command + " --verify --resume");
      check_output(kind);
    }
  }
}

TEST_F(ReadBack, CoversWhatAnEarlierJobWroteAndCanBeStopped) {
  ok("truncate -s 65M data");  // a job stops only between pieces of 64 MiB
  for (const JobKind& kind : each_encrypting_job()) {
    if (!kind.resumable) continue;
    SCOPED_TRACE(kind.name);
    fails(75,
          with_fault("call=read file=partial delay=5 signal=" + to_string(SIGUSR1)) + kind.command +
              " --verify --threads 1",
          {"--resume"});
    EXPECT_FALSE(exists(kind.output));
    const Outcome job = ok(kind.command + " --verify --resume --json");
    EXPECT_EQ(job.number("resumed_bytes"), job.number("bytes"));
    check_output(kind);
  }
}

TEST_F(ReadBack, TakesTheRawFormatButNothingUnsynced) {
  const std::string job = "aes_cluster --input data --verify --force ";
  ok(job + "--format raw --key-file key --iv " + key_hex(128));
  ok(job + "--format raw --key-file key --cipher aes-ecb");
  refused(2, job + "--no-sync", {"--verify"});
  refused(2, job + "--output -", {"--verify"});
}

using PipedOriginal = Destination;

TEST_F(PipedOriginal, IsComparedToItsLastByte) {
  ok("aes_cluster --input data && aes_cluster --input data --split 512K");
  const std::string size = to_string(read("data").size());
  for (const std::string input : {"data.enc", "data.enc.parts"}) {
    const std::string verify = " | aes_cluster verify --against - --fragment-size 64K --input " + input;
    ok("cat data" + verify);
    fails(4, "cat data data" + verify, {"differs from standard input at byte " + size});
    fails(4, "head -c 70000 data" + verify, {"at byte 70000"});
    fails(4, "true" + verify, {"at byte 0"});
    ok("cp data other");
    flip_bit("other", 1234567);
    fails(4, "cat other" + verify, {"at byte 1234567"});
  }
  ok("cat data.enc | aes_cluster verify --input - --against <(cat data)");
  ok("mkfifo fifo; cat data >fifo & " + mpirun(3) + "aes_cluster verify --input data.enc --against fifo");
}

TEST_F(PipedOriginal, DoesNotHideDamageOrSuitATree) {
  seal_inputs();
  flip_bit("data.enc", chunk_offset(9));
  EXPECT_EQ(fails(4, "cat data | aes_cluster verify --input data.enc --against - --fragment-size 64K")
                .lines("damaged: "),
            Words{to_string(9 * chunk_size) + ":16384"});
  refused(2, "aes_cluster verify --input tree.enc --against - <data", {"one file"});
  refused(2, "aes_cluster verify --input - --against - <data", {"standard input"});
}

}  // namespace
}  // namespace aes_cluster::test
