#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

// Mistakes in a command line that must not end in exit 0.
class Slips : public Transcript {
 protected:
  Slips() {
    make_key();
    make_file("data0", 100);
    make_file("data1", 100);
  }
};

TEST_F(Slips, AFileForEachRank) {
  refused(2, mpirun(2) + "sh -c 'exec aes_cluster --input data${PMIX_RANK:-$PMI_RANK}'",
          {"different options"});
}

TEST_F(Slips, AnUnsetVariableBeforeAnotherOption) {
  refused(2, "aes_cluster --input data0 --output $UNSET --force", {"--output", "no value"});
}

TEST_F(Slips, StandardOutputAsTheKeyFile) {
  EXPECT_EQ(refused(2, "aes_cluster keygen --output -", {"--output", "never printed"}).out, "");
  EXPECT_EQ(refused(2, "AES_CLUSTER_KEY_FILE=- aes_cluster keygen", {"--output", "never printed"}).out, "");
}

}  // namespace
}  // namespace aes_cluster::test
