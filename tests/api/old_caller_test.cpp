// A C program that was compiled against the header of version 0.1.0 must run on today's library.

#include "buffers.hpp"

namespace aes_cluster::test {
namespace {

class OldCaller : public Transcript {
 protected:
  OldCaller() { make_key(); }

  const std::string program = BUILD_PATH "/bin/old_caller";
  const std::string plain = make_file("data", 3 * chunk_size + 10);
};

// This is the digest of include/aes_cluster.h at commit 31210bc.
TEST_F(OldCaller, HasTheHeaderOfItsTime) {
  EXPECT_EQ(ok("sha256sum <\"$SOURCE/tests/api/frozen/aes_cluster.h\"").out,
            "f48be8a160f463cf60a915475054cb2cd9eddf040fc8794da498fcadb02f6718  -\n");
}

// A binary that was linked with version 0.1.0 asks the loader for this file name and this symbol version. The
// program here is linked afresh, so it stands for such a binary only while it asks for the same.
TEST_F(OldCaller, AsksTheLoaderForWhatAnOldBinaryDoes) {
  ok("readelf -d " + program + " | grep -F '[libaes_cluster.so.0]'");
  const Outcome declared =
      ok("grep -oP 'aes_cluster_\\w+(?=\\()' \"$SOURCE/tests/api/frozen/aes_cluster.h\" | "
         "sed 's/$/@AES_CLUSTER_0/' | sort");
  EXPECT_EQ(ok("nm -D --undefined-only " + program + " | grep -oP 'aes_cluster_\\S+' | sort").out,
            declared.out);
}

TEST_F(OldCaller, SealsWhatTheProgramOpens) {
  ok(program + " seal data data.enc");
  ok("aes_cluster verify --input data.enc --against data --context 'old caller'");
}

TEST_F(OldCaller, OpensWhatTheProgramSeals) {
  ok("aes_cluster --input data --context 'old caller'");
  ok(program + " open data.enc opened");
  EXPECT_TRUE(read("opened") == plain);
}

TEST_F(OldCaller, RunsCtrAsOpensslDoes) {
  ok(program + " ctr data data.ctr");
  EXPECT_TRUE(read("data.ctr") == reference_ctr(256, std::string(16, '\0'), plain));
}

TEST_F(OldCaller, GetsTheStatusesThatItKnows) {
  ok("aes_cluster --input data --context 'old caller'");
  flip_bit("data.enc", chunk_offset(2));
  const Outcome damaged = run(program + " open data.enc opened");
  EXPECT_EQ(damaged.status, 4);
  EXPECT_EQ(damaged.out, "2\n");

  ok("aes_cluster --input data --output other.enc --context other");
  EXPECT_EQ(run(program + " open other.enc opened").status, 3);
  environment["AES_CLUSTER_KEY_FILE"] = "absent";
  EXPECT_EQ(run(program + " open other.enc opened").status, 2);
}

}  // namespace
}  // namespace aes_cluster::test
