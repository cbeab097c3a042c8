#include <csignal>

#include "harness/envelopes.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

class Rekey : public Envelopes {
 protected:
  Rekey() {
    seal_inputs();
    ok("aes_cluster --input data --split 512K --no-sync && aes_cluster keygen --output ../new");
  }

  // The kinds of each_encrypting_job, made from ciphertext.
  static std::vector<JobKind> each_rekey() {
    std::vector<JobKind> kinds = each_encrypting_job();
    const Words inputs{"data.enc", "data.enc.parts", "- < <(cat data.enc)", "tree.tar.enc", "tree.enc"};
    for (std::size_t i = 0; i < kinds.size(); ++i)
      kinds[i].command = "aes_cluster rekey --output there/out --fragment-size 64K --input " + inputs.at(i);
    return kinds;
  }

  const std::string to_new_key = " --new-key-file ../new", with_new_key = " --key-file ../new";
};

class Rekeys : public Rekey, public testing::WithParamInterface<Team> {};
INSTANTIATE_TEST_SUITE_P(, Rekeys, testing::ValuesIn(each_data_path()), testing::PrintToStringParamName());

TEST_P(Rekeys, ShutOutTheOldKey) {
  const Team& team = GetParam();
  for (const JobKind& kind : each_rekey()) {
    if (kind.name == "pipe" && team.ranks > 1) continue;
    SCOPED_TRACE(kind.name);
    const std::string arguments = kind.command.substr(kind.command.find(' '));
    const Outcome job = ok(team.command(arguments + to_new_key + " --verify --json"));
    EXPECT_NE(job.text("key_fingerprint"), job.text("old_key_fingerprint"));
    if (kind.name != "pack") {
      EXPECT_EQ(job.number("bytes"), kind.name == "tree" ? 2 * mib + 105 + chunk_size : 2 * mib + 321);
    }
    refused(3, kind.check);
    check_opens(kind, with_new_key);
  }
}

TEST_F(Rekey, KeepsSizesAtEveryEdgeAndATreesMetadata) {
  for (const std::uint64_t size : {std::uint64_t{0}, chunk_size - 1, chunk_size, 64 * kib, 64 * kib + 1}) {
    make_file("edge", size);
    ok("aes_cluster --input edge --force");
    for (const std::string input : {"edge.enc", "- < <(cat edge.enc)"}) {
      ok("aes_cluster rekey --output out --force --fragment-size 64K --input " + input + to_new_key);
      check_decrypts("out", "edge", with_new_key);
    }
  }
  ok("rm -r tree.enc && ln -s small tree/link && chmod 640 tree/small && aes_cluster --input tree");
  ok("aes_cluster rekey --input tree.enc --output new.enc" + to_new_key);
  ok("aes_cluster decrypt --input new.enc" + with_new_key);
  ok("cmp <(tar c --sort=name -C tree .) <(tar c --sort=name -C new .)");
}

TEST_F(Rekey, MovesDataToRecipientsAndBetweenThem) {
  for (const JobKind& kind : each_rekey()) {
    SCOPED_TRACE(kind.name);
    ok(kind.command + for_recipient("partner"));
    const std::string kept_key = "age -d -i ../partner " + envelope_of(kind) + " >../kept";
    ok(kept_key + " && mkdir old && mv there/* old");
    ok("aes_cluster rekey --output there/out --input old" + kind.output.substr(kind.output.find('/')) +
       as_recipient("partner") + for_recipient("escrow") + " && rm -r old");
    refused(3, kind.check + as_recipient("partner"));
    refused(3, kind.check + " --key-file ../kept");
    check_opens(kind, as_recipient("escrow"));
  }
}

TEST_F(Rekey, ChangesTheContextTheKeySizeAndTheParts) {
  ok("aes_cluster rekey --input data.enc --output one --new-key-file key --new-context first");
  check_decrypts("one", "data", "--context first");
  ok("aes_cluster keygen --output short --bits 128");
  ok("aes_cluster rekey --input one --context first --output two --new-key-file short --split 1M");
  EXPECT_EQ(files("two.parts"), (Names{".aes_cluster.header", "000000", "000001", "000002"}));
  check_decrypts("two.parts", "data", "--context first --key-file short");
  ok("aes_cluster rekey --input two.parts --context first --key-file short --new-context '' --output - "
     ">three" +
     to_new_key);
  check_decrypts("three", "data", with_new_key);
  ok("aes_cluster rekey --input data.enc.parts --output four.parts" + to_new_key);
  EXPECT_EQ(ok("stat -c %s four.parts/*").out, ok("stat -c %s data.enc.parts/*").out);
}

TEST_F(Rekey, Resumes) {
  for (const JobKind& kind : each_rekey()) {
    if (!kind.resumable) continue;
    for (const bool to_recipient : {false, true}) {
      SCOPED_TRACE(kind.name);
      const std::string job = kind.command + (to_recipient ? for_recipient("partner") : to_new_key);
      fails(75, signalled_midway(SIGUSR1) + job + " --threads 1", {"--resume"});
      refused(3, job + " --resume --new-context other", {"context"});
      EXPECT_GT(ok(mpirun(to_recipient ? 1 : 2) + job + " --resume --json").number("resumed_bytes"), 0);
      check_opens(kind, to_recipient ? as_recipient("partner") : with_new_key);
    }
  }
}

TEST_F(Rekey, NeverSealsTheNewKeyUnderTheOld) {
  const std::string job = each_rekey().front().command + for_recipient("partner");
  fails(75, signalled_midway(SIGUSR1) + job + " --threads 1", {"--resume"});
  refused(3, "XDG_CONFIG_HOME=" + aside("other-user") + " " + job + " --resume", {"cannot resume"});
  EXPECT_GT(ok(job + " --resume --json").number("resumed_bytes"), 0);
}

TEST_F(Rekey, NeverSealsDamageAsGood) {
  flip_bit("data.enc", chunk_offset(70) + 3);
  flip_bit("data.enc.parts/000002", 3);
  flip_bit("tree.tar.enc", chunk_offset(70));
  for (const JobKind& kind : each_rekey()) {
    if (kind.name == "tree") continue;
    refused(4, kind.command + to_new_key, {"damaged"});
    if (kind.resumable) refused(4, mpirun(2) + kind.command + to_new_key + " --io scatter", {"damaged"});
  }
  fails(4, "aes_cluster rekey --input data.enc --output - >out" + to_new_key, {"damaged"});
  fails(4, "aes_cluster verify --input out" + with_new_key, {"truncated"});
  ok("aes_cluster --input data --force && truncate -s " + to_string(chunk_offset(64)) + " data.enc");
  for (const std::string input : {"data.enc", "- < <(cat data.enc)"})
    refused(4, "aes_cluster rekey --output cut --input " + input + to_new_key, {"truncated"});
}

TEST_F(Rekey, LeavesADamagedTreeIncompleteUntilItIsMended) {
  const JobKind kind = each_rekey().back();
  const auto flip_bits = [&] {
    for (const char* name : {"tree.enc/small.enc", "tree.enc/sub/large.enc"}) flip_bit(name, header_size + 9);
  };
  flip_bits();
  lists(4, kind.command + to_new_key, {"tree.enc/small.enc", "tree.enc/sub/large.enc", "incomplete"});
  EXPECT_EQ(ok("cd there/out && find . -name '*.enc' | sort").out, "./nothing.enc\n./sub/chunk.enc\n");
  lists(4, "aes_cluster verify --input there/out" + with_new_key, {"is missing", "rekey --resume"});
  flip_bits();
  ok(kind.command + to_new_key + " --resume");
  check_opens(kind, with_new_key);

  ok("rm -r tree.enc && ln -s absent tree/late");
  lists(1, "aes_cluster --input tree --follow-links");
  lists(4, kind.command + to_new_key, {"incomplete"});
  lists(4, "aes_cluster verify --input there/out" + with_new_key, {"late: is missing"});
}

TEST_F(Rekey, WritesOnlyTheOutputAndReadsTheInputOnce) {
  const std::string job = "aes_cluster rekey --input data.enc --output out --force --no-timings" + to_new_key;
  ok(with_fault("call=write tally=../writes") + job);
  ok(with_fault("call=read file=data.enc tally=../reads") + job);
  for (const char* tally : {"writes", "reads"}) {
    EXPECT_GE(total_of(aside(tally)), read("out").size()) << tally;
    EXPECT_LT(total_of(aside(tally)), read("out").size() + chunk_size) << tally;
  }
}

}  // namespace
}  // namespace aes_cluster::test
