// Kills a job before its first call that changes the disk, then the same job before its second, and so on to
// its end. After each kill the input may change, and a user resumes and does what the hints say.
// AES_CLUSTER_SEED chooses the changes.

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <random>

#include "harness/in_memory.hpp"

namespace aes_cluster::test {
namespace {

namespace fs = std::filesystem;

enum class Shape { tree, file, parts };
enum class Start {
  fresh,
  failing,     // some of the input is away, so this job publishes an incomplete tree
  resumed,     // an earlier job was killed after a checkpoint
  restarted,   // the same, but this job runs without --resume
  completing,  // an earlier job published an incomplete tree
  replacing,   // the same, and some of the published files have changed, which takes --force
};

struct Scenario {
  std::string name;
  Shape shape;
  bool encrypts;
  Start start;
  bool direct = false;
  bool per_node = false;
};
void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

// The mode, the time and the contents of each thing in a tree, by its path. The root's is ".".
using Listing = std::map<std::string, std::string>;

std::string describe(const fs::path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return "nothing";
  std::ostringstream line;
  line << std::oct << status.st_mode << std::dec << ' ' << status.st_mtim.tv_sec << '.'
       << status.st_mtim.tv_nsec;
  if (S_ISREG(status.st_mode)) line << ' ' << std::hash<std::string>()(read_file(path));
  if (S_ISLNK(status.st_mode)) line << ' ' << fs::read_symlink(path);
  return line.str();
}

Listing listing_of(const fs::path& root) {
  if (!fs::exists(root)) return {};
  Listing listing{{".", describe(root)}};
  if (!fs::is_directory(root)) return listing;
  for (const auto& entry : fs::recursive_directory_iterator(root))
    listing[entry.path().lexically_relative(root)] = describe(entry.path());
  return listing;
}

class KillsAtEachCall : InMemory, public Transcript, public testing::WithParamInterface<Scenario> {
 protected:
  KillsAtEachCall() { environment["KILLER"] = KILLER_PATH; }
  ~KillsAtEachCall() override { run("chmod -R u+rwX .."); }

  // Returns false once the job has fewer calls than that.
  bool kill_and_recover(int call, unsigned seed) {
    std::seed_seq seeds{seed, static_cast<unsigned>(call)};
    random_.seed(seeds);
    set_up();
    const Listing published = listing_of(path(target()));
    const Outcome job = step(run(unprivileged() + "$KILLER " + to_string(call) + " " + command()));
    const bool killed = job.status == 128 + SIGKILL;
    const bool failing = scenario_.start == Start::failing;
    EXPECT_TRUE(killed || job.status == (failing ? 4 : 0));
    check_kept(published);
    if (failing) bring_back_ciphertext();
    if (killed || failing) {
      if (!scenario_.encrypts || listing_of(path(target())) != published) check_whole_if_it_seems_so();
      note_what_is_published();
      const auto ciphertexts = ciphertexts_by_salt();
      change_input();
      resume();
      check_no_keystream_is_reused(ciphertexts);
    }
    check_end();
    return killed;
  }

  std::string story;  // of the present kill, for a failure's message

 private:
  const Scenario& scenario_ = GetParam();
  [[nodiscard]] bool is_tree() const { return scenario_.shape == Shape::tree; }
  [[nodiscard]] std::string target() const {
    return output_ + (scenario_.shape == Shape::parts ? ".parts" : "");
  }

  // A checkpoint follows every fragment.
  [[nodiscard]] std::string command() const {
    const std::string job = !scenario_.encrypts               ? "decrypt --input sealed"
                            : scenario_.shape == Shape::parts ? "--input data --split 400K"
                                                              : "--input data";
    return "aes_cluster " + job + " --output " + output_ + (resumes_ ? " --resume" : "") +
           (forces_ ? " --force" : "") + (scenario_.direct ? direct_modes : "") +
           (scenario_.per_node ? " --per-node" : "") +
           " --backend cpu --threads 2 --fragment-size 256K --checkpoint-interval 0.000001";
  }

  Outcome step(Outcome outcome) {
    story += outcome.transcript();
    return outcome;
  }

  void set_up() {
    story.clear();
    versions_.clear();
    must_stay_.clear();
    output_ = "out";
    resumes_ = forces_ = resealed_ = false;
    ok("chmod -R u+rwX .. && rm -rf ./* ../moved ../command-* && mkdir ../moved");
    make_key();
    make_input();
    note_versions();
    if (!scenario_.encrypts) seal_input();
    if (scenario_.start == Start::resumed || scenario_.start == Start::restarted) {
      ASSERT_EQ(
          step(run(unprivileged() + with_fault("call=write file=partial after=600000 signal=9") + command()))
              .status,
          128 + SIGKILL);
      ASSERT_TRUE(exists("out.aes_cluster-journal"));
    } else if (scenario_.start == Start::failing) {
      take_ciphertext_away();
    } else if (scenario_.start != Start::fresh) {
      publish_incomplete_tree();
    }
    resumes_ = scenario_.start == Start::resumed || exists("out");
    note_versions();
    note_what_is_published();
  }

  void make_input() {
    if (!is_tree()) {
      write("data", large_);
      ok("chmod 440 data");
      return;
    }
    write("data/large", large_);
    write("data/locked/small", "in a folder that its owner may not write to");
    write("data/small", large_.substr(7, 20000));
    write("data/nothing", "");
    ok("cd data && mkdir empty && ln -s small link && chmod 400 small && chmod 550 locked .");
  }

  void seal_input() {
    ok("chmod -R u+rwX sealed; rm -rf sealed; aes_cluster --backend cpu --input data --output sealed");
  }

  void take_ciphertext_away() {
    ok("cd sealed && chmod u+w . locked && mv large.enc locked/small.enc ../../moved");
  }
  void bring_back_ciphertext() { ok("mv ../moved/large.enc sealed && mv ../moved/small.enc sealed/locked"); }

  void publish_incomplete_tree() {
    if (!scenario_.encrypts) {
      take_ciphertext_away();
      EXPECT_EQ(step(run(unprivileged() + command())).status, 4);
      bring_back_ciphertext();
      return;
    }
    forces_ = scenario_.start == Start::replacing;
    ok(forces_ ? "chmod 0 data/locked" : "chmod 0 data/locked data/large");
    EXPECT_EQ(step(run(unprivileged() + command())).status, 1);
    // The user deletes a file because it is safe in the tree.
    ok("cd data && chmod 750 locked large . && rm nothing && chmod 550 locked .");
    if (!forces_) return;
    change_file("data/large", Change::contents);
    change_file("data/small", Change::size);
  }

  enum class Change { contents, size, add, remove };

  void change_file(const std::string& name, Change change) {
    if (!exists(name) || (change == Change::contents && read(name).empty())) return;
    const fs::path folder = path(name).parent_path();
    const auto time = fs::last_write_time(path(name));
    const fs::perms mode = fs::status(path(name)).permissions();
    const fs::perms folder_mode = fs::status(folder).permissions();
    fs::permissions(path(name), fs::perms::owner_write, fs::perm_options::add);
    fs::permissions(folder, fs::perms::owner_write, fs::perm_options::add);
    if (change == Change::contents) flip_bit(name, random_() % fs::file_size(path(name)));
    if (change == Change::size) write_at(name, fs::file_size(path(name)), "more");
    if (change == Change::add) write(name + "-new", "new");
    fs::last_write_time(path(name), time);
    fs::permissions(path(name), mode);
    if (change == Change::remove) fs::remove(path(name));
    fs::permissions(folder, folder_mode);
    const Words verbs{"flips a bit of", "lengthens", "adds a file beside", "removes"};
    story += "\nThe test " + verbs.at(static_cast<std::size_t>(change)) + " " + name + ".\n";
  }

  void change_input() {
    const Words names =
        is_tree() ? Words{"data/large", "data/small", "data/locked/small", "data/nothing"} : Words{"data"};
    const auto changes = random_() % 3;
    for (std::uint64_t i = 0; i < changes; ++i) {
      const std::string& name = names[random_() % names.size()];
      change_file(name, static_cast<Change>(random_() % (is_tree() ? 4 : 2)));
    }
    resealed_ = changes != 0 && !scenario_.encrypts;
    if (resealed_) seal_input();
  }

  void resume() {
    resumes_ = true;
    for (int attempt = 0; attempt < 3; ++attempt) {
      const Outcome outcome = step(run(unprivileged() + command()));
      if (outcome.status == 0) return;
      ASSERT_TRUE(follow_hints(outcome)) << "there is no hint to follow";
    }
    FAIL() << "the hints lead nowhere";
  }

  bool follow_hints(const Outcome& outcome) {
    if (outcome.says("hint: run without --resume")) {
      resumes_ = false;
    } else if (outcome.says("hint: add --force")) {
      forces_ = true;
    } else if (outcome.says("hint: move it away")) {
      for (const std::string& line : outcome.lines("aes_cluster: out/")) {
        const std::string name = "out/" + line.substr(0, line.find(": "));
        ok("chmod u+w $(dirname " + name + ") && mv --backup=numbered " + name + " ../moved");
      }
    } else if (outcome.says("hint: choose another name") && (!is_tree() || resealed_)) {
      // The job had published its output, which has been checked. A new encrypted tree must not add to it.
      output_ = "other";
      for (const std::string& name : std::exchange(must_stay_, {}))
        EXPECT_TRUE(exists("out/" + name)) << name;
    } else {
      return false;
    }
    return true;
  }

  // What the output gives back, or nothing if it does not pass for whole.
  std::optional<Listing> restore() {
    if (!exists(target())) return std::nullopt;
    if (!scenario_.encrypts)
      return exists(output_ + ".aes_cluster-incomplete") ? std::nullopt
                                                         : std::optional(listing_of(path(target())));
    const Outcome outcome =
        step(run("chmod -R u+rwX ../back 2>&-; rm -rf ../back*; aes_cluster verify --backend cpu --input " +
                 target() + " && aes_cluster decrypt --backend cpu --output ../back --input " + target()));
    return outcome.status == 0 ? std::optional(listing_of(aside("back"))) : std::nullopt;
  }

  // It has all of the input, and beyond that only files that the input once had.
  void check_matches_input(Listing restored) {
    for (const std::string& name : must_stay_) EXPECT_TRUE(restored.contains(name)) << name << " is lost";
    Listing input = listing_of(path("data"));
    // A single file holds no time, so its plaintext has that of the ciphertext.
    for (Listing* listing : {&input, &restored}) {
      std::string& line = listing->at(".");
      if (!fs::is_directory(path("data"))) line.erase(line.find(' '), line.rfind(' ') - line.find(' '));
    }
    std::erase_if(restored, [&](const auto& entry) {
      return !input.contains(entry.first) && versions_[entry.first].contains(entry.second);
    });
    EXPECT_EQ(restored, input);
  }

  void check_whole_if_it_seems_so() {
    if (const auto restored = restore()) check_matches_input(*restored);
  }

  void check_end() {
    const auto restored = restore();
    ASSERT_TRUE(restored) << "the output is not whole";
    check_matches_input(*restored);
    Names left = files();
    for (const char* name : {"key", "data", "sealed", "out", "out.parts"}) left.erase(name);
    left.erase(target());
    // An abandoned output keeps its mark, and the stopped job that its own input could still resume.
    if (resealed_ && output_ != "out") {
      left.erase("out.aes_cluster-incomplete");
      if (left.contains("out.aes_cluster-journal"))
        std::erase_if(left, [](const std::string& name) { return name.starts_with("out.aes_cluster-"); });
    }
    EXPECT_EQ(left, Names{});
  }

  // No kill takes a name from a published tree, or changes a file there that --force does not cover.
  void check_kept(const Listing& published) {
    for (const auto& [name, before] : published) {
      const fs::path now = path(target()) / name;
      EXPECT_TRUE(fs::exists(fs::symlink_status(now))) << name;
      if (forces_ || name == "aes_cluster.manifest" || !fs::is_regular_file(fs::symlink_status(now)))
        continue;
      EXPECT_EQ(describe(now), before) << name;
    }
  }

  void note_versions() {
    for (const auto& [name, version] : listing_of(path("data"))) versions_[name].insert(version);
  }

  void note_what_is_published() {
    for (const auto& [name, versions] : versions_) {
      if (is_tree() && exists("out/" + name + (scenario_.encrypts ? ".enc" : ""))) must_stay_.insert(name);
    }
  }

  // Those that are partial and those that are published.
  [[nodiscard]] std::map<std::string, std::string> ciphertexts_by_salt() const {
    std::map<std::string, std::string> found;
    if (!scenario_.encrypts) return found;
    for (const auto& entry : fs::recursive_directory_iterator(path("."))) {
      const std::string name = entry.path().lexically_relative(path("."));
      if (!name.starts_with("o") || !fs::is_regular_file(entry.symlink_status())) continue;
      const std::string bytes = read_file(entry.path());
      if (bytes.size() > header_size && bytes.find_first_not_of('\0') < 24)
        found[bytes.substr(0, 24)] = bytes;
    }
    return found;
  }

  // Two ciphertexts with one salt must agree wherever the first had been written.
  void check_no_keystream_is_reused(const std::map<std::string, std::string>& earlier) const {
    for (const auto& [salt, bytes] : ciphertexts_by_salt()) {
      const auto found = earlier.find(salt);
      if (found == earlier.end() || salt.starts_with("aes_cluster")) continue;
      const char* const before = found->second.data();
      const char* const after = bytes.data();
      for (std::size_t at = 0, end = std::min(bytes.size(), found->second.size()); at < end; ++at) {
        if (before[at] != 0 && before[at] != after[at]) FAIL() << "a keystream is used again at byte " << at;
      }
    }
  }

  const std::string large_ = make_file("data", mib + 1000);  // a tree's files are small up to 1 MiB
  std::mt19937_64 random_;
  std::string output_;
  bool resumes_ = false;
  bool forces_ = false;
  bool resealed_ = false;                  // the input of the decryption was encrypted anew after the kill
  std::map<std::string, Names> versions_;  // all that each path of the input has held
  Names must_stay_;
};

INSTANTIATE_TEST_SUITE_P(
    , KillsAtEachCall,
    testing::Values(Scenario{"encrypt_tree", Shape::tree, true, Start::fresh},
                    Scenario{"encrypt_tree_resumed", Shape::tree, true, Start::resumed},
                    Scenario{"encrypt_tree_restarted", Shape::tree, true, Start::restarted},
                    Scenario{"encrypt_tree_completing", Shape::tree, true, Start::completing},
                    Scenario{"encrypt_tree_replacing", Shape::tree, true, Start::replacing},
                    Scenario{"decrypt_tree", Shape::tree, false, Start::fresh},
                    Scenario{"decrypt_tree_failing", Shape::tree, false, Start::failing},
                    Scenario{"decrypt_tree_resumed", Shape::tree, false, Start::resumed},
                    Scenario{"decrypt_tree_completing", Shape::tree, false, Start::completing},
                    Scenario{"encrypt_file", Shape::file, true, Start::fresh},
                    Scenario{"encrypt_file_resumed", Shape::file, true, Start::resumed},
                    Scenario{"decrypt_file", Shape::file, false, Start::fresh},
                    Scenario{"encrypt_parts", Shape::parts, true, Start::fresh},
                    Scenario{"encrypt_parts_resumed", Shape::parts, true, Start::resumed},
                    Scenario{"encrypt_file_direct", Shape::file, true, Start::fresh, true},
                    Scenario{"encrypt_parts_resumed_direct", Shape::parts, true, Start::resumed, true},
                    Scenario{"decrypt_tree_direct", Shape::tree, false, Start::fresh, true},
                    Scenario{"encrypt_file_per_node", Shape::file, true, Start::fresh, false, true},
                    Scenario{"encrypt_tree_per_node", Shape::tree, true, Start::fresh, false, true},
                    Scenario{"decrypt_file_per_node", Shape::file, false, Start::fresh, false, true}),
    testing::PrintToStringParamName());

TEST_P(KillsAtEachCall, EndRight) {
  SKIP_UNLESS(run("$KILLER 1 true").status == 0, "this needs ptrace and seccomp");
  const char* const chosen = std::getenv("AES_CLUSTER_SEED");
  const auto seed = static_cast<unsigned>(chosen != nullptr ? std::stoul(chosen) : 1);
  int call = 1;
  while (kill_and_recover(call, seed) && !HasFailure()) ++call;
  ASSERT_FALSE(HasFailure()) << "at call " << call << " with AES_CLUSTER_SEED=" << seed << story;
  std::cout << call - 1 << " kills\n";
  EXPECT_GT(call, 25);
}

}  // namespace
}  // namespace aes_cluster::test
