#include <csignal>

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class Checksums : public Envelopes {
 protected:
  Checksums() {
    ok(R"(echo odd >tree/$'a\\b\nc\r' && ln tree/small tree/twin && truncate -s 3M tree/hole && echo x >>tree/hole)");
  }

  // The list must be what sha256sum makes of all the files under these paths, but for a header's copy.
  void check_lists(const std::string& list, const std::string& paths) {
    ok("sha256sum --strict --check " + list + " <data && diff <(sort " + list + ") <(find " + paths +
       " -type f ! -name .aes_cluster.header -exec sha256sum {} + | sort) && rm " + list);
  }

  const std::string both = " --checksums sealed.sum --plaintext-checksums plain.sum";
};

class ChecksumTeams : public Checksums, public testing::WithParamInterface<Team> {};
INSTANTIATE_TEST_SUITE_P(, ChecksumTeams,
                         testing::Values(Team{1, "posix"}, Team{2, "posix"}, Team{3, "scatter"}),
                         testing::PrintToStringParamName());

TEST_P(ChecksumTeams, ListEveryKindOfOutputAndItsOriginal) {
  for (const JobKind& kind : each_encrypting_job()) {
    if (kind.name == "pipe") continue;
    SCOPED_TRACE(kind.name);
    for (const std::string& command :
         {kind.command + for_recipient("partner"), kind.check + as_recipient("partner")}) {
      ok(GetParam().command(command.substr(command.find(' ')) + both));
      EXPECT_EQ(ok("stat -c %a plain.sum").out, "600\n");
      check_lists("sealed.sum", "there");
      check_lists("plain.sum", original_of(kind));
    }
    ok("rm -r there/*");
  }
}

TEST_F(Checksums, ListTheEnvelopeThatAKilledJobLeftUnderItsSpareName) {
  ok("aes_cluster --input data --output a" + for_recipient("partner"));
  ok("mv a.key.age a.key.age.aes_cluster-for-$(head -c 56 a | sha256sum | cut -c -16) && echo old "
     ">a.key.age");
  ok("aes_cluster verify --input a --checksums sealed.sum" + as_recipient("partner"));
  check_lists("sealed.sum", "a a.key.age.aes_cluster-for-*");
}

TEST_F(Checksums, LeaveOutTheTemporaryFileOfAKilledRewrap) {
  const std::string temporary = "tree.enc/aes_cluster.key.age.aes_cluster-new";
  ok("aes_cluster --input tree" + for_recipient("partner"));
  ok("touch " + temporary);
  ok("aes_cluster --input tree --update --checksums updated.sum" + as_recipient("partner"));
  ok("aes_cluster verify --input tree.enc --checksums verified.sum" + as_recipient("partner"));
  check_lists("updated.sum", "tree.enc ! -path " + temporary);
  check_lists("verified.sum", "tree.enc ! -path " + temporary);

  ok("aes_cluster rewrap --input tree.enc" + as_recipient("partner") + for_recipient("partner"));
  ok("test ! -e " + temporary);
}

TEST_F(Checksums, NameWhatDecryptingWouldGiveWhenThereIsNoOriginal) {
  seal_inputs();
  for (const std::string sealed : {"data.enc", "tree.enc", "tree.tar.enc"}) {
    ok("aes_cluster verify --plaintext-checksums plain.sum --input " + sealed);
    check_lists("plain.sum", sealed.substr(0, 4));
  }
}

TEST_F(Checksums, OfAPipeAreNamedAsStandardInput) {
  const auto check_pipes = [&] {
    ok("sha256sum <data | cmp - plain.sum && sha256sum <sealed | cmp - sealed.sum && rm *.sum");
  };
  ok("cat data | aes_cluster --input - --output -" + both + " >sealed");
  check_pipes();
  ok("cat sealed | aes_cluster verify --input -" + both);
  check_pipes();
  ok("cat sealed | aes_cluster verify --input - --against <(cat data)" + both);
  check_pipes();
}

TEST_F(Checksums, CoverAResumedJobARekeyAndAllOfAnUpdatedTree) {
  const std::string job = each_encrypting_job().back().command + both;
  fails(75, signalled_midway(SIGUSR1) + job);
  EXPECT_FALSE(exists("sealed.sum"));
  ok(job + " --resume && echo new >tree/new && rm tree/nothing && " + job + " --update");
  check_lists("sealed.sum", "there");
  check_lists("plain.sum", "tree");
  ok("aes_cluster rekey --input there/out --output again --new-key-file key --new-context c --checksums "
     "sealed.sum");
  check_lists("sealed.sum", "again");
}

TEST_F(Checksums, ReplaceNothingAndVouchForNoDamage) {
  ok("echo notes >sealed.sum");
  refused(1, "aes_cluster --input tree" + both, {"sealed.sum", "already exists"});
  refused(1, "aes_cluster --input tree --update" + both, {"sealed.sum", "already exists"});
  for (const std::string place : {"key", "tree/list", "tree.enc", "a --plaintext-checksums a"})
    refused(2, "aes_cluster --input tree --force --checksums " + place, {"refusing"});
  seal_inputs();
  flip_bit("data.enc", 100);
  flip_bit("tree.enc/small.enc", 100);
  for (const std::string sealed : {"data.enc", "tree.enc"})
    lists(4, "aes_cluster verify --force --input " + sealed + both);
  EXPECT_EQ(read("sealed.sum"), "notes\n");
  EXPECT_FALSE(exists("plain.sum"));
}

}  // namespace
}  // namespace aes_cluster::test
