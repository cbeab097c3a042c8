// An NFS client remembers that a name was missing, though another host has created it since. tests/sites/nfs
// tries the same on real clients.

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

class CachedNames : public Destination {
 protected:
  // Runs a job on two ranks, of which the second believes that there/NAME is missing.
  void ok_while_missing(const std::string& name, const std::string& arguments) {
    stand_in("");
    write("rank", "test \"${PMIX_RANK:-$PMI_RANK}\" = 0 || STAND_IN=missing=" + name + "\nexec \"$@\"\n");
    ok(mpirun(2) + "sh rank aes_cluster " + arguments + " --io posix --no-timings");
  }
};

TEST_F(CachedNames, ARankFindsTheLockFileOfItsOwnJob) {
  ok_while_missing("out.aes_cluster-lock", "--input data --output there/out");
  check_decrypts("there/out", "data");
}

TEST_F(CachedNames, ARankFindsANewInput) {
  ok("cp data there/data && aes_cluster --input data --output there/sealed --split 100K");
  ok_while_missing("data", "--input there/data --output out");
  check_decrypts("out", "data");
  ok_while_missing("sealed.parts", "verify --input there/sealed.parts --against data");
}

TEST_F(CachedNames, TwoHostsMayCreateOnePartAtOnce) {
  stand_in("late-create=000001");
  ok("aes_cluster --input data --output there/out --split 100K");
  check_decrypts("there/out.parts", "data");
}

TEST_F(CachedNames, ANewTreeIsKnownAsOne) {
  ok("cp -a tree there/tree");
  stand_in("missing=tree");
  ok("aes_cluster --input there/tree --output out && aes_cluster verify --input out --against tree");
}

}  // namespace
}  // namespace aes_cluster::test
