#include <nlohmann/json.hpp>

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

using nlohmann::json;

class Inspect : public Envelopes {
 protected:
  json inspect(const std::string& options) {
    return json::parse(ok("aes_cluster inspect --json " + options).out);
  }
};

TEST_F(Inspect, TellsWhatEachKindIsAndWhichKeyOpensIt) {
  ok("aes_cluster keygen --output other && echo words >notes");
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    const Outcome job = ok(kind.command + " --json");
    const json found = inspect("--key-file other --key-file notes --key-file key --input " + kind.output);
    EXPECT_EQ(found["kind"], kind.name == "pipe" || kind.name == "pack" ? "file" : kind.name);
    EXPECT_EQ(found["bytes"], job.number("bytes"));
    EXPECT_EQ(found["parts"], kind.name == "parts" ? json(5) : json());
    EXPECT_EQ(found["files"], kind.name == "tree" || kind.name == "pack" ? json(4) : json());
    EXPECT_EQ(found["pack"], kind.name == "tree" ? json() : json(kind.name == "pack"));
    EXPECT_EQ(found["keys"][0]["opens"], false);
    EXPECT_TRUE(found["keys"][1]["problem"].is_string());
    EXPECT_EQ(found["keys"][2]["opens"], true);
    EXPECT_EQ(found["keys"][2]["fingerprint"], job.text("key_fingerprint"));
    refused(3, "aes_cluster inspect --key-file other --input " + kind.output,
            {"none of these keys", "--context"});
    check_output(kind);
  }
}

TEST_F(Inspect, TriesIdentitiesOnTheEnvelope) {
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    ok(kind.command + for_recipient("partner") + for_recipient("escrow"));
    for (const std::string& input : {kind.output, envelope_of(kind)}) {
      const json found = inspect("--input " + input + as_recipient("outsider") + as_recipient("escrow"));
      EXPECT_EQ(found["envelope"], envelope_of(kind));
      EXPECT_EQ(found["recipient_types"], json({"X25519", "X25519"}));
      ASSERT_EQ(found["keys"].size(), 3U);
      for (const json& key : found["keys"]) EXPECT_EQ(key["opens"], key["path"] == "../escrow") << key;
    }
    EXPECT_NE(ok("aes_cluster inspect --input " + kind.output).out.find("for 2 recipients"),
              std::string::npos);
    check_opens(kind, as_recipient("partner"));
  }
}

TEST_F(Inspect, NamesWhatIsNotOursAndWhatIsUnfinished) {
  ok("age -R ../partner.pub -o data.age data && aes_cluster --input data --context run && ln -s absent "
     "tree/late");
  lists(1, "aes_cluster --input tree --follow-links");
  EXPECT_EQ(inspect("--input data.age")["kind"], "foreign");
  EXPECT_EQ(inspect("--input data")["kind"], "unknown");
  EXPECT_EQ(inspect("--input tree")["kind"], "folder");
  EXPECT_EQ(inspect("--input tree.enc")["complete"], false);
  EXPECT_EQ(inspect("--input data.enc")["kind"], "unknown");
  EXPECT_EQ(inspect("--input - --context run <data.enc")["kind"], "file");
  refused(1, "aes_cluster inspect --input absent", {"absent"});
}

TEST_F(Inspect, NamesMissingPartsAndGivesNoSizeWithoutTheLast) {
  ok("head -c 100000 /dev/zero >plain && aes_cluster --input plain --split 17K && rm plain.enc.parts/000002");
  EXPECT_TRUE(ok("aes_cluster inspect --input plain.enc.parts").says("000002: this part is missing"));
  EXPECT_EQ(inspect("--input plain.enc.parts")["bytes"], 100000);
  ok("cp plain.enc.parts/000001 plain.enc.parts/000099");
  EXPECT_EQ(inspect("--input plain.enc.parts")["bytes"], 100000);
  ok("rm plain.enc.parts/0000{06,99}");
  EXPECT_TRUE(inspect("--input plain.enc.parts")["bytes"].is_null());
  EXPECT_EQ(inspect("--input plain.enc.parts")["complete"], false);
}

TEST_F(Inspect, GivesNoSizeForAFileThatIsCutWithinAChunk) {
  ok("aes_cluster --input data");
  EXPECT_EQ(inspect("--input data.enc")["complete"], true);
  ok("truncate -s 30000 data.enc");
  EXPECT_TRUE(inspect("--input data.enc")["bytes"].is_null());
  EXPECT_EQ(inspect("--input data.enc")["complete"], false);
}

TEST_F(Inspect, GivesTheFingerprintThatTheTimingLogHas) {
  const std::string fingerprint = inspect("")["keys"][0]["fingerprint"];
  EXPECT_EQ(ok(mpirun(2) + "aes_cluster inspect").out,
            "key file " + path("key").native() + ": fingerprint " + fingerprint + ", 256 bits\n");
  ok("aes_cluster --input data --timings log.h5");
  EXPECT_NE(read("log.h5").find("key_fingerprint"), std::string::npos);
  EXPECT_NE(read("log.h5").find(fingerprint), std::string::npos);
}

}  // namespace
}  // namespace aes_cluster::test
