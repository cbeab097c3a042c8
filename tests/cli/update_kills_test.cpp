// Kills a job that changes a published tree before its first call that changes the disk, then before its
// second, and so on to its end.

#include <csignal>

#include "harness/envelopes.hpp"
#include "harness/in_memory.hpp"

namespace aes_cluster::test {
namespace {

class UpdateKills : InMemory, public Transcript {
 protected:
  UpdateKills() {
    environment["KILLER"] = KILLER_PATH;
    make_key();
    for (const char* name : {"same", "changed", "gone", "closed/gone", "was-folder/file", "was-file"})
      make_file(std::string("data/") + name, 100);
    make_file("data/large", mib + 1);
    ok("chmod 500 data/closed && aes_cluster --input data && mv data.enc start && cp -a data old && chmod "
       "700 data/closed");
    ok("cd data && rm -r gone closed was-* && echo now >was-folder && mkdir was-file new && echo in "
       ">was-file/in && "
       "echo new >new/file && echo more | tee -a changed >>large");
  }
  ~UpdateKills() override { run("chmod -R u+rwX ."); }

  // Every file is there in its old state or its new one, unless one of them lacks it.
  void check_old_or_new() {
    ok("aes_cluster verify --input data.enc && aes_cluster decrypt --input data.enc --output back --no-sync");
    ok(R"(for name in same changed large $(cd back && find . -type f); do
            cmp -s back/$name old/$name || cmp back/$name data/$name || exit; done)");
  }

  const std::string update = "aes_cluster --input data --update --delete --force --threads 1";
};

TEST_F(UpdateKills, LeaveEachFileOldOrNewAndTheNextRunFinishes) {
  int call = 1;
  for (bool killed = true; killed; ++call) {
    SCOPED_TRACE(call);
    ok("chmod -R u+rwX back data.enc 2>/dev/null; rm -rf back data.enc ../command-* && cp -a start data.enc");
    const Outcome job = run(unprivileged() + "$KILLER " + to_string(call) + " " + update);
    killed = job.status == 128 + SIGKILL;
    ASSERT_TRUE(killed || job.status == 0) << job.transcript();
    check_old_or_new();
    ok(unprivileged() + update + " && aes_cluster verify --input data.enc --against data");
    ASSERT_EQ(files_starting("data.enc"), Names{"data.enc"});
  }
  EXPECT_GT(call, 40);
}

TEST_F(UpdateKills, LetAListDeleteWhatTheyHaveAddedOrDeleted) {
  ok("printf 'new/file\\ngone\\n' >list");
  int kills_after_adding = 0;
  for (int call = 1, status = 128 + SIGKILL; status == 128 + SIGKILL; ++call) {
    SCOPED_TRACE(call);
    ok("chmod -R u+rwX data.enc; rm -rf data.enc data.enc.* ../command-*");
    ok("cp -a start data.enc && echo new >data/new/file");
    status = run("$KILLER " + to_string(call) + " " + update).status;
    // Once the update has its manifest in place, "gone" is a name that matches nothing.
    if (run("test -e data.enc/new/file.enc && cmp {start,data.enc}/aes_cluster.manifest").status != 0)
      continue;
    ++kills_after_adding;
    ok("rm data/new/file && aes_cluster --input data --update --delete --files-from list");
    ok("aes_cluster verify --input data.enc && test ! -e data.enc/new/file.enc -a ! -e data.enc/gone.enc");
  }
  EXPECT_GT(kills_after_adding, 0);
}

TEST_F(UpdateKills, OfAJobThatFillsAnEmptyFolderAreCompletedByTheResume) {
  ok("rm data/large && aes_cluster --input data --output sealed");
  for (const auto& [job, check] : {std::pair<std::string, std::string>(
                                       "--input data", "aes_cluster verify --input own/out --against data"),
                                   {"decrypt --input sealed", "diff -r data own/out"}}) {
    const std::string command = "aes_cluster " + job + " --output own/out --threads 1";
    for (int call = 1, status = 128 + SIGKILL; status == 128 + SIGKILL; ++call) {
      SCOPED_TRACE(job + ", call " + to_string(call));
      ok("chmod -R u+rwX own 2>/dev/null; rm -rf own ../command-* && mkdir -p own/out && chmod 555 own");
      status = run(unprivileged() + "$KILLER " + to_string(call) + " " + command).status;
      // A job that was killed after it had removed its lock is done.
      if (status != 0) ok(unprivileged() + command + " --resume || test $? = 1");
      ok(check);
      ASSERT_EQ(ok("find own -name '*.aes_cluster-*'").out, "");
    }
  }
}

TEST_F(UpdateKills, OfTheFirstOneIntoAnEmptyFolderLeaveTheNextOneItsEnvelope) {
  SKIP_UNLESS(run("command -v age age-keygen").status == 0, "needs age, which scripts/test installs");
  ok(make_identities);
  ok("mkdir few && echo one >few/one");
  for (const std::string envelope : {"", " --envelope own/envelope"}) {
    const std::string to_open = as_recipient("partner") + envelope;
    const std::string command =
        "aes_cluster --input few --output own/out --update --threads 1" + for_recipient("partner") + to_open;
    for (int call = 1, status = 128 + SIGKILL; status == 128 + SIGKILL; ++call) {
      SCOPED_TRACE(envelope + ", call " + to_string(call));
      ok("rm -rf own ../command-* && mkdir -p own/out");
      status = run("$KILLER " + to_string(call) + " " + command).status;
      ok(command + " && aes_cluster verify --input own/out --against few" + to_open);
    }
  }
}

TEST_F(UpdateKills, OfAnAdditionFromAPackLeaveThePermissionsRight) {
  run("setfattr -n user.origin -v lab data/new/file");
  ok("rm data/large && chmod 444 data/new/file && echo late >data/was-file/late && chmod 555 data/was-file "
     "&& "
     "aes_cluster --input data --pack && echo was-file/in >first && echo . >rest");
  const std::string unpack =
      "aes_cluster decrypt --unpack --input data.tar.enc --output back --threads 1 --files-from ";
  ok(unpack + "first && mv back begun");
  const auto listing = [](const std::string& tree) {
    return " <(cd " + tree + " && find . -printf '%p %m\\n' | sort)";
  };
  for (int call = 1, status = 128 + SIGKILL; status == 128 + SIGKILL; ++call) {
    SCOPED_TRACE(call);
    ok("chmod -R u+rwX back 2>/dev/null; rm -rf back ../command-* && cp -a begun back");
    status = run(unprivileged() + "$KILLER " + to_string(call) + " " + unpack + "rest").status;
    ok(unprivileged() + unpack + "rest && diff -r data back && diff" + listing("data") + listing("back"));
    ASSERT_EQ(files_starting("back"), Names{"back"});
  }
}

}  // namespace
}  // namespace aes_cluster::test
