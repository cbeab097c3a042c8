#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

// Files that the first version wrote. tests/golden/README.md says how.
class Golden : public Transcript {
 protected:
  Golden() {
    make_key();
    ok(R"(cp -r "$SOURCE"/tests/golden/. . && seq 1 7000 >plain)");
  }
};

TEST_F(Golden, Cobblestone) {
  check_decrypts("256.enc", "plain");
  check_decrypts("empty.enc", "/dev/null");
  ok("head -c 16384 plain >one-chunk");
  check_decrypts("context.enc", "one-chunk", "--context 'golden context'");
  make_key(128);
  check_decrypts("128.enc", "plain");
}

TEST_F(Golden, Parts) { check_decrypts("split.enc.parts", "plain"); }

TEST_F(Golden, PartsWithACopyOfTheHeader) {
  flip_bit("header-copy.enc.parts/000000", 0);
  check_decrypts("header-copy.enc.parts", "plain");
}

TEST_F(Golden, Tree) {
  ok("aes_cluster decrypt --input tree.enc && cmp tree/sub/numbers plain");
  EXPECT_EQ(ok("cd tree && find . -mindepth 1 -printf '%P %y %m %Ts %l\\n' | sort").out,
            "link l 777 1000000000 sub/numbers\nsub d 750 1000000000 \nsub/numbers f 640 1000000000 \n");
}

TEST_F(Golden, Pack) {
  for (const std::string copy : {"by-index", "by-headers"}) {
    ok("aes_cluster decrypt --input pack.tar.enc --unpack --output " + copy + " && cmp " + copy +
       "/sub/numbers plain");
    EXPECT_EQ(
        ok("cd " + copy +
           " && find . -mindepth 1 ! -type d -printf '%P %y %m %n %s %Ts %l\\n' | sort && tail -c 4 sparse")
            .out,
        "link l 777 1 11 1000000000 sub/numbers\nsparse f 600 1 1048580 1000000000 \n"
        "sub/numbers f 640 2 33893 1000000000 \ntwin f 640 2 33893 1000000000 \nend\n");
    flip_bit("pack.tar.enc", 1000);
  }
}

TEST_F(Golden, CompressedFile) {
  ok("{ head -c 8M /dev/zero && head -n 300 plain; } >data");
  check_decrypts("compressed/file.enc", "data");
  ok("cat compressed/file.enc | aes_cluster decrypt --input - --output - | cmp - data");
}

TEST_F(Golden, CompressedTreeAndPack) {
  for (const std::string input : {"tree.enc", "tree.tar.enc --unpack"}) {
    ok("rm -rf back && aes_cluster decrypt --output back --input compressed/" + input);
    ok("head -n 300 plain | cmp - back/sub/numbers && echo short | cmp - back/short");
    EXPECT_EQ(ok("cd back && find . -mindepth 1 -printf '%P %y %m %Ts %l\\n' | sort").out,
              "link l 777 1000000000 sub/numbers\nshort f 644 1000000000 \nsub d 755 1000000000 \n"
              "sub/numbers f 644 1000000000 \n");
  }
}

TEST_F(Golden, Raw) {
  make_key(192);
  ok("head -c 1000 plain >start");
  check_decrypts("raw-192.enc", "start", "--format raw --key-file key --iv 0001020304050607fffffffffffffff0");
}

TEST_F(Golden, KeyRecord) {
  refused(4,
          "cd stopped-for-recipient && aes_cluster --input ../plain --output out --recipients-file recipient "
          "--resume --key-file ../key",
          {"plain", "cannot resume", "changed"});
}

}  // namespace
}  // namespace aes_cluster::test
