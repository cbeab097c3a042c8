// Jobs that are refused before any work, because of what they find under their paths.

#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class Refusals : public TypedJobs {
 protected:
  Refusals() {
    make_file("data", 1000);
    make_file("tree/a", 100);
    make_file("tree/sub/b", 100);
    write("other.key", std::string(64, 'b') + "\n");
  }
};

TEST_F(Refusals, ForceNeverReplacesAFolder) {
  fs::create_directory("empty");
  for (const std::string folder : {"tree", "empty"})
    refused(1, "--input data --force --output " + folder, {folder});
}

TEST_F(Refusals, ForceNeverReplacesAnotherKey) {
  for (const std::string option : {"--output", "--timings"})
    refused(2, "--input data --force " + option + " other.key", {"other.key", "holds a key"});
  write("identity", "# created today\nAGE-SECRET-KEY-1QQQ\n");
  refused(2, "--input data --force --output identity", {"identity", "holds a key"});
}

TEST_F(Refusals, TheInputIsNeverWrittenUnderAnyName) {
  fs::create_symlink("data", "symbolic");
  fs::create_hard_link("data", "hard");
  fs::create_symlink(".", "here");
  for (const std::string name : {"data", "./data", "symbolic", "hard", "here/data"}) {
    refused(2, "--input data --force --output " + name, {name});
    refused(2, "--input data --force --timings " + name, {name});
  }
  refused(2, "--input data --force --output x --timings ./x", {"x"});
  ok("--input data");
  refused(2, "verify --input data.enc --against data --force --timings hard", {"hard"});
}

TEST_F(Refusals, OfAnOutputThatHasNoPlace) {
  refused(1, "--input data --output absent/x", {"absent", "No such file"});
  refused(1, "--input data --timings absent/t.h5", {"absent", "No such file"});
  refused(2, "--input data --output new/", {"new/", "directory"});
}

TEST_F(Refusals, OfATree) {
  refused(2, "--input tree --output tree/sub/out", {"inside the input"});
  refused(2, "--input tree/sub --output tree --force", {"inside the output"});
  refused(2, "--input tree --format raw --iv " + std::string(32, '0'), {"raw", "IV"});
  refused(2, "--input tree --split 1M", {"--split"});
  fs::create_hard_link("key", "tree/sub/copy");
  refused(2, "--input tree", {"tree/sub/copy", "key in use"});
  fs::remove("tree/sub/copy");
  fs::create_directory("tree/a.enc");
  refused(2, "--input tree", {"tree/a", "collide"});
}

TEST_F(Refusals, OfAPack) {
  const std::string pack = "--input tree --pack";
  ok(pack);
  ok("--input data --output file.enc");
  refused(2, "--input data --pack", {"--pack needs a directory"});
  refused(2, pack + " --output tree/inside", {"inside the input"});
  refused(2, pack + " --update", {"--update", "--pack"});
  refused(2, pack + " --format raw --iv " + std::string(32, '0'), {"--pack", "only in the default format"});
  refused(2, "decrypt --input file.enc --unpack", {"file.enc", "not a pack"});
  const std::string decrypt = "decrypt --input tree.tar.enc";
  refused(2, decrypt + " --unpack --output -", {"--unpack", "standard output"});
  refused(2, decrypt + only("a"), {"add --unpack"});
  refused(1, decrypt + " --unpack --force", {"tree", "already exists"});
}

TEST_F(Refusals, OfARekeyThatWouldLoseDataOrChangeNothing) {
  ok("--input data");
  ok("--input tree");
  const std::string rekey = "rekey --input data.enc";
  const std::string to_new_key = " --new-key-file other.key";
  refused(2, rekey + to_new_key, {"--output"});
  refused(2, rekey + " --output out", {"--new-key-file"});
  refused(2, rekey + " --output out --new-key-file key", {"already"});
  refused(2, rekey + " --output out --new-key-file absent", {"absent"});
  refused(2, rekey + " --output out --recipients-file partner.pub" + to_new_key, {"--new-key-file"});
  refused(2, rekey + " --output data.enc --force" + to_new_key, {"input"});
  refused(2, rekey + " --output other.key --force" + to_new_key, {"key"});
  refused(3, rekey + " --output out --new-key-file key --key-file other.key", {"wrong key"});
  fs::copy("other.key", "tree.enc/new");
  refused(2, "rekey --input tree.enc --output tree.enc/out" + to_new_key, {"inside"});
}

}  // namespace
}  // namespace aes_cluster
