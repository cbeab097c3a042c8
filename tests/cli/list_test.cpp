#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

// Listing a tree or a pack, and picking files out of it.
class TreeOrPack : public Envelopes, public testing::WithParamInterface<std::string> {
 protected:
  TreeOrPack() {
    ok(R"(ln -s sub/large tree/link && echo odd >tree/$'\xff\n\e' && chmod 640 tree/small && chmod 550 tree/sub &&
          find tree -exec touch -h -d @1000000000 {} +)");
    seal_inputs();
  }

  const std::string sealed = GetParam() == "pack" ? "tree.tar.enc" : "tree.enc";
  const std::string list = "aes_cluster list --input " + sealed;
  const std::string restore =
      "aes_cluster decrypt --unpack --files-from - --output there/out --input " + sealed;
};
INSTANTIATE_TEST_SUITE_P(, TreeOrPack, testing::Values("tree", "pack"),
                         [](const auto& each) { return each.param; });

TEST_P(TreeOrPack, IsListedForPeopleAndForScripts) {
  EXPECT_EQ(ok("printf 'small\\nlink\\n' | " + list + " --files-from -").out,
            "l 0777             0 2001-09-09T01:46:40Z link -> sub/large\n"
            "f 0640           100 2001-09-09T01:46:40Z small\n");
  EXPECT_EQ(ok(mpirun(2) + list + " | wc -l").out, "8\n");
  EXPECT_EQ(ok(list).out.find('\x1b'), std::string::npos);
  const Outcome json = ok(list + " --json");
  EXPECT_EQ(json.text("kind"), GetParam());
  EXPECT_EQ(json.text("entries/1/target"), "sub/large");
  EXPECT_EQ(json.number("entries/6/bytes"), 2 * mib + 5);
  EXPECT_EQ(json.number("entries/6/modified"), 1000000000);
  EXPECT_EQ(json.text("entries/7/path_hex"), "ff0a1b");
  EXPECT_EQ(lists(1, "echo other | " + list + " --json --files-from -", {"other"}).text("error/kind"),
            "not_found");
}

TEST_P(TreeOrPack, ShowsNoTwoNamesAlike) {
  ok(R"(mkdir odd && touch odd/$'a\n' 'odd/a\x0a' && ln -s 'c -> d' odd/b && ln -s d 'odd/b -> c')");
  ok("aes_cluster --input odd --output sealed" + std::string(GetParam() == "pack" ? " --pack" : ""));
  EXPECT_EQ(ok("aes_cluster list --input sealed | sed 's/.*Z //'").out, R"(a\x0a
a\\x0a
b -> c -\x3e d
b -\x3e c -> d
)");
}

TEST_P(TreeOrPack, IsListedWithoutItsDataButNotWithoutItsKey) {
  const std::string listed = ok(list).out;
  ok("chmod -R u+w tree.enc && rm -r tree.enc/sub && truncate -s 20K tree.tar.enc");
  EXPECT_EQ(ok(list).out, listed);
  refused(3, list + " --context other");
  ok("aes_cluster --input tree --output there/out" + std::string(GetParam() == "pack" ? " --pack" : "") +
     for_recipient("partner"));
  EXPECT_EQ(ok("aes_cluster list --input there/out" + as_recipient("partner")).out, listed);
}

TEST_P(TreeOrPack, GivesFurtherFilesToAnEarlierDestination) {
  ok("echo sub/chunk | " + unprivileged() + restore);
  ok("echo sub | " + unprivileged() + restore);
  ok("echo . | " + mpirun(2) + restore + " --resume");
  const std::string listing = " && find . -printf '%p %m %T@\\n' | sort)";
  ok("diff -r --no-dereference tree there/out && diff -a <(cd tree" + listing + " <(cd there/out" + listing);
  EXPECT_EQ(leftovers(), "");
}

TEST_P(TreeOrPack, ReplacesNothingThere) {
  ok("mkdir -m 711 there/out there/out/sub && echo mine >there/out/small && ln -s ../../data "
     "there/out/nothing");
  make_file("there/out/sub/chunk", chunk_size);
  const std::string mine = ok("cat data there/out/small there/out/sub/chunk").out;
  lists(1, "echo . | " + restore + " --force", {"out/small", "out/nothing", "out/sub/chunk", "3 failures"});
  EXPECT_TRUE(ok("cat data there/out/small there/out/sub/chunk").out == mine);
  ok("cmp tree/sub/large there/out/sub/large");
  EXPECT_EQ(ok("stat -c %a there/out there/out/sub").out, "711\n711\n");
  EXPECT_EQ(leftovers(), "");

  ok("rm -r there/out/sub && mkdir outside && ln -s ../../outside there/out/sub");
  refused(1, "echo sub/large | " + restore, {"there/out/sub", "already exists"});
}

}  // namespace
}  // namespace aes_cluster::test
