// A copy that rsync keeps by sizes and times stays whole, however soon one change follows another.

#include <csignal>

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class SyncedCopies : public Envelopes {
 protected:
  SyncedCopies() { ok("touch -d 2020-01-01 data $(find tree)"); }

  void sync_and_compare() { ok("rsync -a --delete there/ ../remote && diff -r there ../remote"); }
};

TEST_F(SyncedCopies, FollowUpdatesThatKeepEverySizeAndTime) {
  for (unsigned night = 0; night < 4; ++night) {
    for (const std::string name : {"tree/small", "tree/sub/large"}) {
      flip_bit(name, night);
      ok("touch -d 2020-01-01 " + name);
    }
    ok("aes_cluster --input tree --output there/out --update --checksums there/sums");
    sync_and_compare();
  }
  ok("aes_cluster decrypt --input ../remote/out --output back && diff -r tree back");
  EXPECT_EQ(ok("date -r back/small +%F").out, "2020-01-01\n");
}

TEST_F(SyncedCopies, FollowRekeysAndRewrapsOfEveryForm) {
  for (const auto& [input, name] : {std::pair<std::string, std::string>("data", "out"),
                                    {"tree", "out"},
                                    {"tree --pack --split 1M", "out.parts"}}) {
    SCOPED_TRACE(input);
    ok("rm -rf there/* ../remote && aes_cluster --output there/out --input " + input +
       for_recipient("partner"));
    sync_and_compare();
    ok("mkdir new && aes_cluster rekey --output new/out --input there/" + name + as_recipient("partner") +
       for_recipient("escrow") + " && rm -r there/* && mv new/* there && rmdir new");
    sync_and_compare();
    ok("aes_cluster rewrap --input there/" + name + as_recipient("escrow") + for_recipient("partner"));
    sync_and_compare();
  }
}

TEST_F(SyncedCopies, FollowTheRekeyOfATreeWhoseUpdateWasKilled) {
  ok("aes_cluster --input tree --output there/out && touch -d 2020-01-01 there/out/aes_cluster.manifest");
  // As if the update had moved this file in, at the latest time that it could have given it.
  ok("touch -d '5 seconds' there/out/small.enc there/out.aes_cluster-manifest");
  ok("aes_cluster rekey --input there/out --output new" + for_recipient("partner"));
  ok("test $(stat -c %Y new/small.enc) -gt $(stat -c %Y there/out/small.enc)");
}

TEST_F(SyncedCopies, GetNoFileThatIsNewerThanItsManifestFromAStoppedUpdate) {
  const std::string update =
      "aes_cluster --input tree --output there/out --update --fragment-size 64K --threads 1";
  ok(update + " && echo more | tee -a tree/small >>tree/sub/large");
  fails(75, signalled_midway(SIGUSR1) + update);
  ok("touch -d '30 seconds' there/out.aes_cluster-partial-*/small.enc && " + update);
  EXPECT_EQ(ok("stat -c %y there/out/small.enc").out, ok("stat -c %y there/out/aes_cluster.manifest").out);
}

TEST_F(SyncedCopies, FollowAFileThatIsEncryptedAgain) {
  for (int round = 0; round < 3; ++round) {
    ok("aes_cluster --input data --output there/out --force" + for_recipient("partner"));
    sync_and_compare();
  }
  ok("test $(( $(stat -c %Y there/out) - $(date +%s) )) -le 3 && find there/out -mmin -1 | grep -q .");
}

}  // namespace
}  // namespace aes_cluster::test
