// Which MPI type the scripts in jobs/ ask for. Slurm's commands are stand-ins here; tests/cluster has the
// real ones.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class JobScripts : public Transcript {
 protected:
  JobScripts() {
    write("../bin/scontrol",
          "#!/bin/sh\necho \"MpiDefault              = $SITE_TYPE\"\necho 'MpiParams = ports=1-9'\n");
    write("../bin/srun", "#!/bin/sh\necho \"$@\"\n");
    ok("chmod +x ../bin/scontrol ../bin/srun");
    environment["SLURM_CPUS_PER_TASK"] = environment["SLURM_JOB_NUM_NODES"] = "2";
  }

  void check_each_asks_for(const std::string& type, const std::string& variables) {
    for (const char* script : {"many-nodes", "per-node", "requeue"}) {
      const Outcome outcome = ok(variables + " \"$SOURCE/jobs/" + script + ".sbatch\"");
      EXPECT_NE(outcome.out.find("--mpi=" + type + " "), std::string::npos) << outcome.transcript();
      EXPECT_NE(outcome.out.find("--input=0 "), std::string::npos) << outcome.transcript();
    }
  }
};

TEST_F(JobScripts, KeepTheSitesMpiType) {
  for (const std::string type : {"pmi2", "pmix_v4", "cray_shasta"})
    check_each_asks_for(type, "SITE_TYPE=" + type);
}

TEST_F(JobScripts, PreferTheUsersMpiType) {
  check_each_asks_for("pmi2", "SITE_TYPE=pmix SLURM_MPI_TYPE=pmi2");
}

TEST_F(JobScripts, AskForPmixWhereTheSiteHasNoType) {
  for (const std::string unset : {"none", "'(null)'"}) check_each_asks_for("pmix", "SITE_TYPE=" + unset);
}

TEST_F(JobScripts, GoOnIfTheControllerDoesNotAnswer) {
  write("../bin/scontrol", "#!/bin/sh\nexit 1\n");
  check_each_asks_for("pmix", "");
}

}  // namespace
}  // namespace aes_cluster::test
