// Which files a job takes, where that needs processes: git, logs, ranks and signals.

#include <random>

#include "harness/tree_resume.hpp"

namespace aes_cluster::test {
namespace {

class LeavingOut : public TreeResume {
 protected:
  Words paths_in(const std::string& archive) {
    return ok("aes_cluster list --input " + archive + " | awk '{print $5}' | sort >&2").lines("");
  }

  const Words all_of_data{"a", "b", "large", "sub", "sub/c", "zlast"};
};

TEST_F(LeavingOut, PatternsMeanWhatTheyDoToGit) {
  ok("mkdir -p t/{a,b,ab}/{a,b}/a && touch t/{.,a,b,ab,a/a,a/b,b/a/a}/{x.c,ba,.h,'x y','[a]'} && "
     "git init -q --bare ../git && aes_cluster --input t");
  const Words steps{"a",    "b",     "ab",    "*",   "**",  "?",   "a*",          "*.c",
                    "[ab]", "[!a]*", "\\[a]", "x y", "***", "**a", "[[:alpha:]]?"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same patterns each time
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  for (int round = 0; round < 40; ++round) {
    std::string patterns;
    for (int line = 0; line < 1 + round % 4; ++line) {
      patterns += std::string(line != 0 && one_in(2) ? "!" : "") + (one_in(4) ? "/" : "") +
                  steps[random() % steps.size()];
      while (one_in(2)) patterns += "/" + steps[random() % steps.size()];
      patterns += one_in(4) ? "/\n" : "\n";
    }
    SCOPED_TRACE(patterns);
    write("../git/info/exclude", patterns);
    const Outcome ours =
        ok("aes_cluster list --input t.enc --exclude-from ../git/info/exclude | cut -c43- | sort");
    // git exits 1 if it ignores nothing.
    const Outcome gits = ok(
        "set +o pipefail; cd t; find . -mindepth 1 -printf '%P\\n' | git --git-dir=../../git --work-tree=. "
        "check-ignore --stdin -vn | sed -nE 's/^(::|[^:]*:[0-9]+:!.*)\\t//p' | sort");
    EXPECT_EQ(ours.out, gits.out);
  }
}

TEST_F(LeavingOut, TheLogOfAJobOrItsLauncher) {
  // Slurm runs its copy of a batch script under this name.
  write("../job00012/slurm_script", "\"$@\" >/dev/null 2>&1; code=$?; echo done; exit $code\n");
  const std::vector<std::pair<std::string, std::string>> ways{
      {"", " >data/log"},
      {"", " 2>>data/log"},
      {"(until [ -e data/log ]; do sleep 0.01; done; ", ") 2>&1 | tee data/log"},
      {mpirun(2), " --no-timings 2>data/log"},
      {"SLURM_JOB_ID=12 bash ../job00012/slurm_script ", " >data/log"}};
  for (const auto& [before, after] : ways) {
    for (const char* job : {" --input data --pack --force", " verify --input data.tar.enc --against data"})
      ok("set -o pipefail; rm -f data/log; " + before + "aes_cluster" + job + after);
    EXPECT_EQ(paths_in("data.tar.enc"), all_of_data) << before << after;
  }
  ok("touch data/slurm-7.out && SLURM_JOB_ID=7 SLURM_SUBMIT_DIR=data " + encrypt + " --exclude log");
  EXPECT_EQ(paths_in("data.enc"), all_of_data);
}

TEST_F(LeavingOut, AnotherProgramsOutputIsNotTakenForTheLog) {
  lists(4, "exec 7>>data/a; " + encrypt + " --pack | cat; exit ${PIPESTATUS[0]}", {"data/a"});
}

TEST_F(LeavingOut, ALaterCheckKnowsTheLogByItsWarning) {
  ok("cd data && aes_cluster --input . --pack --output ../data.tar.enc >job.log 2>&1 && echo done >>job.log");
  const std::string verify = "aes_cluster verify --input data.tar.enc --against data";
  EXPECT_TRUE(ok(verify).says("warning: data/job.log: is the log of an earlier job"));
  lists(4, "cp data/job.log data/notes && " + verify, {"data/notes: is not in", "1 failure"});
}

TEST_F(LeavingOut, AnOlderLogKeepsItsCopy) {
  ok("echo old >data/log && " + encrypt);
  ok(encrypt + " --update --delete >data/log 2>&1 && grep 'warning: data/log' data/log");
  ok("aes_cluster verify --input data.enc --against data 2>>data/log");
  EXPECT_EQ(ok("aes_cluster decrypt --input data.enc/log.enc --output -").out, "old\n");
}

TEST_F(LeavingOut, WhatIsExcludedMayComeAndGoDuringAJob) {
  const auto while_making = [&](const std::string& name, const std::string& command) {
    Process job = start(with_fault("call=read file=zlast hold=../held") + command + " --exclude '*.tmp'");
    job.wait_until([&] { return exists("../held"); });
    ok("touch data/" + name + " && rm ../held");
    const int status = job.wait().status;
    ok("rm data/" + name);
    return status;
  };
  for (const std::string& job :
       {encrypt + " --pack --force", std::string("aes_cluster verify --input data.tar.enc --against data")}) {
    EXPECT_EQ(while_making("sub/x.tmp", job), 0) << job;
    EXPECT_EQ(while_making("sub/x", job), 4) << job;
  }
}

TEST_F(LeavingOut, AResumeMustNotTakeWhatTheStoppedJobExcluded) {
  stop(encrypt + " --exclude sub/");
  fails(2, encrypt + " --resume", {"--exclude"});
  EXPECT_GE(ok(encrypt + " --resume --exclude sub/ --exclude a --json").number("resumed_bytes"), large_bytes);
  EXPECT_EQ(paths_in("data.enc"), (Words{"b", "large", "zlast"}));
}

TEST_F(LeavingOut, OnSeveralRanksAndOnEachNode) {
  ok("mv data/large data/sub . && ln -s ../large ../sub data && echo /a >patterns.$(hostname)");
  write("run.yaml", "exclude: b\nfollow-links: true\n");
  const std::string job = mpirun(3) + "aes_cluster --no-timings --config run.yaml ";
  ok("echo /a | " + job + "--input data --exclude-from -");
  // The second run finds the pack, and verifies it.
  for (int run = 0; run < 2; ++run)
    ok(job + "--input data --pack --per-node --resume --exclude-from patterns.{node}");
  ok(job + "verify --input data.enc --against data --exclude a");
  for (const char* archive : {"data.enc", "data.tar.enc"})
    EXPECT_EQ(paths_in(archive), (Words{"large", "sub", "sub/c", "zlast"}));
  refused(2, "true | " + encrypt + " --output other --exclude-from -", {"empty pipe"});
}

}  // namespace
}  // namespace aes_cluster::test
