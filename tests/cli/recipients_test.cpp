#include <csignal>

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

const std::string for_partner = for_recipient("partner"), as_partner = as_recipient("partner");

class Recipients : public Envelopes {
 protected:
  // Runs a command on a terminal of its own, where these lines are typed.
  static std::string typing(const std::string& lines, const std::string& command) {
    return "printf '" + lines + "' | script -qec '" + command + "' /dev/null";
  }
};

TEST_F(Recipients, AloneOpenEachKindOfOutput) {
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    const Outcome job =
        ok(kind.command + " --json --recipient $(cat ../partner.pub)" + for_recipient("escrow"));
    EXPECT_EQ(job.text("envelope"), envelope_of(kind));
    EXPECT_TRUE(job.says(envelope_of(kind) + ", for 2 recipients; it must travel")) << job.transcript();
    refused(3, kind.check, {envelope_of(kind), "--identity"});
    refused(3, kind.check + as_recipient("outsider"), {envelope_of(kind)});
    ok(kind.check + as_recipient("outsider") + as_partner);
    ok("AES_CLUSTER_IDENTITY=../escrow aes_cluster decrypt --output back --input " + kind.output +
       (kind.name == "pack" ? " --unpack" : "") + " && diff -r back " + original_of(kind) + " && rm -r back");
    check_opens(kind, " --key-file " + envelope_of(kind) + as_partner);
  }
}

TEST_F(Recipients, WorkOnSeveralRanks) {
  for (const JobKind& kind : each_encrypting_job()) {
    for (const std::string io : {"auto", "scatter"}) {
      SCOPED_TRACE(kind.name + " " + io);
      if (kind.name == "pipe") {
        ok("mkfifo -m 600 fifo; cat data >fifo & " + mpirun(3) +
           "aes_cluster --input fifo --output there/out --verify" + for_partner + " && rm fifo");
      } else {
        ok(mpirun(3) + kind.command + for_partner + " --verify --io " + io);
      }
      ok(mpirun(2) + kind.check + as_partner + " --io " + io);
      check_opens(kind, as_partner);
    }
  }
}

TEST_F(Recipients, GetAFreshKeyAndNeverTheSenders) {
  Names keys{read("key")};
  for (const std::string name : {"one", "two"}) {
    ok("aes_cluster --input data --output " + name + for_partner);
    keys.insert(ok("age -d -i ../partner " + name + ".key.age").out);
  }
  EXPECT_EQ(keys.size(), 3U);
  ok("mv two.key.age one.key.age");
  refused(3, "aes_cluster verify --input one" + as_partner, {"one.key.age", "another file's envelope"});
}

TEST_F(Recipients, ResumeWithoutAnIdentity) {
  for (const JobKind& kind : each_encrypting_job()) {
    if (!kind.resumable) continue;
    SCOPED_TRACE(kind.name);
    fails(75, signalled_midway(SIGUSR1) + kind.command + for_partner + " --threads 1", {"--resume"});
    EXPECT_FALSE(exists(envelope_of(kind)));
    refused(2, kind.command + " --resume" + for_recipient("outsider"), {"other recipients"});
    refused(2, kind.command + " --resume", {"had recipients"});
    ok("aes_cluster keygen --output ../other");
    refused(3, kind.command + " --resume --key-file ../other" + for_partner, {"another key file"});
    ok("rm ../other");
    EXPECT_GT(ok(mpirun(2) + kind.command + for_partner + " --resume --json").number("resumed_bytes"), 0);
    check_opens(kind, as_partner);
  }
}

TEST_F(Recipients, CompleteAnIncompleteTree) {
  const JobKind kind = each_encrypting_job().back();
  ok("touch tree/late && chmod 0 tree/late");
  lists(1, unprivileged() + kind.command + for_partner, {"tree/late"});
  const std::string envelope = read(envelope_of(kind));
  ok("rm tree/late && echo late >tree/late && " + kind.command + for_partner + " --resume");
  EXPECT_EQ(read(envelope_of(kind)), envelope);
  check_opens(kind, as_partner);
  ok(kind.command + for_partner);
  refused(1, kind.command + for_partner + " --resume", {"there/out"});
}

TEST_F(Recipients, KeepTheirWayIntoATreeWhoseEnvelopeWasSpoiled) {
  const JobKind kind = each_encrypting_job().back();
  ok("touch tree/late && chmod 0 tree/late");
  lists(1, unprivileged() + kind.command + for_partner, {"tree/late"});
  ok("rm tree/late && truncate -s 50 " + envelope_of(kind));
  EXPECT_TRUE(ok(kind.command + for_partner + " --resume").says("has changed since"));
  ok(kind.check + as_partner + " --envelope there/out.key.age.aes_cluster-old-*");
}

TEST_F(Recipients, ThatAreWrongFailBeforeAnyWork) {
  const std::string job = "aes_cluster --input data ";
  refused(2, job + "--recipient age1nonsense", {"age1nonsense"});
  refused(2, mpirun(2) + job + "--recipient 'ssh-ed25519 AAAA'", {"age cannot make the envelope"});
  refused(2, job + "--recipient ../partner.pub", {"--recipients-file"});
  refused(2, job + "--recipient ''", {"is empty"});
  refused(2, job + "--recipients-file absent", {"absent"});
  refused(2, job + "--recipients-file <(echo '# nobody')", {"lists no recipient"});
  refused(2, job + "--recipients-file <(cat ../partner.pub; echo words)", {"line 2"});
  refused(2, job + R"(--recipients-file <(printf '\xff\xfea\0'))", {"UTF-16"});
  EXPECT_FALSE(refused(2, job + "--recipients-file ../partner", {"private key"}).says("AGE-SECRET"));
  refused(2, job + "--passphrase" + for_partner, {"--passphrase"});
  refused(2, job + "--envelope e", {"--recipient"});
  refused(2, job + "--format raw --key-file key --iv " + key_hex(128) + for_partner,
          {"only in the default format"});
  ok(job + for_partner + " --dry-run");
  EXPECT_EQ(files_starting("data."), Names{});
}

TEST_F(Recipients, AreReadAsPeopleSaveThem) {
  const std::string partner = ok("tr -d '\\n' <../partner.pub").out,
                    escrow = ok("tr -d '\\n' <../escrow.pub").out;
  const std::string mark = "\xef\xbb\xbf";
  for (const std::string& list :
       {mark + "# the team\r\n\r\n" + partner + "\r\n  " + escrow + "  # escrow\r\n",
        mark + partner + "\n" + mark + escrow, partner + "\r" + escrow + "\r" + partner}) {
    write("list", list);
    EXPECT_TRUE(ok("aes_cluster --input data --force --recipients-file list").says("for 2 recipients"));
    for (const char* name : {"partner", "escrow"}) check_decrypts("data.enc", "data", as_recipient(name));
  }
  write("escrow.yaml", "recipient: " + escrow + "\n");
  refused(2, "aes_cluster --input data --force --config escrow.yaml --recipient " + partner,
          {"in one place"});
  write("job.yaml",
        "recipient:\n  - " + partner + "\n  - " + escrow + "\nidentity: [../outsider, windows]\n");
  write("windows", mark + ok("sed 's/$/\\r/' ../escrow").out);
  EXPECT_TRUE(ok("aes_cluster --input data --force --config job.yaml").says("for 2 recipients"));
  check_decrypts("data.enc", "data", "--config job.yaml");
  check_decrypts("data.enc", "data", "--identity <(cat ../escrow)");
  refused(2, "aes_cluster verify --input data.enc --identity ../escrow.pub", {"is not an identity"});
}

TEST_F(Recipients, OfAPipeHaveTheirEnvelopeNamed) {
  refused(2, "aes_cluster --input data --output -" + for_partner, {"--envelope"});
  ok("aes_cluster --input - --output - --envelope e <data >sealed" + for_partner);
  refused(1, "aes_cluster --input data --output - --envelope e" + for_partner, {"e: already exists"});
  const std::string open = "cat sealed | aes_cluster decrypt --input - --output -" + as_partner;
  refused(3, open, {"--envelope"});
  ok("set -o pipefail; " + open + " --envelope e | cmp - data");
}

TEST_F(Recipients, AreToldOfAMissingOrDamagedEnvelope) {
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    ok(kind.command + for_partner);
    ok("mv " + envelope_of(kind) + " apart");
    refused(3, kind.check + as_partner, {envelope_of(kind), "is missing"});
    refused(3, kind.check, {envelope_of(kind), "is missing"});
    ok("head -c -1 apart >cut");
    refused(3, kind.check + as_partner + " --envelope cut", {"cut"});
    check_opens(kind, as_partner + " --envelope apart");
  }
}

TEST_F(Recipients, NeverLoseAnotherFilesEnvelope) {
  const std::string job = "aes_cluster --input data" + for_partner;
  ok(job + " && mv data.enc moved");
  refused(1, job, {"data.enc.key.age", "only key"});
  EXPECT_TRUE(ok(job + " --force").says("is kept as"));
  check_decrypts("moved", "data", as_partner + " --envelope data.enc.key.age.aes_cluster-old-*");
  check_decrypts("data.enc", "data", as_partner);
  refused(2, "aes_cluster --input data --force --output data.enc.key.age", {"holds a key"});
  for (const std::string place : {"data", "key", "../partner.pub", "new"})
    refused(2, job + " --output new --force --envelope " + place, {place});
  refused(1, job + " --output new --force --envelope moved", {"not an envelope"});
  refused(1, job + " --output new --force --envelope data.enc.key.age", {"only key", "another name"});
}

TEST_F(Recipients, AreNotImpliedByAnIdentity) {
  const std::string job = "aes_cluster --input tree --output out";
  const Words words{"../partner", "only opens envelopes", "recipient"};
  write("both.yaml", "identity: ../partner\n");
  for (const std::string& more :
       {as_partner, as_partner + " --update", as_partner + " --resume", std::string(" --config both.yaml")})
    refused(2, job + more, words);
  ok(job + " --config both.yaml --key-file key");
  refused(2, job + " --update" + as_partner, words);
}

TEST_F(Recipients, OpenOneFileOfATreeWithItsEnvelope) {
  ok("aes_cluster --input tree" + for_partner);
  const std::string member = " --input tree.enc/sub/large.enc" + as_partner;
  ok("aes_cluster verify --against tree/sub/large" + member);
  EXPECT_EQ(ok("aes_cluster inspect --json" + member).text("envelope"), path("tree.enc/aes_cluster.key.age"));
  refused(2, "aes_cluster rewrap" + member + for_recipient("outsider"), {"share one envelope", "rekey"});
  ok("aes_cluster rekey --output gift" + member + for_recipient("outsider"));
  check_decrypts("gift", "tree/sub/large", as_recipient("outsider"));
  ok("rm tree.enc/aes_cluster.manifest && aes_cluster verify" + member);
}

TEST_F(Recipients, KeepTheEnvelopeOfWhatForceReplaces) {
  const std::string job = "aes_cluster --input data" + for_partner;
  ok(job + " && ln data.enc copy && " + job + " --force");
  check_decrypts("copy", "data", as_partner + " --envelope data.enc.key.age.aes_cluster-old-*");
}

TEST_F(Recipients, HaveOneWriterOfTheirEnvelopeAtATime) {
  for (const std::string envelope : {"there/e", "there/out.key.age"}) {
    const std::string options = for_partner + " --force --envelope " + envelope;
    ok("aes_cluster --input data --output there/out" + options + " && cp there/out first");
    Process running = start(held_midway() + each_encrypting_job().front().command + options);
    wait_until_held(running);
    for (const std::string output : {"second", "- >/dev/null"})
      fails(1, "aes_cluster --input data --output " + output + options, {"another job"});
    fails(1, "aes_cluster rewrap --envelope " + envelope + as_partner + for_partner, {"another job"});
    EXPECT_EQ(release(running).status, 0);
    check_decrypts("there/out", "data", as_partner + " --envelope " + envelope);
    check_decrypts("first", "data", as_partner + " --envelope " + envelope + ".aes_cluster-old-*");
    ok("rm there/*");
  }
}

TEST_F(Recipients, LoseNothingToASpareThatACutOffJobLeft) {
  const std::string options = for_partner + " --envelope e";
  ok("aes_cluster --input data --output a" + options);
  ok("mv e e.aes_cluster-for-$(head -c 56 a | sha256sum | cut -c -16)");
  ok("aes_cluster --input data --output b" + options);
  refused(2, "aes_cluster rewrap" + as_partner + options, {"cut off", "--input"});
  ok("aes_cluster rewrap --input a" + as_partner + options);
  check_decrypts("a", "data", as_partner + " --envelope e");
  check_decrypts("b", "data", as_partner + " --envelope e.aes_cluster-old-*");
}

TEST_F(Recipients, KeepAPipesOutputIfItsEnvelopesNameIsTaken) {
  fails(1, "{ cat data; echo taken >out.key.age; } | aes_cluster --input - --output out" + for_partner,
        {"the whole output is in", "its envelope is out.key.age.aes_cluster-for-"});
  ok("mv out.aes_cluster-partial-* out");
  check_decrypts("out", "data", as_partner);
}

TEST_F(Recipients, WorkUnderAParentThatIgnoresItsChildren) {
  ok("env --ignore-signal=CHLD aes_cluster --input data" + for_partner);
  check_decrypts("data.enc", "data", as_partner);
}

TEST_F(Recipients, KeepTheirPassphraseOnResuming) {
  ok("ln -s absent tree/late");
  const std::string job = "aes_cluster --input tree --follow-links --passphrase";
  EXPECT_EQ(run(typing("open sesame\\nopen sesame\\n", job)).status, 1);
  ok("rm tree/late && " + job + " --resume");
  ok(typing("open sesame\\n", "aes_cluster verify --input tree.enc --against tree"));
}

TEST_F(Recipients, MayBeAPassphrase) {
  refused(2, "aes_cluster --input data --passphrase", {"no terminal"});
  ok(typing("open sesame\\nopen sesame\\n", "aes_cluster --input data --passphrase"));
  refused(3, "aes_cluster verify --input data.enc", {"passphrase", "no terminal"});
  const std::string verify = "aes_cluster verify --input data.enc --against data";
  EXPECT_EQ(run(typing("open barley\\n", verify)).status, 3);
  ok(typing("open sesame\\n", verify));
}

TEST_F(Recipients, OpenAnEnvelopeThatAgeWrote) {
  ok("aes_cluster --input data && aes_cluster --input tree");
  ok("age -R ../partner.pub -o data.enc.key.age key && age -a -R ../partner.pub -o "
     "tree.enc/aes_cluster.key.age key");
  const std::string envelope = read("data.enc.key.age");
  environment.erase("AES_CLUSTER_KEY_FILE");
  check_decrypts("data.enc", "data", as_partner);
  ok("aes_cluster verify --input tree.enc --against tree" + as_partner);
  ok("aes_cluster --input data --output again --key-file data.enc.key.age" + as_partner);
  check_decrypts("again", "data", "--key-file key");
  EXPECT_EQ(read("data.enc.key.age"), envelope);
}

TEST_F(Recipients, AreToldHowToGetAge) {
  ok("aes_cluster --input data" + for_partner);
  const std::string without_age = "env PATH=" + aside("bin") + " ";
  refused(1, without_age + "aes_cluster --input data --output new" + for_partner, {"apt-get install age"});
  refused(1, without_age + "aes_cluster verify --input data.enc" + as_partner, {"apt-get install age"});
  ok(without_age + "aes_cluster --input data --output new");
}

using Rewrap = Envelopes;

TEST_F(Rewrap, ChangesWhoCanOpenEachKindAndNothingElse) {
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    const Outcome job = ok(kind.command + for_partner + " --json");
    const std::string listing = "find there -type f ! -name '*.key.age' -printf '%p %i %C@\\n' | sort";
    const std::string before = ok(listing).out;
    const std::string rewrap = "aes_cluster rewrap --input " + kind.output + for_recipient("escrow");
    refused(3, rewrap + as_recipient("outsider"), {envelope_of(kind)});
    refused(2, rewrap + as_partner + " --recipient age1nonsense", {"age1nonsense"});
    const Outcome outcome = ok(mpirun(kind.makes_folder ? 2 : 1) + rewrap + as_partner + " --json");
    EXPECT_EQ(outcome.text("key_fingerprint"), job.text("key_fingerprint"));
    EXPECT_TRUE(outcome.says("rekey shuts them out")) << outcome.transcript();
    EXPECT_EQ(ok(listing).out, before);
    refused(3, kind.check + as_partner);
    check_opens(kind, as_recipient("escrow"));
  }
}

TEST_F(Rewrap, ReadsOnlyTheHeader) {
  ok("aes_cluster --input data" + for_partner + " && truncate -s 1T data.enc");
  ok(with_fault("call=read file=data.enc$ tally=../reads") + "aes_cluster rewrap --input data.enc" +
     as_partner + for_recipient("escrow"));
  EXPECT_LE(std::stoul(ok("awk '{ sum += $1 } END { print sum }' ../reads").out), 2 * header_size);
}

TEST_F(Rewrap, TakesALoneEnvelopeAndAClosedTree) {
  ok("aes_cluster --input data --output - --envelope e >sealed" + for_partner);
  ok("aes_cluster rewrap --envelope e" + as_partner + for_recipient("escrow"));
  check_decrypts("sealed", "data", "--envelope e" + as_recipient("escrow"));
  ok("chmod 550 tree && aes_cluster --input tree" + for_partner);
  ok(unprivileged() + "aes_cluster rewrap --input tree.enc" + as_partner + for_recipient("escrow"));
  EXPECT_EQ(ok("stat -c %a tree.enc").out, "550\n");
  ok("aes_cluster verify --input tree.enc --against tree" + as_recipient("escrow"));
}

TEST_F(Rewrap, IsRefusedWithoutTheRightEnvelopeOrDuringAJob) {
  const std::string rewrap = "aes_cluster rewrap --input there/out" + as_partner + for_recipient("escrow");
  const std::string job = each_encrypting_job().front().command;
  ok(job);
  refused(3, rewrap, {"there/out.key.age", "rekey"});
  ok("aes_cluster --input data" + for_partner + " && mv data.enc.key.age there/out.key.age");
  refused(3, rewrap, {"another file's envelope"});
  Process replacing = start(held_midway() + job + for_partner + " --force");
  wait_until_held(replacing);
  fails(1, rewrap, {"another job"});
  EXPECT_EQ(release(replacing).status, 0);
  ok(rewrap);
}

}  // namespace
}  // namespace aes_cluster::test
