// Kills a command that writes an envelope before its first call that changes the disk, then before its
// second, and so on. Whatever has its name must then open, and the command must finish when it is given
// again.

#include <csignal>
#include <iostream>

#include "harness/envelopes.hpp"
#include "harness/in_memory.hpp"

namespace aes_cluster::test {
namespace {

// The data is in the folder "in". Before the command, "old" is for the partner or the key file; the command's
// result is for the escrow key.
struct Change {
  std::string name;
  std::string before;
  std::string command;
  std::string output;
  std::string original = "new";  // what the output holds at the end
  std::string envelope{};        // the option that names it, if it lies apart
};
void PrintTo(const Change& change, std::ostream* out) { *out << change.name; }

std::vector<Change> each_change() {
  const std::string partner = for_recipient("partner"), as_partner = as_recipient("partner");
  const std::string file = "--input old --output in/out", parts = file + " --split 17K";
  const std::string tree = "--input tree --output in/out", old_tree = "--input tree --output in/old";
  const std::string force = "--input new --output in/out --force";
  const std::string rekey = "rekey --input in/old --output in/out" + as_partner;
  return {
      {"force", file + partner, force, "in/out"},
      {"force_over_key_file", file, force, "in/out"},
      {"force_from_pipe", file + partner, "--input - --output in/out --force <new", "in/out"},
      {"force_apart", file + partner + " --envelope in/e", force, "in/out", "new", " --envelope in/e"},
      {"fresh_file", "", "--input new --output in/out", "in/out"},
      {"fresh_parts", "", "--input new --output in/out --split 17K", "in/out.parts"},
      {"fresh_tree", "", tree, "in/out", "tree"},
      {"fresh_tree_apart", "", tree, "in/out", "tree", " --envelope in/e"},
      {"rewrap_file", file + partner, "rewrap --input in/out" + as_partner, "in/out", "old"},
      {"rewrap_parts", parts + partner, "rewrap --input in/out.parts" + as_partner, "in/out.parts", "old"},
      {"rewrap_tree", tree + partner, "rewrap --input in/out" + as_partner, "in/out", "tree"},
      {"rekey_file", "--input old --output in/old" + partner, rekey, "in/out", "old"},
      {"rekey_parts", "--input old --output in/old --split 17K" + partner,
       "rekey --input in/old.parts --output in/out" + as_partner, "in/out.parts", "old"},
      {"rekey_force", "--input new --output in/old" + partner + " && aes_cluster " + file + partner,
       rekey + " --force", "in/out"},
      {"rekey_tree", old_tree + partner, rekey, "in/out", "tree"}};
}

class EnvelopeKills : InMemory, public Transcript, public testing::WithParamInterface<Change> {
 protected:
  EnvelopeKills() {
    environment["KILLER"] = KILLER_PATH;
    make_key();
    make_file("old", 20000);
    make_file("new", 30000);
    make_file("tree/sub/file", 100);
    ok("mkdir ../start");
  }

  // Returns false once the command has fewer calls than that.
  bool kill_and_recover(int call) {
    ok("rm -rf in ../command-* && cp -a ../start in");
    const Outcome job = run("$KILLER " + to_string(call) + " " + command());
    SCOPED_TRACE(job.transcript() + ok("find in").out);
    const bool killed = job.status == 128 + SIGKILL;
    EXPECT_TRUE(killed || job.status == 0);
    const bool replaces = change_.before.find("in/out") != std::string::npos;
    const bool is_new = opens(change_.original, "escrow");
    if (replaces || exists(change_.output)) {
      EXPECT_TRUE(is_new || opens(change_.original == "tree" ? "tree" : "old", "partner"));
    }
    if (!replaces) ok("diff -r ../start in --exclude 'out*' --exclude 'e*'");
    if (killed) repeat(is_new && !replaces);
    EXPECT_TRUE(opens(change_.original, "escrow"));
    EXPECT_EQ(ok("find in -name '*.aes_cluster-*' ! -name '*.aes_cluster-old-*[0-9a-f]'").out, "");
    return killed;
  }

  const Change& change_ = GetParam();

 private:
  [[nodiscard]] std::string command() const {
    const bool is_job = !change_.command.starts_with("rewrap");
    return "aes_cluster " + change_.command + for_recipient("escrow") + change_.envelope +
           (is_job ? " --backend cpu --threads 1 --no-timings --checkpoint-interval 0.000001" : "");
  }

  // A job that had published its output only clears up, and says that the output exists.
  void repeat(bool is_published) {
    const bool rewraps = change_.command.starts_with("rewrap");
    const Outcome outcome = run(command() + (rewraps ? as_recipient("escrow") : " --resume"));
    EXPECT_TRUE(outcome.status == 0 || (is_published && outcome.says("exists"))) << outcome.transcript();
  }

  bool opens(const std::string& original, const std::string& identity) {
    return run("aes_cluster verify --backend cpu --no-timings --input " + change_.output + " --against " +
               original + as_recipient(identity) + change_.envelope)
               .status == 0;
  }
};

INSTANTIATE_TEST_SUITE_P(, EnvelopeKills, testing::ValuesIn(each_change()),
                         testing::PrintToStringParamName());

TEST_P(EnvelopeKills, LeaveDataThatOpens) {
  SKIP_UNLESS(run("$KILLER 1 true").status == 0, "this needs ptrace and seccomp");
  SKIP_UNLESS(run(make_identities).status == 0, "needs age, which scripts/test installs");
  ok("mkdir in");
  if (!change_.before.empty()) ok("aes_cluster " + change_.before);
  ok("cp -a in/. ../start");
  int call = 1;
  while (kill_and_recover(call) && !HasFailure()) ++call;
  ASSERT_FALSE(HasFailure()) << "at call " << call;
  std::cout << call - 1 << " kills\n";
  EXPECT_GT(call, 8);
}

}  // namespace
}  // namespace aes_cluster::test
