// No torn or empty output passes as good.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

// A file that a program has mapped. Its first page is dirty, so a change to it shows in none of its times.
class Mapping {
 public:
  explicit Mapping(const std::filesystem::path& path) {
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (page == MAP_FAILED) throw std::runtime_error("cannot map " + path.string());
    byte_ = static_cast<char*>(page);
    flip();
    flip();
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(const_cast<char*>(byte_), 1); }

  void flip() { *byte_ = static_cast<char>(*byte_ ^ 1); }

 private:
  volatile char* byte_;
};

class ChangingInput : public Transcript {
 protected:
  ChangingInput() {
    make_key();
    make_file("tree/data", 3 * mib);
    write("tree/other", "this one stays as it is");
  }

  // Makes the change when the job has read the start of tree/data, and has not yet read its end.
  Outcome run_with(const std::function<void()>& change, const std::string& command) {
    Process job = start(with_fault("call=read file=tree/data$ rank=0 after=300000 hold=../held") + command +
                        " --threads 1 --fragment-size 64K");
    job.wait_until([&] { return exists("../held"); });
    change();
    ok("rm ../held");
    return job.wait(20);
  }

  void check_each_change_fails(const std::string& command, const std::string& leaves_no) {
    const auto check = [&](const Outcome& outcome) {
      EXPECT_EQ(outcome.status, 4) << outcome.transcript();
      EXPECT_TRUE(outcome.says("tree/data: ") && outcome.says("changed")) << outcome.transcript();
      EXPECT_FALSE(exists(leaves_no));
      ok("rm -rf out* && cp ../data tree/data");
    };
    ok("cp tree/data ../data");
    check(run_with([&] { flip_bit("tree/data", 0); }, command));
    check(run_with([&] { ok("echo more >>tree/data"); }, command));
    Mapping mapping(path("tree/data"));
    check(run_with([&] { mapping.flip(); }, command));
  }

  const std::string raw = " --format raw --iv 000102030405060708090a0b0c0d0e0f";
};

TEST_F(ChangingInput, FailsAFile) {
  check_each_change_fails("aes_cluster --input tree/data --output out", "out");
  check_each_change_fails("aes_cluster --input tree/data --output out --no-sync" + raw, "out");
}

TEST_F(ChangingInput, FailsParts) {
  check_each_change_fails("aes_cluster --input tree/data --output out --split 1M", "out.parts");
}

TEST_F(ChangingInput, FailsStandardOutput) {
  check_each_change_fails("aes_cluster --input tree/data --output - >/dev/null", "out");
  check_each_change_fails("aes_cluster decrypt --input tree/data --output - >../stream" + raw, "out");
}

TEST_F(ChangingInput, FailsItsEntryInATree) {
  const auto check = [&](const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 4);
    EXPECT_TRUE(outcome.says("tree/data: ")) << outcome.transcript();
    EXPECT_EQ(files("tree.enc"), (Names{"aes_cluster.manifest", "other.enc"}));
  };
  const std::string job = "aes_cluster --input tree --resume";
  check(run_with([&] { flip_bit("tree/data", 0); }, job));
  check(run_with([&] { ok("echo more >>tree/data"); }, job));
  std::optional<Mapping> mapping;
  check(run_with([&] { mapping.emplace(path("tree/data")); }, job));
  check(run(job));
  mapping.reset();
  ok(job + " && aes_cluster verify --input tree.enc --against tree");
}

TEST_F(ChangingInput, FailsOnSeveralRanks) {
  Mapping mapping(path("tree/data"));
  for (const Team& team : {Team{2, "posix"}, Team{2, "scatter"}}) {
    const Outcome outcome = run_with([&] { mapping.flip(); }, team.command("--input tree/data --output out"));
    check_failure(outcome, 4, {"tree/data: changed"});
    EXPECT_FALSE(exists("out"));
  }
}

TEST_F(ChangingInput, FailsTheComparisonWithAnOriginal) {
  ok("aes_cluster --input tree --output sealed && cp tree/data ../data");
  for (const std::string verify : {"aes_cluster verify --input sealed --against tree",
                                   "aes_cluster verify --input sealed/data.enc --against tree/data"}) {
    const auto check = [&](const Outcome& outcome) {
      EXPECT_EQ(outcome.status, 4) << outcome.transcript();
      EXPECT_TRUE(outcome.says("changed") || outcome.says("differs")) << outcome.transcript();
      ok("cp ../data tree/data");
    };
    check(run_with([&] { flip_bit("tree/data", 0); }, verify));
    check(run_with([&] { ok("echo new >../new && mv ../new tree/data"); }, verify));
    // When its folder is renamed, the file that is being read keeps all its times.
    check(run_with([&] { ok("mv tree ../old && cp -r ../old tree && echo new >tree/data"); }, verify));
    ok("rm -r ../old");
    Mapping mapping(path("tree/data"));
    check(run_with([&] { mapping.flip(); }, verify));
  }
}

// A user who trusts the comparison deletes the whole original next.
TEST_F(ChangingInput, FailsTheComparisonOfATreeEvenInAFileThatIsDone) {
  ok("aes_cluster --input tree --output sealed");
  const std::string verify = "aes_cluster verify --input sealed --against tree";
  Outcome outcome = run_with([&] { write("tree/new", "never encrypted"); }, verify);
  EXPECT_EQ(outcome.status, 4);
  EXPECT_TRUE(outcome.says("tree: changed")) << outcome.transcript();
  ok("rm tree/new");
  outcome = run_with([&] { flip_bit("tree/other", 0); }, verify);
  EXPECT_EQ(outcome.status, 4);
  EXPECT_TRUE(outcome.says("tree/other: changed")) << outcome.transcript();
}

TEST_F(ChangingInput, FailsTheComparisonOfAListedFolderThatGainsAFile) {
  ok("mkdir tree/sub && aes_cluster --input tree --output sealed && printf 'data\\nsub\\n' >../list");
  const std::string verify = "aes_cluster verify --input sealed --against tree --files-from ../list";
  EXPECT_EQ(run_with([&] { write("tree/unlisted", "it is left out"); }, verify).status, 0);
  const Outcome outcome = run_with([&] { write("tree/sub/new", "never encrypted"); }, verify);
  EXPECT_EQ(outcome.status, 4);
  EXPECT_TRUE(outcome.says("tree/sub: changed")) << outcome.transcript();
}

TEST_F(ChangingInput, FailsWhenItIsRedirectedToStandardInput) {
  const auto check = [&](const std::function<void()>& change) {
    Process job = start(with_fault("call=write file=partial after=300000 hold=../held") +
                        "aes_cluster --input - --output out --threads 1 --fragment-size 64K <tree/data");
    job.wait_until([&] { return exists("../held"); });
    change();
    ok("rm ../held");
    check_failure(job.wait(20), 4, {"standard input: changed"});
    EXPECT_FALSE(exists("out"));
  };
  check([&] { flip_bit("tree/data", 0); });
  check([&] { ok("touch -r tree/data ../time && echo x 1<>tree/data && touch -r ../time tree/data"); });
  Mapping mapping(path("tree/data"));
  check([&] { mapping.flip(); });
}

TEST_F(ChangingInput, LeavesAStreamThatDoesNotVerify) {
  const auto check = [&](const std::function<void()>& change) {
    EXPECT_EQ(run_with(change, "aes_cluster --input tree/data --output - >stream").status, 4);
    EXPECT_EQ(run("aes_cluster verify --input stream").status, 4);
  };
  check([&] { flip_bit("tree/data", 0); });
  Mapping mapping(path("tree/data"));
  check([&] { mapping.flip(); });
}

TEST_F(ChangingInput, FailsAResumedJob) {
  const std::string job = "aes_cluster --input tree/data --output out --resume";
  Mapping mapping(path("tree/data"));
  fails(75, with_fault("call=write file=partial delay=20 after=100000 signal=15") + job +
                " --threads 1 --fragment-size 32K");
  check_failure(run_with([&] { mapping.flip(); }, job), 4, {"tree/data: "});
  EXPECT_FALSE(exists("out"));
}

TEST_F(ChangingInput, IsNotOneThatIsMerelyMapped) {
  const Mapping mapping(path("tree/data"));
  ok("aes_cluster --input tree/data --output - >out && aes_cluster verify --input out --against tree/data");
  ok("aes_cluster --input tree/data --output out --split 1M");
  check_decrypts("out.parts", "tree/data");
  ok("{ head -c 5 >/dev/null; aes_cluster --input - --output rest; } <tree/data && tail -c +6 tree/data "
     ">tail");
  check_decrypts("rest", "tail");
}

using EmptyPipes = Transcript;

TEST_F(EmptyPipes, ReplaceNoData) {
  make_key();
  make_file("data", 1000);
  ok("aes_cluster --input data");
  const std::string raw = " --format raw --iv 000102030405060708090a0b0c0d0e0f";
  for (const std::string& job :
       Words{"aes_cluster", "aes_cluster" + raw, "aes_cluster decrypt" + raw, mpirun(2) + "aes_cluster"})
    refused(1, "true | " + job + " --input - --output data.enc --force", {"data.enc", "was empty"});
  for (const std::uint64_t size : {std::uint64_t{1}, sealed_size(0)}) {
    make_file("tiny", size);
    refused(1, "true | aes_cluster --input - --output tiny --force", {"tiny", "was empty"});
  }
  refused(1, "aes_cluster --input <(true) --output data.enc --force", {"was empty"});
  refused(4, "true | aes_cluster decrypt --input - --output data --force", {"truncated"});
  refused(4, "true | aes_cluster decrypt --input - --output data --force --salvage", {"truncated"});
}

TEST_F(EmptyPipes, AreEncryptedWhereNothingIsLost) {
  make_key();
  write("empty", "");
  ok("touch out");
  for (int round = 0; round < 2; ++round) ok("true | aes_cluster --input - --output out --force");
  check_decrypts("out", "empty");
}

using Descriptors = Transcript;

TEST_F(Descriptors, AreNotReplacedByForce) {
  make_key();
  make_file("data", 1000);
  ok("aes_cluster --input data && ln -s /proc/self/fd fd && ln -s /proc/self/fd/1 stdout && "
     "ln -s stdout chained && ln -s fd/1 through && ln -s /proc/self/fd/99 closed");
  for (const std::string link : {"stdout", "chained", "through", "closed", "fd/1"}) {
    refused(1, "aes_cluster decrypt --input data.enc --force --output " + link, {link, "--output -"});
    refused(1, "aes_cluster verify --input data.enc --force --timings " + link, {link});
  }
}

}  // namespace
}  // namespace aes_cluster::test
