// An output is never open to more people than its input was.

#include <unistd.h>

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

// The file "secret" goes through one kind of encrypted output, and comes back.
struct Route {
  std::string name;
  std::string secret, sealed, back;
  std::string encrypt, decrypt;
};

void PrintTo(const Route& route, std::ostream* out) { *out << route.name; }

std::vector<Route> each_route() {
  const std::string decrypt = "aes_cluster decrypt --output there/back --input ";
  const std::string tree = "aes_cluster --input tree";
  return {
      {"file", "data", "data.enc", "there/back", "aes_cluster --input data", decrypt + "data.enc"},
      {"parts", "data", "data.enc.parts/000001", "there/back", "aes_cluster --input data --split 1M",
       decrypt + "data.enc.parts"},
      {"small_in_tree", "tree/small", "tree.enc/small.enc", "there/back/small", tree, decrypt + "tree.enc"},
      {"large_in_tree", "tree/sub/large", "tree.enc/sub/large.enc", "there/back/sub/large", tree,
       decrypt + "tree.enc"},
      {"folder_in_tree", "tree/sub", "tree.enc/sub", "there/back/sub", tree, decrypt + "tree.enc"}};
}

class Access : public Destination {
 protected:
  void SetUp() override {
    SKIP_UNLESS(
        geteuid() == 0 && run("setfacl -m u:4243:r tree/nothing && setfacl -b tree/nothing").status == 0,
        "needs root, setfacl and a file system with ACLs");
  }

  // Which of some users may read it, by the kernel's own answer. Folders on the way are passed over.
  std::string readers_of(const std::string& name) {
    std::string readers;
    for (const auto& [reader, ids] : {std::pair{"team", "--reuid 4250 --regid 4242"},
                                      {"guest", "--reuid 4243 --regid 4243"},
                                      {"root's group", "--reuid 4251 --regid 0"},
                                      {"stranger", "--reuid 4252 --regid 4252"}}) {
      if (run(std::string("setpriv --clear-groups ") + ids + " test -r /dev/stdin <" + name).status == 0)
        readers += (readers.empty() ? "" : ", ") + std::string(reader);
    }
    return readers;
  }

  // Without these rights, root can give a file only to a group that it is in, as any user can.
  const std::string in_team = "setpriv --inh-caps=-all --bounding-set=-chown --groups 4242 ";
  const std::string outside_team = "setpriv --inh-caps=-all --bounding-set=-chown --clear-groups ";
};

class Permissions : public Access, public testing::WithParamInterface<Route> {
 protected:
  void set_secret(const std::string& mode, const std::string& acl = "") {
    ok("chgrp 4242 " + route.secret + " && chmod " + mode + " " + route.secret);
    if (!acl.empty()) ok("setfacl -m " + acl + " " + route.secret);
  }

  const Route& route = GetParam();
};
INSTANTIATE_TEST_SUITE_P(, Permissions, testing::ValuesIn(each_route()), testing::PrintToStringParamName());

TEST_P(Permissions, AGroupKeepsItsRights) {
  set_secret("750");
  ok(in_team + route.encrypt + " && " + in_team + route.decrypt);
  EXPECT_EQ(readers_of(route.sealed), "team");
  EXPECT_EQ(readers_of(route.back), "team");
}

TEST_P(Permissions, AGroupsRightsPassToNoOther) {
  set_secret("750");
  ok(in_team + route.encrypt + " && " + outside_team + route.decrypt);
  EXPECT_EQ(readers_of(route.back), "");
  ok("rm -r there/back *.enc* && " + outside_team + route.encrypt + " && " + outside_team + route.decrypt);
  EXPECT_EQ(readers_of(route.sealed), "");
  EXPECT_EQ(readers_of(route.back), "");
}

TEST_P(Permissions, AGroupThatWasShutOutStaysOut) {
  set_secret("705");
  ok(in_team + route.encrypt + " && " + outside_team + route.decrypt);
  EXPECT_EQ(readers_of(route.back), "");
}

TEST_P(Permissions, AMaskDoesNotBecomeTheGroupsRights) {
  set_secret("700", "u:4243:rwx");
  ASSERT_EQ(readers_of(route.secret), "guest");
  ok(route.encrypt + " && " + route.decrypt);
  EXPECT_EQ(readers_of(route.sealed), "");
  EXPECT_EQ(readers_of(route.back), "");
}

TEST_P(Permissions, AUserThatAnAclShutOutStaysOut) {
  set_secret("755", "u:4243:-");
  ok(route.encrypt + " && " + route.decrypt);
  EXPECT_EQ(readers_of(route.back), "");
}

TEST_P(Permissions, ADefaultAclOpensNoPlaintext) {
  set_secret("750");
  ok("setfacl -d -m u:4243:rwx there && " + route.encrypt + " && " + route.decrypt);
  EXPECT_EQ(readers_of(route.back), "team");
}

TEST_P(Permissions, AFolderThatHandsDownItsGroupOpensNoPlaintext) {
  set_secret("750");
  ok("chgrp 4243 there && chmod g+s there && " + route.encrypt + " && " + outside_team + route.decrypt);
  EXPECT_EQ(readers_of(route.back), "");
}

using PipePermissions = Destination;

TEST_F(PipePermissions, CiphertextFollowsTheUmask) {
  for (const auto& [mask, modes] :
       {std::pair{"022", "644 755 644 "}, {"027", "640 750 640 "}, {"077", "600 700 600 "}}) {
    ok(std::string("rm -rf there/* && umask ") + mask +
       " && cat data | aes_cluster --input - --output there/out"
       " && cat data | aes_cluster --input - --output there/out --split 1M");
    EXPECT_EQ(ok("stat --printf '%a ' there/out there/out.parts there/out.parts/000001").out, modes);
  }
}

TEST_F(PipePermissions, PlaintextIsPrivate) {
  ok("umask 0 && aes_cluster --input data --output - | aes_cluster decrypt --input - --output there/back");
  EXPECT_EQ(ok("stat -c %a there/back").out, "600\n");
}

using PartialPlaintext = Access;

TEST_F(PartialPlaintext, IsPrivateWhateverItsFolderHandsDown) {
  seal_inputs();
  ok("setfacl -d -m u:4243:rwx,g::rwx,o::rwx there");
  for (const std::string input : {"data.enc", "tree.enc", "- <data.enc"}) {
    Process job = start("umask 0 && " + held_midway() +
                        "aes_cluster decrypt --fragment-size 64K --output there/back --input " + input);
    wait_until_held(job);
    EXPECT_EQ(readers_of("there/back.aes_cluster-partial-*"), "") << input;
    EXPECT_EQ(release(job).status, 0);
    ok("rm -r there/back");
  }
}

}  // namespace
}  // namespace aes_cluster::test
