// Each host has its own data under one path.

#include <csignal>

#include "cluster.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

class PerNode : public ClusterTranscript {
 protected:
  void SetUp() override {
    require_cluster("");
    make_key();
    for (std::uint64_t i = 0; i < 3; ++i) {
      make_file("node" + to_string(i) + "/ckpt/shard." + to_string(i), 3 * mib + i);
      make_file("node" + to_string(i) + "/ckpt/sub/small", 100 + i);
      make_file("node" + to_string(i) + "/file", 2 * mib + i);
    }
  }

  // Each of three hosts starts with a copy of its folder in /run/local. In the script, `job ARGUMENTS` runs
  // with --per-node, `each COMMAND` runs on every host, and `exits CODE COMMAND` saves what it says in
  // `said`.
  Outcome on_nodes(const std::string& script) {
    return ok(on_cluster(R"sh(
      set -x
      job() { srun --nodes=3 --ntasks-per-node="${TASKS:-1}" aes_cluster "$@" --per-node; }
      each() { for node in node0 node1 node2; do node=$node test-cluster on $node bash -ec "$1"; done; }
      exits() { local code=0; "${@:2}" 2>said || code=$?; cat said >&2; test $code = "$1"; }
      each 'cp -a $node/. /run/local'
      )sh" + script,
                         "--nodes 3"),
              180);
  }

  Outcome json(const std::string& name) { return ok("cat " + name + ".json"); }
};

TEST_F(PerNode, WithoutTheOptionOtherNodesDataIsRefusedAndTheHintWorks) {
  on_nodes(R"sh(
    for options in '--input /run/local/ckpt' '--input /run/local/ckpt --pack' '--input /run/local/file --io scatter' \
      '--input /run/local/file --dry-run'; do
      exits 2 srun --nodes=3 aes_cluster $options --output out
      grep 'node1 has something else' said && grep -e --per-node said
    done
    test -z "$(ls -d out* 2>&-)"
    srun --nodes=1 aes_cluster --input /run/local/ckpt --output out
    exits 2 srun --nodes=3 aes_cluster verify --input out --against /run/local/ckpt
    grep -e --per-node said
    exits 2 job --input /run/local/file --output shared --force
    grep -F '{node}' said
    exits 2 job --input /run/local/file --checksums sums
    test -z "$(ls -d shared* sums* /run/local/file.* 2>&-)"
    job --input /run/local/ckpt --output 'data.{node}.enc')sh");
  ok("for node in node0 node1 node2; do aes_cluster verify --input data.$node.enc --against $node/ckpt || "
     "exit; done");
}

TEST_F(PerNode, FilesTreesAndPacksComeBackWithOneKeyThatOnlyRankZeroHas) {
  on_nodes(R"sh(
    unset AES_CLUSTER_KEY_FILE
    export XDG_CONFIG_HOME=/run/local/config TASKS=2
    job --input /run/local/ckpt --output 'tree.{node}.enc' --dry-run >plan
    test ! -e /run/local/config
    job --input /run/local/ckpt --output 'tree.{node}.enc' --timings log.h5 --json --checksums 'sums.{node}' >tree.json 2>said
    job --input /run/local/ckpt --output 'pack.{node}.enc' --pack --split 1M
    job --input /run/local/file --verify
    job verify --input 'tree.{node}.enc' --against /run/local/ckpt
    job decrypt --input 'tree.{node}.enc' --output /run/local/from-tree
    job decrypt --input 'pack.{node}.enc.parts' --output /run/local/from-pack --unpack
    job decrypt --input /run/local/file.enc --output 'file.{node}'
    each 'diff -r $node/ckpt /run/local/from-tree; diff -r $node/ckpt /run/local/from-pack; cmp $node/file file.$node
      sha256sum -c sums.$node; test $node = node0 -o ! -e /run/local/config'
    test "$(grep -c 'encrypted /run/local/ckpt to tree.{node}.enc: 6 files' said)" = 1
    grep '6 ranks on 3 nodes' said && grep 'would encrypt /run/local/ckpt to tree.node2.enc' plan)sh");
  const Outcome summary = json("tree");
  EXPECT_EQ(summary.number("bytes"), 9 * mib + 306);
  EXPECT_EQ(summary.text("nodes/2/node"), "node2");
  EXPECT_EQ(summary.text("nodes/2/output"), "tree.node2.enc");
  EXPECT_EQ(summary.text("nodes/2/key_fingerprint"), summary.text("key_fingerprint"));
  const TimingLog log(path("log.h5"));
  EXPECT_EQ(log.rank_bytes.size(), 6);
  EXPECT_GT(std::ranges::min(log.rank_bytes), 0);
}

TEST_F(PerNode, OneNodesFailureSparesTheOthersAndTheHighestCodeCounts) {
  on_nodes(R"sh(
    job --input /run/local/file --output 'file.{node}.enc'
    rm file.node0.enc
    dd if=/dev/zero of=file.node2.enc bs=1 seek=20000 count=16 conv=notrunc
    exits 4 job verify --input 'file.{node}.enc'
    grep '^node2: damaged: 16384:16384' said
    exits 4 job decrypt --input 'file.{node}.enc' --output /run/local/back --json >back.json
    grep 'node0: file.node0.enc: cannot open' said && grep '2 of 3 nodes' said
    test-cluster on node1 cmp /run/local/back node1/file)sh");
  const Outcome summary = json("back");
  EXPECT_EQ(summary.number("exit_code"), 4);
  EXPECT_EQ(summary.number("nodes/0/exit_code"), 1);
  EXPECT_EQ(summary.number("nodes/1/exit_code"), 0);
  EXPECT_EQ(summary.text("failure_details/1/kind"), "damaged");
}

class PerNodeResume : public PerNode, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(, PerNodeResume, testing::Values("file", "tree", "pack", "recipients"),
                         [](const auto& kind) { return kind.param; });

// Node 1 crawls, so the others have finished when it is stopped.
TEST_P(PerNodeResume, FinishesTheStoppedNodeAndVerifiesTheOthers) {
  const std::string& kind = GetParam();
  environment["ORIGINAL"] = kind == "file" ? "/run/local/file" : "/run/local/ckpt";
  environment["SEALING"] = kind == "pack"         ? "--pack"
                           : kind == "recipients" ? "--recipients-file team.txt"
                                                  : "";
  environment["OPENING"] = kind == "pack" ? "--unpack" : kind == "recipients" ? "--identity me.txt" : "";
  environment["STOPPING"] =
      "env " +
      with_fault("call=write file=partial rank=1 delay=40 after=600000 signal=" + to_string(SIGUSR1));
  on_nodes(R"sh(
    age-keygen -o me.txt && age-keygen -y me.txt >team.txt
    stopped() { exits 75 eval "srun --nodes=3 $STOPPING aes_cluster $* --per-node --fragment-size 16K"; }
    encrypt="--input $ORIGINAL --output out.{node} $SEALING"
    stopped $encrypt
    test -e out.node0 -a -e out.node2 -a ! -e out.node1
    job $encrypt --resume --json >encrypted.json
    test -z "$(ls -d out.*aes_cluster* 2>&-)"

    decrypt="decrypt --input out.{node} --output /run/local/back $OPENING"
    stopped $decrypt
    job $decrypt --resume --json >decrypted.json
    each 'diff -r $ORIGINAL /run/local/back'

    # The manual's way to restore onto another host.
    mkdir restore && ln -s "$PWD/out.node2" restore/node0
    srun --nodelist=node0 aes_cluster decrypt --per-node --input 'restore/{node}' --output moved $OPENING
    diff -r moved node2/${ORIGINAL##*/}

    # An earlier run's output is not this one's work.
    test-cluster on node2 find $ORIGINAL -type f -exec truncate --size=+1 {} +
    exits 1 job $encrypt --resume
    grep 'node2: out.node2: already exists' said
    [[ $SEALING == --recipients* ]] || grep '1 of 3 nodes' said)sh");
  for (const char* name : {"encrypted", "decrypted"}) {
    const Outcome summary = json(name);
    EXPECT_EQ(summary.number("nodes/0/resumed_bytes"), summary.number("nodes/0/bytes"));
    EXPECT_GT(summary.number("nodes/1/resumed_bytes"), 0);
    EXPECT_LT(summary.number("nodes/1/resumed_bytes"), summary.number("nodes/1/bytes"));
  }
}

TEST_F(PerNode, ASignalToOneNodeStopsThemAll) {
  environment["CRAWLING"] = with_fault("call=write file=partial delay=100");
  on_nodes(R"sh(
    encrypt='--input /run/local/file --output out.{node} --timings log.h5'
    eval "srun --nodes=3 $CRAWLING aes_cluster $encrypt --per-node --fragment-size 16K --checkpoint-interval 0.1 &"
    until test -e out.node0.aes_cluster-journal -a -e out.node1.aes_cluster-journal -a -e out.node2.aes_cluster-journal; do
      sleep 0.05
    done
    kill -USR1 "$(pgrep -n -x aes_cluster)"
    exits 75 wait $!
    test ! -e out.node0 -a ! -e out.node1 -a ! -e out.node2
    job $encrypt --resume
    job verify --input 'out.{node}' --against /run/local/file)sh");
  TimingLog stopped(path("log.1.h5"));
  TimingLog resumed(path("log.h5"));
  EXPECT_EQ(stopped.texts["outcome"], "stopped");
  EXPECT_GT(std::ranges::min(stopped.rank_bytes), 0);
  EXPECT_EQ(stopped.attributes["job_bytes"], 6 * mib + 3);
  EXPECT_EQ(stopped.attributes["bytes"] + resumed.attributes["bytes"], 6 * mib + 3);
}

TEST_F(PerNode, TheJobScriptTakesEveryNodeOfAnAllocation) {
  on_nodes(R"sh(
    salloc --nodes=3 --ntasks=6 "$SOURCE/jobs/per-node.sbatch" --input /run/local/ckpt --output 'ckpt.{node}.enc'
    sbatch --cpus-per-task=2 --output=job.log --nodelist='node[1-2]' "$SOURCE/jobs/per-node.sbatch" \
      decrypt --input 'ckpt.{node}.enc' --output 'back.{node}'
    while [[ -n $(squeue --noheader) ]]; do sleep 0.1; done)sh");
  ok("diff -r back.node1 node1/ckpt && diff -r back.node2 node2/ckpt && test ! -e back.node0");
  ok("aes_cluster verify --input ckpt.node0.enc --against node0/ckpt");
}

}  // namespace
}  // namespace aes_cluster::test
