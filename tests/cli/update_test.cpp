#include <csignal>

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class Update : public Envelopes {
 protected:
  Update() { ok("ln -s small tree/link && " + update); }

  // The inode, the times and the header of each file, so that any touch shows.
  std::string stamps(const std::string& paths = "tree.enc") {
    return ok("find " + paths + " -printf '%p %i %T@ %C@\\n' -type f -exec sha256sum {} \\; | sort").out;
  }
  void check_current() {
    ok("aes_cluster verify --input tree.enc --against tree");
    EXPECT_EQ(files_starting("tree.enc"), Names{"tree.enc"});
  }
  std::string plan(const std::string& options) {
    return ok(update + options + " --dry-run | sed '/^would/,$d'").out;
  }

  const std::string update = "aes_cluster --input tree --update";
};

class UpdateTeams : public Update, public testing::WithParamInterface<Team> {};
INSTANTIATE_TEST_SUITE_P(, UpdateTeams, testing::ValuesIn(each_transport()),
                         testing::PrintToStringParamName());

TEST_P(UpdateTeams, TouchOnlyWhatHasChanged) {
  const std::string salt = read("tree.enc/sub/large.enc").substr(0, 24);
  const std::string untouched = stamps("tree.enc/small.enc tree.enc/sub/chunk.enc");
  flip_bit("tree/sub/large", mib);
  ok("rm -r tree/nothing tree/empty && ln -sfn sub tree/link && mkdir tree/new && echo new >tree/new/file");
  const Outcome job = ok(GetParam().command("--input tree --update --delete --verify --json"));
  EXPECT_EQ(std::vector({job.number("added"), job.number("changed"), job.number("deleted")}),
            std::vector(3, 2.0));
  check_current();
  EXPECT_NE(read("tree.enc/sub/large.enc").substr(0, 24), salt);
  EXPECT_EQ(stamps("tree.enc/small.enc tree.enc/sub/chunk.enc"), untouched);
}

TEST_F(Update, WithNoChangeReadsNoFileAndWritesNone) {
  const std::string before = stamps();
  ok(with_fault("call=read file=/sub/ errno=5") + update + " --delete");
  EXPECT_EQ(stamps(), before);
  check_current();
}

TEST_F(Update, FollowsPermissionsAndMendsALostCopy) {
  ok("chmod 600 tree/small && chmod 500 tree/sub && rm tree.enc/nothing.enc && rmdir tree.enc/empty && " +
     unprivileged() + update);
  ok("chmod 700 tree/sub && rm tree/sub/chunk && chmod 500 tree/sub && " + unprivileged() + update +
     " --delete");
  check_current();
  EXPECT_EQ(ok("stat -c %a tree.enc/small.enc tree.enc/sub").out, "600\n500\n");
}

TEST_F(Update, KeepsWhatIsGoneUnlessAskedAndADryRunChangesNothing) {
  ok("mv tree/sub .. && echo more >>tree/small && echo new >tree/$'a\\nb'");
  const std::string before = stamps();
  EXPECT_EQ(plan(" --delete"),
            "add: a\\x0ab\nchange: small\ndelete: sub\ndelete: sub/chunk\ndelete: sub/large\n");
  EXPECT_EQ(ok(update + " --dry-run --json").text("changes/2/action"), "keep");
  EXPECT_EQ(stamps(), before);
  EXPECT_EQ(ok(update + " --json").number("kept"), 3);
  ok("aes_cluster decrypt --input tree.enc --output back && diff -r ../sub back/sub && cmp tree/small "
     "back/small");
  ok(update + " --delete");
  check_current();
}

TEST_F(Update, DeletesNothingIfAFolderCannotBeReadOrTheInputIsEmpty) {
  ok("cp -a tree ../before && rm tree/small && chmod 0 tree/sub");
  lists(1, unprivileged() + update + " --delete", {"tree/sub", "nothing was deleted"});
  lists(4, "aes_cluster decrypt --input tree.enc --output back", {"incomplete"});
  ok("diff -r --no-dereference ../before back && chmod 755 tree/sub && " + update + " --delete");
  check_current();
  ok("rm -r tree/* && mkdir tree/lost+found");
  refused(4, update + " --delete", {"3 of the 3 files", "mounted"});
  ok("echo sub >../list");
  refused(4, update + " --delete --files-from ../list", {"2 of the 3 files"});
}

TEST_F(Update, KeepsTheOldCopyOfAFileThatFails) {
  ok("cp tree/small ../old && echo more >>tree/small");
  lists(4, update + " 3>>tree/small", {"tree/small", "open for writing"});
  ok("aes_cluster decrypt --input tree.enc/small.enc --output - | cmp - ../old && " + update);
  check_current();
}

TEST_F(Update, WithAListDeletesOnlyWhatItNames) {
  ok("rm -r tree/sub tree/nothing && echo more >>tree/small && echo sub/chunk | " + update +
     " --delete --files-from -");
  EXPECT_EQ(ok("aes_cluster list --input tree.enc | cut -c 43-").out,
            "empty\nlink -> small\nnothing\nsmall\nsub\nsub/large\n");
  ok("aes_cluster verify --input tree.enc");
}

TEST_F(Update, FreesANameThatIsGoneOnlyWithDelete) {
  ok("rm tree/small && mkdir tree/small.enc");
  refused(1, update, {"tree/small.enc", "--delete"});
  ok(update + " --delete");
  check_current();
}

TEST_F(Update, ListsNoChecksumOfACopyThatHasRotted) {
  ok(update + " --checksums sums && sha256sum -c sums");
  flip_bit("tree.enc/sub/large.enc", mib);
  EXPECT_TRUE(ok(update + " --checksums sums && sha256sum -c sums").says("large.enc: is damaged"));
  check_current();
  flip_bit("tree.enc/sub/large.enc", mib);
  lists(4, "rm tree/sub/large && " + update + " --checksums sums",
        {"large.enc: is missing or damaged", "no checksums were written"});
  EXPECT_EQ(run("sha256sum -c sums").status, 1);
  refused(2, update + " --plaintext-checksums plain --files-from sums", {"--files-from"});
}

TEST_F(Update, DeletesNothingOfAFileSystemThatIsNoLongerMounted) {
  // A bind mount has its parent's device number.
  for (const std::string mount :
       {"mount -t tmpfs none tree/empty", "mkdir ../disk && mount --bind ../disk tree/empty"}) {
    SKIP_UNLESS(run("unshare -rm true").status == 0, "this needs a mount namespace");
    ok("unshare -rm bash -c '" + mount + " && echo result >tree/empty/result && " + update + " --delete'");
    refused(4, update + " --delete", {"tree/empty: the file system that was mounted here is gone"});
    ok(update + " --delete --force");
    check_current();
  }
}

TEST_F(Update, IsRefusedForOtherRecipientsUntilTheTreeHasThem) {
  const std::string as_partner = update + as_recipient("partner");
  const std::string both = for_recipient("partner") + for_recipient("escrow");
  ok("rm -r tree.enc && " + as_partner + both + " && echo secret >tree/new");
  for (const std::string& others :
       {for_recipient("partner"), for_recipient("partner") + for_recipient("outsider"),
        both + for_recipient("outsider")})
    refused(2, as_partner + others, {"other recipients", "rewrap", "rekey"});
  EXPECT_FALSE(ok(as_partner + for_recipient("escrow") + for_recipient("partner")).says("recipients"));
  ok("aes_cluster rewrap --input tree.enc" + as_recipient("partner") + for_recipient("partner") +
     for_recipient("outsider"));
  refused(2, as_partner + both, {"other recipients"});
  ok(as_partner + for_recipient("partner") + for_recipient("outsider"));
}

TEST_F(Update, CountsTheRecipientsOfAnEnvelopeThatDoesNotRecordThem) {
  const std::string nightly = update + as_recipient("partner") + for_recipient("partner");
  ok("age -R ../partner.pub -o tree.enc/aes_cluster.key.age key");
  refused(2, nightly + for_recipient("escrow"), {"other recipients"});
  EXPECT_TRUE(ok(nightly).says("only their number was checked"));
}

TEST_F(Update, LeavesALogThatVerifyPassesOverThoughAnotherJobStoredIt) {
  const std::string logged = update + " >tree/job.log 2>&1";
  ok(logged + " && " + update + " && " + logged + " && echo more >>tree/job.log");
  EXPECT_TRUE(ok("aes_cluster verify --input tree.enc --against tree").says("is the log of an earlier job"));
}

TEST_F(Update, MakesNoTreeThatItsRecipientWouldRefuse) {
  ok("mkdir farm && target=$(printf %04000d 0) && cd farm && \"$PYTHON\" -c \"import os; "
     "[os.symlink('$target', str(i)) for i in range(8500)]\" && touch file");
  fails(1, "aes_cluster --input farm" + for_recipient("partner"),
        {"more symbolic links than files", "--pack"});
  ok("rm farm/8??? && aes_cluster --input farm" + for_recipient("partner") +
     " && aes_cluster verify --input farm.enc" + as_recipient("partner"));
}

TEST_F(Update, GivesNoEnvelopeToATreeThatHasNone) {
  refused(3, update + for_recipient("partner"), {"envelope", "rekey"});
}

TEST_F(Update, GoesOnAfterAStopAndNeverReusesItsSalt) {
  const auto stop = [&] {
    flip_bit("tree/sub/large", 9);
    fails(75, signalled_midway(SIGUSR1) + update + " --fragment-size 64K --threads 1");
    return ok("head -c 24 tree.enc.aes_cluster-partial-*/sub/large.enc").out;
  };
  const std::string resumed = stop();
  ok("aes_cluster verify --input tree.enc");
  EXPECT_GT(ok(update + " --json").number("resumed_bytes"), 0);
  EXPECT_EQ(read("tree.enc/sub/large.enc").substr(0, 24), resumed);
  const std::string abandoned = stop();
  flip_bit("tree/sub/large", 2 * mib);
  ok(update);
  EXPECT_NE(read("tree.enc/sub/large.enc").substr(0, 24), abandoned);
  check_current();
}

TEST_F(Update, FollowsItsOwnOptionsAfterTheFirstOneWasStopped) {
  struct Case {
    std::string stopped;
    std::string next;
    std::string to_open;
    std::string between = "true";
  };
  const std::string partner = for_recipient("partner");
  const std::string list = " --files-from list";
  ok("echo small >list && aes_cluster keygen --output other.key");
  for (const Case& each : std::vector<Case>{
           {"", list, list},
           {partner, partner + list, as_recipient("partner") + list},
           {"", " --key-file other.key", " --key-file other.key"},
           {"", " --context other", " --context other"},
           {"", partner, as_recipient("partner")},
           {partner, "", ""},
           {partner, for_recipient("escrow"), as_recipient("escrow")},
           {partner, partner + " --key-file other.key", as_recipient("partner")},
           {"", "", "", "echo damaged >tree.enc.aes_cluster-journal"},
           {"", "", "", "echo damaged >tree.enc.aes_cluster-progress"},
           {partner, partner, as_recipient("partner"), "echo damaged >tree.enc.aes_cluster-key"}}) {
    SCOPED_TRACE(each.stopped + ", " + each.between + "," + each.next);
    ok("rm -rf tree.enc*");
    fails(75, signalled_midway(SIGUSR1) + update + each.stopped + " --fragment-size 64K --threads 1");
    ok(each.between);
    const Outcome next = ok(update + each.next + " --json");
    EXPECT_EQ(next.number("resumed_bytes"), 0);
    EXPECT_TRUE(next.says("starts afresh")) << next.transcript();
    ok("aes_cluster verify --input tree.enc --against tree" + each.to_open);
    EXPECT_EQ(files_starting("tree.enc"), Names{"tree.enc"});
  }
}

TEST_F(Update, GoesOnWithAFirstOneThatHadTheSameOptions) {
  const std::string job = update + for_recipient("partner");
  ok("rm -r tree.enc");
  fails(75, signalled_midway(SIGUSR1) + job + " --fragment-size 64K --threads 1");
  EXPECT_GT(ok(job + " --json").number("resumed_bytes"), 0);
  ok("aes_cluster verify --input tree.enc --against tree" + as_recipient("partner"));
}

TEST_F(Update, OpensAnEnvelopeOnlyWithAnIdentityThatIsNamed) {
  const std::string nightly = update + for_recipient("partner") + as_recipient("partner");
  ok("rm -r tree.enc && " + nightly +
     " && cp tree.enc/aes_cluster.key.age ../envelope && echo new >tree/new");
  refused(2, "AES_CLUSTER_IDENTITY=../partner " + update, {"envelope", "--identity"});
  refused(3, update + as_recipient("outsider"));
  ok(nightly + " && cmp tree.enc/aes_cluster.key.age ../envelope");
  ok("aes_cluster verify --input tree.enc --against tree" + as_recipient("partner"));
  EXPECT_EQ(files_starting("tree.enc"), Names{"tree.enc"});
}

}  // namespace
}  // namespace aes_cluster::test
