// What the commands say of a pack whose parts are damaged, or on tape.

#include <nlohmann/json.hpp>

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class PackInParts : public Envelopes {
 protected:
  // The index fills chunk 0, and the parts hold 3 chunks each. So a lies in parts 0 and 1, b in 1 to 3, and c
  // in 3 and 4.
  PackInParts() {
    for (const std::string name : {"a", "b", "c"}) make_file("lab/" + name, 4 * chunk_size);
  }

  static std::string part(int number) { return "lab.tar.enc.parts/00000" + to_string(number); }
  static nlohmann::json object_of(const Outcome& outcome) { return nlohmann::json::parse(outcome.out); }
  static Words paths_in(const nlohmann::json& list) {
    Words paths;
    for (const auto& item : list) paths.push_back(item.at("path"));
    return paths;
  }

  void check_verify_names(const Words& parts, const Words& files) {
    for (const std::string& command : {verify, verify + " --against lab", mpirun(2) + verify}) {
      const Outcome outcome = lists(4, command + " --json");
      SCOPED_TRACE(outcome.transcript());
      EXPECT_EQ(outcome.lines("damaged part: "), parts);
      EXPECT_EQ(outcome.lines("damaged file: "), files);
      EXPECT_EQ(paths_in(object_of(outcome).at("damaged_parts")), parts);
      EXPECT_EQ(paths_in(object_of(outcome).at("damaged_files")), files);
    }
  }

  const std::string pack = "aes_cluster --input lab --pack --split " + to_string(chunk_offset(3));
  const std::string verify = "aes_cluster verify --input lab.tar.enc.parts";
  const std::string unpack = "aes_cluster decrypt --input lab.tar.enc.parts --unpack --output back";
  const std::string inspect = "aes_cluster inspect --input lab.tar.enc.parts";
};

TEST_F(PackInParts, VerifyNamesTheDamagedPartsAndFiles) {
  ok(pack);
  EXPECT_EQ(object_of(ok(verify + " --json")).at("damaged_parts"), nlohmann::json::array());
  flip_bit(part(2), sealed_chunk_size + 5);
  check_verify_names({part(2)}, {"b"});
  EXPECT_EQ(object_of(lists(4, verify + " --json")).at("damaged_ranges"),
            nlohmann::json::parse(R"([{"path": "lab.tar.enc.parts", "start": 114688, "length": 16384}])"));
  ok("rm " + part(4));
  check_verify_names({part(2), part(4)}, {"b", "c"});
}

TEST_F(PackInParts, ALostSectorAtTheHeadCostsNoFile) {
  ok(pack + for_recipient("partner"));
  write_at(part(0), 0, std::string(4096, '\0'));
  environment["AES_CLUSTER_IDENTITY"] = "../partner";
  ok(mpirun(2) + unpack + " && diff -r lab back");
  check_verify_names({part(0)}, {});
  EXPECT_NE(ok("aes_cluster list --input lab.tar.enc.parts")
                .out.find("recall: lab.tar.enc.parts/.aes_cluster.header\n"),
            std::string::npos);

  ok("mv lab.tar.enc.parts/.aes_cluster.header ..");
  EXPECT_NE(lists(3, "aes_cluster list --input lab.tar.enc.parts", {"if the key is right"})
                .out.find("recall: lab.tar.enc.parts/.aes_cluster.header\n"),
            std::string::npos);
  ok("mv ../.aes_cluster.header lab.tar.enc.parts && rm -r back " + part(0));
  refused(4, unpack, {part(0), "missing", "--salvage"});
  lists(4, unpack + " --salvage", {"nothing tells which entries"});
  ok("cmp lab/b back/b && cmp lab/c back/c");
  lists(4, verify, {"files that are not named may be lost too"});
}

TEST_F(PackInParts, OpensBesideTheHeaderOfThePartsThatItReplaced) {
  ok(pack + " && " + pack + " --output new" + for_recipient("partner") +
     " && cp new.parts/* lab.tar.enc.parts");
  const std::string both_keys = " --key-file key" + as_recipient("partner");
  ok(unpack + both_keys + " && diff -r lab back");
  lists(4, verify + both_keys, {".aes_cluster.header", "belongs to other data"});
}

TEST_F(PackInParts, APartThatIsTooLongFailsTheJobsThatReadIt) {
  ok(pack + " && echo >>" + part(2));
  lists(4, unpack, {part(2), "should have"});
  ok("diff -r lab back && rm -r back*");
  EXPECT_TRUE(ok("echo a | " + unpack + " --files-from -").says(part(2)));
  check_verify_names({part(2)}, {});
}

TEST_F(PackInParts, ListNamesAllThatMustComeBackFromTape) {
  ok("cd lab && seq -f 'file-with-a-long-name-%g' 1500 | xargs touch");
  ok(pack + for_recipient("partner") +
     " && mkdir tape && mv lab.tar.enc.parts tape && mkdir lab.tar.enc.parts");
  ok("echo b >wanted");
  const std::string options = " --files-from wanted" + as_recipient("partner");
  const std::string list = "aes_cluster list --input lab.tar.enc.parts" + options;
  // The first part, the envelope, the rest of the index, and the file's own parts.
  for (const int code : {4, 3, 4, 0}) {
    const Outcome listed = lists(code, list + " | tee listing; exit $PIPESTATUS");
    std::string lines;
    const nlohmann::json object = object_of(lists(code, list + " --json"));
    for (const std::string path : object.at("recall")) lines += "recall: " + path + "\n";
    EXPECT_TRUE(listed.out.ends_with(lines)) << listed.transcript();
    ok("sed -n 's/^recall: //p' listing | xargs -I{} cp tape/{} {}");
  }
  ok(unpack + options + " && cmp lab/b back/b");
  EXPECT_LT(files("lab.tar.enc.parts").size(), 10U);
}

TEST_F(PackInParts, InspectCountsItsFilesAndTheMissingParts) {
  const double bytes = ok(pack + " --json").number("bytes");
  EXPECT_NE(ok(inspect).out.find(": an encrypted pack of 3 files in 5 parts, with"), std::string::npos);
  EXPECT_EQ(object_of(ok(inspect + " --json")).at("complete"), true);
  ok("rm lab.tar.enc.parts/00000[134]");
  EXPECT_NE(ok(inspect).out.find("an incomplete encrypted pack of 3 files in 5 parts (3 missing)"),
            std::string::npos);
  const nlohmann::json found = object_of(ok(inspect + " --json"));
  EXPECT_EQ(found.at("bytes"), bytes);
  EXPECT_EQ(found.at("pack"), true);
  EXPECT_EQ(found.at("parts"), 2);
  EXPECT_EQ(found.at("missing_parts"), 3);
  EXPECT_EQ(found.at("complete"), false);
}

TEST_F(PackInParts, AFailedPackHasEveryFailureInJson) {
  ok("printf 'a\\nlost\\ngone\\n' >wanted");
  for (const int ranks : {1, 2}) {
    const nlohmann::json answer = object_of(lists(1, mpirun(ranks) + pack + " --files-from wanted --json"));
    EXPECT_EQ(answer.at("failure_details").size(), 2U) << answer;
    EXPECT_TRUE(answer.at("error").at("message").get<std::string>().ends_with("2 failures")) << answer;
  }
}

}  // namespace
}  // namespace aes_cluster::test
