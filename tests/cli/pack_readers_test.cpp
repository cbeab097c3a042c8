// What other programs make of a pack's tar, and this one when it has only the tar's headers.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class PackReaders : public Transcript {
 protected:
  // tests/golden/README.md has a pack of this tree.
  void SetUp() override {
    make_key();
    ok(R"(umask 022 && mkdir -p data/shared && cd data && echo closed >closed && echo named >named &&
          ln named other-name && for end in 1 2; do
            name=$(printf 'é%.0s' {1..60})$end && truncate -s 1M $name && echo $end >>$name
          done)");
    SKIP_UNLESS(run("cd data && setfacl --set u::rw,g::rwx,g:55:rwx,m::-,o::- closed").status == 0,
                "needs ACLs");
    ok("cd data && setfacl --set u::rw,u:55:rw,g::-,o::- named && setfacl -d -m g:55:rx shared && "
       "chmod 3755 shared && touch -d @1000000000 . *");
  }

  void make_tar() { ok("aes_cluster --input data --pack && aes_cluster decrypt --input data.tar.enc"); }

  std::string rights_in(const std::string& folder) {
    return ok("cd " + folder + " && stat -c '%n %a %h' * && getfacl -n *").out;
  }
  void check_same_as_data(const std::string& copy) {
    ok("diff -r data " + copy);
    EXPECT_EQ(rights_in(copy), rights_in("data")) << copy;
  }
  void check_unpacks_with_and_without_index() {
    ok("aes_cluster decrypt --input data.tar.enc --unpack --output by-index");
    check_same_as_data("by-index");
    flip_bit("data.tar.enc", 1000);
    EXPECT_TRUE(
        ok("aes_cluster decrypt --input data.tar.enc --unpack --output by-headers").says("own headers"));
    check_same_as_data("by-headers");
  }
};

TEST_F(PackReaders, ThatRestoreAclsGetTheSameNamesAndRights) {
  SKIP_UNLESS(run("command -v bsdtar").status == 0, "needs bsdtar, which scripts/test installs");
  make_tar();
  ok("mkdir gnu bsd && tar --acls -xpf data.tar -C gnu && bsdtar -xpf data.tar -C bsd");
  check_same_as_data("gnu/data");
  check_same_as_data("bsd/data");
  check_unpacks_with_and_without_index();
}

TEST_F(PackReaders, ThatDropAclsGiveNobodyMoreAccess) {
  make_tar();
  ok(R"(mkdir gnu && tar -xpf data.tar -C gnu && "$PYTHON" -m tarfile -e data.tar python)");
  for (const std::string copy : {"gnu/data", "python/data"}) {
    ok("diff -r data " + copy);
    EXPECT_EQ(ok("cd " + copy + " && stat -c %a closed named").out, "600\n600\n") << copy;
  }
}

TEST_F(PackReaders, GetLargeIds) {
  SKIP_UNLESS(
      run("setfacl -m u:4000000000:r data/named && setfacl -d -m g:2147483648:r data/shared").status == 0,
      "needs every ID, which a container may lack");
  make_tar();
  ok("mkdir gnu && tar --acls -xpf data.tar -C gnu");
  check_same_as_data("gnu/data");
  check_unpacks_with_and_without_index();
}

TEST_F(PackReaders, FindAllOfAnEarlierPackWhoseHeadersAreWrong) {
  ok(R"(cp "$SOURCE"/tests/golden/028fdbf/data.tar.enc .)");
  check_unpacks_with_and_without_index();
}

}  // namespace
}  // namespace aes_cluster::test
