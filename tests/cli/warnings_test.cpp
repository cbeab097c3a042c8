// What a job that succeeds must still tell, and how names are shown.

#include <sched.h>
#include <sys/xattr.h>

#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Warnings : public Transcript {
 protected:
  Warnings() {
    make_key();
    write("tree/a", "one");
    write("tree/sub/b", "two");
  }

  Words warnings_of(const std::string& arguments, const std::string& before = "") {
    return ok("rm -rf out out.parts && " + before + "aes_cluster --quiet --output out " + arguments)
        .lines("aes_cluster: warning: ");
  }

  void check_warns_once(const std::string& arguments, const std::string& start,
                        const std::string& before = "") {
    const Words warnings = warnings_of(arguments, before);
    ASSERT_EQ(warnings.size(), 1U) << arguments << testing::PrintToString(warnings);
    EXPECT_EQ(warnings[0].substr(0, start.size()), start);
  }
};

TEST_F(Warnings, AnOrdinaryTreeGetsNone) {
  ok("ln -s a tree/near && ln -s ../a tree/sub/up && ln -s .. tree/sub/root && ln -s $PWD/tree/a tree/full "
     "&& "
     "ln -s absent tree/dangling && ln -s loop tree/loop && echo text >tree/plain.enc");
  EXPECT_EQ(warnings_of("--input tree --context Z\xc3\xbcrich"), Words{});
}

// Whether a job keeps its core busy depends on the machine's load, so the test takes that from the job's log.
TEST_F(Warnings, ARankThatItsOneCoreHoldsBack) {
  if (run("(($(lscpu --parse=CORE | grep -v '#' | sort -u | wc -l) > 1))").status != 0)
    GTEST_SKIP() << "this host has only one core";
  ok("truncate -s 1G large");
  const std::string job =
      "taskset -c " + to_string(sched_getcpu()) +
      " aes_cluster --input large --output - --backend cpu --force --timings log.h5 >/dev/null";
  const Outcome outcome = ok(job);
  const TimingLog log(path("log.h5"));
  const double busy = log.rank_cpu_seconds.at(0) / log.attributes.at("wall_seconds");
  EXPECT_EQ(outcome.says("bound to one core"), busy >= 0.8) << busy;
  EXPECT_FALSE(
      ok(with_fault("call=read file=/large$ delay=20") + job + " --fragment-size 8M").says("one core"));
}

TEST_F(Warnings, LinksOutOfATree) {
  const std::string cause = ": a symbolic link that leads out of the tree";
  for (const std::string target : {"../key", "$PWD/key", "../tree2", ".."}) {
    SCOPED_TRACE(target);
    ok("ln -sfn " + target + " tree/link");
    check_warns_once("--input tree", "tree/link" + cause);
  }
  ok("ln -s / tree/sub/second");
  check_warns_once("--input tree", "tree/link and 1 more" + cause, mpirun(2));
}

TEST_F(Warnings, HardLinks) {
  ok("ln tree/a tree/sub/again");
  check_warns_once("--input tree", "tree/a and 1 more: hard links are not kept");
  check_warns_once("--input tree --dry-run", "tree/a and 1 more: hard links are not kept");
  EXPECT_EQ(warnings_of("--input tree --files-from <(echo sub/b)"), Words{});
}

TEST_F(Warnings, Acls) {
  SKIP_UNLESS(run("setfacl -m u:4243:r tree/a").status == 0, "needs setfacl, and a file system with ACLs");
  check_warns_once("--input tree", "tree/a: ACLs are not kept");
  ok("setfacl -b tree/a && setfacl -d -m u:4243:r tree");
  check_warns_once("--input tree", "tree: ACLs are not kept");
}

TEST_F(Warnings, Attributes) {
  SKIP_UNLESS(setxattr(path("tree/sub").c_str(), "user.origin", "lab", 3, 0) == 0,
              "needs a file system with extended attributes");
  check_warns_once("--input tree", "tree/sub: extended attributes are not kept");
}

TEST_F(Warnings, EncryptingTwice) {
  const std::string cause = ": is already encrypted with this key";
  ok("aes_cluster --input tree && aes_cluster --input tree/a --output a --split 1M && cp tree.enc/a.enc "
     "file");
  check_warns_once("--input file", "file" + cause);
  check_warns_once("--input file --split 1M", "file" + cause, mpirun(2));
  check_warns_once("--input -", "standard input" + cause, "cat file | ");
  check_warns_once("--input tree.enc", "tree.enc/a.enc" + cause);
  check_warns_once("--input a.parts", "a.parts/000000" + cause);
}

TEST_F(Warnings, AKeyThatOthersCanRead) {
  for (const std::string mode : {"640", "604"}) {
    ok("chmod " + mode + " key");
    check_warns_once("--input tree --key-file key", "key: other users can read this key; chmod 600");
  }
  check_warns_once("--input tree/a", path("key").string() + ": other users", mpirun(2));
  EXPECT_TRUE(ok("aes_cluster verify --input out").says("other users can read"));
  EXPECT_EQ(warnings_of("--input tree --key-file <(cat key)"), Words{});
  EXPECT_EQ(warnings_of("--input tree", "chmod 600 key && "), Words{});
}

TEST_F(Warnings, AContextThatIsNotUtf8) {
  for (const std::string context : {"Z\xfcrich", "cut\xc3", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    check_warns_once("--input tree/a --context " + context, "the context is not UTF-8");
    check_decrypts("out", "tree/a", "--context " + context);
  }
}

using ControlCharacters = Transcript;

TEST_F(ControlCharacters, InANameNeverReachTheTerminal) {
  make_key();
  // Escape, a new line, a return, CSI in UTF-8 and in Latin-1, and the mark that reverses a line.
  const std::string name = "a\x1b[31m\n\r\xc2\x9b\x9b" + std::string{'\xe2', '\x80', '\xae'} + "z";
  const std::string shown = R"(a\x1b[31m\x0a\x0d\xc2\x9b\x9b\xe2\x80\xaez)";
  environment["NAME"] = name;
  make_file("tree/" + name, 100);
  const auto check = [&](const std::string& command) {
    const Outcome outcome = run("IFS=; set -f; " + command);
    const std::string said = outcome.out + outcome.err;
    EXPECT_NE(said.find(shown), std::string::npos) << outcome.transcript();
    EXPECT_EQ(said.find_first_of("\x1b\r\x9b\xae"), std::string::npos) << outcome.transcript();
  };
  check("aes_cluster --input $NAME");
  check("aes_cluster --input tree --$NAME");
  check("aes_cluster --input tree --io $NAME");
  check("aes_cluster --input tree/$NAME --output out --dry-run");
  check("aes_cluster --input tree/$NAME --output $NAME --split 1M");
  check("aes_cluster verify --input $NAME");
  check("aes_cluster keygen --output $NAME.key");
  check("ln tree/$NAME link && aes_cluster --input tree");
  flip_bit("tree.enc/" + name + ".enc", header_size);
  check("aes_cluster verify --input tree.enc");
  check("aes_cluster decrypt --input tree.enc --output back; cat back.aes_cluster-incomplete");
}

}  // namespace
}  // namespace aes_cluster::test
