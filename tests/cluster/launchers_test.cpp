// The ways to start the program under a real Slurm. These tests hold for whichever MPI it was built with.

#include "cluster.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

class Launchers : public ClusterTranscript {
 protected:
  void SetUp() override {
    require_cluster("");
    make_key();
    make_file("data", mib);
  }

  // The arguments for a job whose output and timing log are called NAME.enc and NAME.h5.
  static std::string job(const std::string& name) {
    return " aes_cluster --input data --output " + name + ".enc --timings " + name + ".h5";
  }

  void check_done_by(int ranks, const std::string& name) {
    EXPECT_EQ(TimingLog(path(name + ".h5")).attributes["ranks"], ranks) << name;
    check_decrypts(name + ".enc", "data");
  }
};

TEST_F(Launchers, EachMpiTypeWorksOrGetsAHintThatDoes) {
  ok(on_cluster(R"sh(
    for type in none pmi2 pmix; do
      status=0
      srun --nodes=2 --mpi=$type)sh" +
                    job("$type") + R"sh( 2>../$type.errors || status=$?
      echo $status >../$type.status
    done
    hinted=$(grep -oE 'SLURM_MPI_TYPE=\w+' ../none.errors)
    env $hinted srun --nodes=2)sh" +
                    job("hinted"),
                "--nodes 2 --mpi none"));
  check_done_by(2, "hinted");
  for (const std::string type : {"none", "pmi2", "pmix"}) {
    const Outcome outcome{"srun --mpi=" + type, std::stoi(read("../" + type + ".status")), "",
                          read("../" + type + ".errors")};
    if (outcome.status == 0) {
      check_done_by(2, type);
    } else {
      check_failure(outcome, 2, {"2 tasks", "not as one MPI job", "--mpi=pmi"});
      EXPECT_EQ(files_starting(type), Names{});
    }
  }
}

// mpirun starts one daemon on each node through srun, so Slurm's variables count nodes and not ranks.
TEST_F(Launchers, MpirunWorksInAnAllocation) {
  ok(on_cluster("salloc --nodes=2 --ntasks=4 mpirun -n 4" + job("out"), "--nodes 2"));
  check_done_by(4, "out");
}

TEST_F(Launchers, ATerminalDoesNotChangeWhoDoesTheJob) {
  write("../typed", job("typed") + "\nexit\n");
  ok(
      on_cluster("script -qec 'srun --nodes=2 --pty bash --norc' /dev/null <../typed\n"
                 "script -qec 'srun --nodes=2 --pty" +
                     job("tasks") + "' /dev/null",
                 "--nodes 2"));
  check_done_by(1, "typed");
  check_done_by(2, "tasks");
}

}  // namespace
}  // namespace aes_cluster::test
