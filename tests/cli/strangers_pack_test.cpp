// Anyone can encrypt to a public key, so these packs authenticate, and yet no aes_cluster wrote them.

#include "../manifest_bytes.hpp"
#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

const std::string plain_member = number(512) + number(0) + number(0);

class StrangersPack : public Envelopes {
 protected:
  void SetUp() override {
    Envelopes::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    SKIP_WITHOUT_PYTHON_PEER();
    ok("age -R ../partner.pub -o gift.key.age key && mkdir outside && echo secret >outside/x");
    environment.erase("AES_CLUSTER_KEY_FILE");
  }

  // As docs/formats.md lays it out. `count` includes the root, which comes before `entries`.
  void write_pack(std::uint64_t count, const std::string& entries, const std::string& members) {
    const std::string manifest =
        "aes_cluster manifest 1\n" + number(1) + number(count) + entry("", folder) + entries;
    const std::string body = text("root") + text(manifest) + plain_member + members;
    std::string tar(512, '\0');
    tar.replace(265, 11, "aes_cluster").append("aes_cluster pack index 1\n").append(text(body));
    tar.resize(chunk_size);
    tar.resize(chunk_size + 512 * count + 512 + 1024, 'w');
    write("../tar", tar);
    seal("cat ../tar");
  }
  void seal(const std::string& command) {
    ok(command + R"( | "$PYTHON" "$SOURCE/tests/cli/harness/cobblestone_peer.py" encrypt key >gift)");
  }

  const std::string unpack =
      "aes_cluster decrypt --unpack --output there/out --input gift" + as_recipient("partner");
};

// tests/unit/strangers_test.cpp has the other ways to try.
TEST_F(StrangersPack, CannotReachOutside) {
  write_pack(3, entry("a", folder) + entry("a/x", file, "", 5), plain_member + plain_member);
  ok(unpack + " && test $(cat there/out/a/x) = wwwww && rm -r there/out");
  write_pack(3, entry("a", symbolic_link, path("outside")) + entry("a/y", file), plain_member + plain_member);
  refused(4, unpack, {"gift", "restored safely"});
}

TEST_F(StrangersPack, CannotDoSoThroughItsTarHeadersEither) {
  ok("mkdir root && ln -s ../outside root/a && touch root/y");
  for (const std::string name : {"root/../y", "root/a/y", "/y"}) {
    seal("{ head -c 16K /dev/zero; tar cP --format=pax --no-recursion --transform 's,root/y," + name +
         ",' root root/a root/y; }");
    flip_bit("gift", 1000);
    for (const std::string option : {"", " --salvage"}) {
      EXPECT_EQ(run("rm -rf there/* && " + unpack + option).status, 4);
      EXPECT_EQ(ok("find outside there -name y").out, "");
    }
  }
}

TEST_F(StrangersPack, CannotFillTheDiskWithZeros) {
  write_pack(2, entry("x", file, "", std::uint64_t{1} << 50), plain_member);
  lists(4, "timeout 10 " + unpack + " --salvage", {"gift/x", "truncated"});
  EXPECT_EQ(files("there/out"), Names{});
}

TEST_F(StrangersPack, GivesNobodyAnyRights) {
  run("chown 1234 tree/small; setfattr -n user.origin -v lab tree/small");
  const bool has_acl = run("chmod 4700 tree/small && setfacl -m u:55:rwx tree/small").status == 0;
  ok("aes_cluster --input tree --pack --output gift --force" + for_recipient("partner"));
  const Outcome job = ok(unpack);
  EXPECT_TRUE(job.says("set-ID") && job.says("ACLs and capabilities") == has_acl) << job.transcript();
  EXPECT_EQ(ok("stat -c '%u %a' there/out/small").out, to_string(geteuid()) + " 700\n");
  EXPECT_EQ(ok("cd there/out && getfattr -d -m - small").out, ok("cd tree && getfattr -d small").out);
  const std::string rekey =
      "aes_cluster rekey --input gift --output mine --new-key-file key" + as_recipient("partner");
  refused(2, rekey, {"small has a set-ID bit", "--force"});
  EXPECT_TRUE(ok(rekey + " --force").says("is trusted with set-ID bits"));
}

}  // namespace
}  // namespace aes_cluster::test
