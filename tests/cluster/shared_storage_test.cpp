// Jobs on a real distributed file system, MooseFS, where each host has its own client and its own cache.
// An output is always checked from a host that did not write it.

#include <csignal>

#include "cluster.hpp"

namespace aes_cluster::test {
namespace {

class SharedStorage : public ClusterTranscript {
 protected:
  void SetUp() override {
    require_cluster("moosefs");
    make_key();
    make_file("data", 12 * mib + 11);
  }

  // Runs the script in the shared folder of four hosts, which starts with a copy of the working folder. The
  // script finds the working folder in $WORK, and `hosts node1,node2 COMMAND` runs one task on each host.
  void on_storage(const std::string& script) {
    const std::string prologue = R"sh(
      set -x -o pipefail
      export WORK=$PWD
      hosts() { srun --nodelist="$1" --ntasks-per-node=1 "${@:2}"; }
      await() { { set +x; } 2>/dev/null; until eval "$1"; do sleep 0.05; done; set -x; }
      cp -a . /run/shared
      cd /run/shared
    )sh";
    ok(on_cluster(prologue + script, "--storage moosefs"), 180);
  }

  // The preloaded library holds a rank's writes back once it has written 1 MiB, until $WORK/held is removed.
  [[nodiscard]] std::string holding_rank(int rank) const {
    return with_fault("call=write file=partial after=" + to_string(mib) + " rank=" + to_string(rank) +
                      " hold=" + path("held").native());
  }

  // The whole of stderr and the exit code, which the script has saved as NAME.errors and NAME.code.
  [[nodiscard]] Outcome saved_outcome(const std::string& name) const {
    return {name, std::stoi(read(name + ".code")), "", read(name + ".errors")};
  }

  [[nodiscard]] double resumed_bytes() { return ok("cat resumed.json").number("resumed_bytes"); }
};

// A copy from a cache would be faster than the links allow.
TEST_F(SharedStorage, TheCeilingIsMeasuredOverTheHostsLinks) {
  on_storage(R"sh(
    test-cluster shape 200mbit
    srun --nodes=2 aes_cluster bench --only storage --size 32M --threads 2 --repeats 1 --json >"$WORK/bench.json"
    test -z "$(find . -name '.aes_cluster*')"
    findmnt --noheadings --output FSTYPE /run/shared | tr -d '\n' >"$WORK/type"
    srun --nodes=2 aes_cluster bench --only storage --directory /run/local --size 1M 2>"$WORK/local.errors" ||
      echo $? >"$WORK/local.code"
    test -z "$(ls -A /run/local)")sh");
  const Outcome bench = ok("cat bench.json");
  EXPECT_EQ(bench.number("hosts"), 2);
  EXPECT_EQ(bench.text("file_system"), read("type") + " on /run/shared");
  EXPECT_LT(bench.number("results/0/max_gb_per_s"), 2 * 0.025);
  check_failure(saved_outcome("local"), 1, {"do not all see this folder", "--directory"});
}

// No task ends before all eight have read, and the mount point too lies on the shared storage.
TEST_F(SharedStorage, FourHostsMountOneArchiveAtOnceAndEachOnlyOnce) {
  ok("mkdir tree && cp data tree/large && echo words >tree/small");
  write("task", R"sh(
    diff -r "$WORK/tree" view
    echo "$SLURMD_NODENAME $(grep -c '/view fuse.aes_cluster' /proc/self/mounts)" >"$WORK/seen.$SLURM_PROCID"
    until [[ $(cat "$WORK"/seen.* | wc -l) == 8 ]]; do sleep 0.1; done
    cmp "$WORK/data" view/large
    exit $((SLURM_PROCID == 5 ? 7 : 0)))sh");
  on_storage(R"sh(
    aes_cluster --input tree --pack --compress --split 1M
    find tree.tar.enc.parts -printf '%p %T@\n' | sort >"$WORK/before"
    srun --mpi=none --nodes=4 --ntasks-per-node=2 aes_cluster mount --input tree.tar.enc.parts --at view -- bash -e task ||
      echo $? >"$WORK/code"
    find tree.tar.enc.parts -printf '%p %T@\n' | sort | diff - "$WORK/before"
    srun --nodes=4 bash -c '! grep aes_cluster /proc/self/mounts | grep /run/shared/view')sh");
  EXPECT_EQ(read("code"), "7\n");
  EXPECT_EQ(ok("sort -u seen.*").out, "node0 1\nnode1 1\nnode2 1\nnode3 1\n");
}

TEST_F(SharedStorage, FilesPartsAndTreesComeBackOnOtherHosts) {
  ok("mkdir -p tree/inner tree/empty && cp data tree/large && ln -s large tree/link");
  for (std::uint64_t i = 0; i < 20; ++i) make_file("tree/inner/" + to_string(i), i * 5000);
  on_storage(R"sh(
    for io in posix mpiio scatter; do
      hosts node1,node2,node3 aes_cluster --input data --output $io.enc --io $io --json >"$WORK/$io.json"
    done
    hosts node1,node2,node3 aes_cluster --input data --output split.enc --split 5M
    hosts node1,node2,node3 aes_cluster --input tree --json >"$WORK/tree.json"
    cp -a posix.enc mpiio.enc scatter.enc split.enc.parts "$WORK"

    hosts node3,node2 aes_cluster decrypt --input posix.enc --output from-file --io mpiio
    hosts node3,node2 aes_cluster decrypt --input split.enc.parts --output from-parts
    hosts node3,node2 aes_cluster decrypt --input tree.enc --output from-tree
    cp -a from-* "$WORK"
    ls -A | grep -v '^aes_cluster-.*h5$' >"$WORK/listing")sh");
  for (const std::string io : {"posix", "mpiio", "scatter"}) {
    EXPECT_EQ(ok("cat " + io + ".json").text("io"), io);
    check_decrypts(io + ".enc", "data");
  }
  EXPECT_EQ(ok("cat tree.json").text("io"), "posix") << "the hosts did not see that they share the files";
  EXPECT_EQ(files("split.enc.parts").size(), 4);  // three parts, and the copy of the header
  check_decrypts("split.enc.parts", "data");
  ok("cmp from-file data && cmp from-parts data && diff -r --no-dereference from-tree tree");
  EXPECT_EQ(read("listing").find("aes_cluster-"), std::string::npos) << read("listing");
}

TEST_F(SharedStorage, AFolderThatWasJustMadeAgainIsShared) {
  on_storage(R"sh(
    head -c 1M data >small
    for round in 1 2 3; do
      rm -rf out && mkdir out
      hosts node0,node1,node2 aes_cluster --input small --output out/small.enc --io posix --no-timings
    done
    cp small out/small.enc "$WORK")sh");
  check_decrypts("small.enc", "small");
}

TEST_F(SharedStorage, AStoppedJobResumesOnOtherHosts) {
  const std::string stopping = with_fault("call=write file=partial rank=1 delay=50 after=" + to_string(mib) +
                                          " signal=" + to_string(SIGUSR1));
  on_storage("hosts node1,node2 " + stopping + R"sh(aes_cluster --input data --fragment-size 16K \
      2>"$WORK/stopped.errors" || echo $? >"$WORK/stopped.code"
    test ! -e data.enc
    hosts node0,node3 aes_cluster --input data --resume --io mpiio --json >"$WORK/resumed.json"
    test-cluster on node1 cp data.enc "$WORK"
    test-cluster on node1 ls -d data* >"$WORK/listing")sh");
  check_failure(saved_outcome("stopped"), 75, {"--resume"});
  EXPECT_GT(resumed_bytes(), 0);
  check_decrypts("data.enc", "data");
  EXPECT_EQ(read("listing"), "data\ndata.enc\n");
}

TEST_F(SharedStorage, ASecondJobOnOtherHostsIsRefused) {
  on_storage("hosts node0,node1 " + holding_rank(1) + R"sh(aes_cluster --input data --fragment-size 256K &
    await 'test -e "$WORK/held"'
    hosts node2,node3 aes_cluster --input data --force \
      2>"$WORK/second.errors" || echo $? >"$WORK/second.code"
    rm "$WORK/held"
    wait $!
    test-cluster on node2 cp data.enc "$WORK")sh");
  check_failure(saved_outcome("second"), 1, {"data.enc", "another job"});
  check_decrypts("data.enc", "data");
}

TEST_F(SharedStorage, OneOfTwoJobsThatStartTogetherWins) {
  on_storage(R"sh(
    race() { hosts $1 aes_cluster --input data 2>"$WORK/$2.errors"; echo $? >"$WORK/$2.code"; }
    (set +ex; race node0,node1 first & race node2,node3 second; wait)
    cp data.enc "$WORK")sh");
  const Outcome first = saved_outcome("first");
  const Outcome second = saved_outcome("second");
  EXPECT_TRUE(first.status == 0 || second.status == 0) << first.transcript() << second.transcript();
  const Outcome& loser = first.status == 0 ? second : first;
  check_failure(loser, 1, {loser.says("exists") ? "exists" : "another job"});
  check_decrypts("data.enc", "data");
}

// The parameter is the rank whose host is lost. Rank 0 holds the job's lock.
class LostHost : public SharedStorage, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(, LostHost, testing::Values(0, 1),
                         [](const auto& rank) { return "rank" + to_string(rank.param); });

TEST_P(LostHost, EndsTheJobAndOtherHostsResumeIt) {
  environment["LOST_RANK"] = to_string(GetParam());
  // The job crawls until it has saved a checkpoint, and then the rank is held. Its host syncs before it is
  // cut off, because MooseFS keeps a piece of a file locked for two minutes if a host is lost while writing
  // it. srun would wait for the lost host, so each rank's exit code is noted.
  const std::string fault = with_fault("call=write file=partial delay=100 rank=" + to_string(GetParam()) +
                                       " when=" + path("saved").native() + " hold=" + path("held").native());
  on_storage("hosts node1,node2 " + fault + R"sh(sh -c 'aes_cluster --input data --fragment-size 16K \
        --threads 1 --checkpoint-interval 1 --link-timeout 5 2>"$WORK/$SLURM_PROCID.errors"
      echo $? >"$WORK/$SLURM_PROCID.code"' &
    await 'test -s data.enc.aes_cluster-journal'
    touch "$WORK/saved"
    await 'test -e "$WORK/held"'
    lost=node$((LOST_RANK + 1))
    test-cluster on $lost sync data.enc.aes_cluster-*
    test-cluster cut $lost
    await 'test -s "$WORK/$((1 - LOST_RANK)).code"'
    test ! -e data.enc
    if ((LOST_RANK == 0)); then
      hosts node0,node3 aes_cluster --input data --resume \
        2>"$WORK/early.errors" || echo $? >"$WORK/early.code"
      rm data.enc.aes_cluster-lock
    fi
    hosts node0,node3 aes_cluster --input data --resume --json >"$WORK/resumed.json"
    cp data.enc "$WORK")sh");
  // MooseFS keeps a lost host's flock, so that lock is never taken over, and the hint names the way out.
  if (GetParam() == 0)
    check_failure(saved_outcome("early"), 1, {"on node1", "delete data.enc.aes_cluster-lock"});
  EXPECT_EQ(saved_outcome(to_string(1 - GetParam())).status, 1);
  EXPECT_GT(resumed_bytes(), 0);
  check_decrypts("data.enc", "data");
}

}  // namespace
}  // namespace aes_cluster::test
