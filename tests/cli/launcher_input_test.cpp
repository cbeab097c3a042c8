// A launcher gives its ranks standard input, and none of the shell's other descriptors.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class LauncherInput : public Transcript {
 protected:
  LauncherInput() {
    make_key();
    make_file("tree/data", 100000);
  }

  const std::string launched = mpirun(2) + "aes_cluster --output out ";
};

TEST_F(LauncherInput, AProcessSubstitutionGetsAHintThatWorks) {
  struct Case {
    std::string option, writer;
    int code;
  };
  for (const Case& each :
       {Case{"--input tree/data --key-file ", "cat key", 2}, Case{"--input ", "cat tree/data", 1},
        Case{"--input tree/data --config ", "echo threads: 1", 2},
        Case{"--input tree --files-from ", "echo data", 1}}) {
    refused(each.code, launched + each.option + "<(" + each.writer + ")", {"/dev/fd/", "name /dev/stdin"});
    ok(each.writer + " | " + launched + each.option + "/dev/stdin");
    check_decrypts(exists("out/data.enc") ? "out/data.enc" : "out", "tree/data");
    ok("rm -r out");
  }
}

// zsh numbers its substitutions from 11, and MPI gives such numbers to pipes of its own.
TEST_F(LauncherInput, ADescriptorIsNeverMistakenForOneOfMpis) {
  refused(2, launched + "--input tree/data --key-file /proc/self/fd/11 11<key", {"name /dev/stdin"});
  refused(1, launched + "--input=/dev/fd/12 12<tree/data", {"name /dev/stdin"});
}

TEST_F(LauncherInput, ADescriptorThatARankOpensItselfServes) {
  ok(mpirun(2) + "bash -c 'aes_cluster --input tree/data --output out --key-file <(cat key)'");
  check_decrypts("out", "tree/data");
}

TEST_F(LauncherInput, OtherFaultsKeepTheirOwnHints) {
  refused(2, "echo words | " + launched + "--input tree/data --key-file /dev/fd/0", {"not a key", "keygen"});
  refused(1, mpirun(2) + "aes_cluster --input tree/data --output >(cat)", {"/dev/fd/", "name a file"});
}

}  // namespace
}  // namespace aes_cluster::test
