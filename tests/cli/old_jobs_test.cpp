// Jobs that an earlier release left unfinished. tests/golden/README.md says how they were made.

#include <openssl/hmac.h>
#include <sys/stat.h>

#include <numeric>
#include <regex>

#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

std::string hmac(const EVP_MD* digest, const std::string& key, const std::string& message) {
  std::string code(static_cast<std::size_t>(EVP_MD_get_size(digest)), '\0');
  HMAC(digest, key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(),
       reinterpret_cast<unsigned char*>(code.data()), nullptr);
  return code;
}

// As src/format/journal.hpp has it. The first block of HKDF-Expand is the HMAC of its info and a byte 1.
std::string journal_signature(const std::string& lines) {
  std::string key(32, '\0');
  std::iota(key.begin(), key.end(), '\0');
  return to_hex(
      hmac(EVP_sha256(), hmac(EVP_sha512(), key, "aes_cluster journal key\1").substr(0, 32), lines));
}

class OldJobs : public Transcript {
 protected:
  static constexpr std::uint64_t file_bytes = 408894, a_bytes = 292, b_bytes = 692;

  OldJobs() {
    make_key();
    ok("seq 1 70000 >plain && mkdir -p data/sub && seq 1 100 >data/a && seq 1 200 >data/sub/b && "
       "chmod 644 data/a data/sub/b && ln -s a data/link");
  }

  void take(const std::string& folder) { ok(R"(cp -r "$SOURCE"/tests/golden/31210bc/)" + folder + "/. ."); }

  // Makes the journal name this test's copy of the input.
  void rebind_journal() {
    const std::string journal = read("out.aes_cluster-journal");
    const std::string lines = journal.substr(0, journal.size() - 65);
    ASSERT_EQ(journal, lines + journal_signature(lines) + "\n");
    struct stat input {};
    ASSERT_EQ(stat(path("plain").c_str(), &input), 0);
    const auto show = [](timespec time) { return to_string(time.tv_sec) + "." + to_string(time.tv_nsec); };
    const std::string stamp = to_string(input.st_ino) + " " + to_string(input.st_size) + " " +
                              show(input.st_mtim) + " " + show(input.st_ctim);
    const std::string rebound =
        std::regex_replace(lines, std::regex(R"("input":"[^"]*")"), R"("input":")" + stamp + '"');
    write("out.aes_cluster-journal", rebound + journal_signature(rebound) + "\n");
  }

  double resume(const std::string& command) {
    return ok(command + " --resume --json").number("resumed_bytes");
  }

  [[nodiscard]] std::string partial() const { return *files_starting("out.aes_cluster-partial").begin(); }
};

TEST_F(OldJobs, AStoppedFileResumes) {
  take("stopped-file");
  const std::string written = read(partial());
  ok("truncate -s " + to_string(sealed_size(file_bytes)) + " " + partial());
  rebind_journal();
  EXPECT_EQ(resume("aes_cluster --input plain --output out"), written.size() / chunk_size * chunk_size);
  EXPECT_GT(written.size(), chunk_size);
  EXPECT_TRUE(read("out").starts_with(written));
  check_decrypts("out", "plain");
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

TEST_F(OldJobs, OneWithAnotherVersionOfTheJournalStartsAfresh) {
  take("stopped-file");
  ok("sed -i '1s/1$/2/' out.aes_cluster-journal");
  const Outcome resumed = ok("aes_cluster --input plain --output out --resume");
  EXPECT_TRUE(resumed.says("another release began this job, so it starts afresh")) << resumed.transcript();
  check_decrypts("out", "plain");
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

TEST_F(OldJobs, StoppedPartsResume) {
  take("stopped-parts");
  const std::string first = read(partial() + "/000000");
  const std::uint64_t parts = files(partial()).size();
  rebind_journal();
  EXPECT_EQ(resume("aes_cluster --input plain --output out --split 17K"), parts * chunk_size);
  EXPECT_TRUE(read("out.parts/000000") == first);
  check_decrypts("out.parts", "plain");
  EXPECT_EQ(files_starting("out"), Names{"out.parts"});
}

TEST_F(OldJobs, AStoppedTreeResumes) {
  take("stopped-tree");
  ok("seq 1 170000 >data/large");
  const std::string finished = read(partial() + "/sub/b.enc");
  const std::string unfinished = read(partial() + "/large.enc");
  EXPECT_EQ(resume("aes_cluster --input data --output out"), a_bytes + b_bytes);
  EXPECT_TRUE(read("out/sub/b.enc") == finished);
  EXPECT_FALSE(read("out/large.enc").starts_with(unfinished));
  ok("aes_cluster verify --input out --against data");
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

TEST_F(OldJobs, AStoppedDecryptionOfATreeResumes) {
  take("stopped-tree-decryption");
  ok("seq 1 170000 >data/large");
  const std::string large = read("data/large");
  std::string sealed = reference_header();
  for (std::uint64_t chunk = 0; chunk * chunk_size <= large.size(); ++chunk)
    sealed += reference_chunk(chunk, large.substr(chunk * chunk_size, chunk_size));
  write("data.enc/large.enc", sealed);
  const std::uint64_t written = read(partial() + "/large").size();
  ok("truncate -r data/large " + partial() + "/large");

  EXPECT_EQ(resume("aes_cluster decrypt --input data.enc --output out"), a_bytes + b_bytes + written);
  EXPECT_GE(written, chunk_size);
  ok("diff -r --no-dereference data out");
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

TEST_F(OldJobs, AnIncompleteEncryptedTreeIsCompleted) {
  // A tree takes new files only from the path that it was made from.
  const std::string in_mnt = R"(unshare -rm bash -c 'mount --bind . /mnt && exec "$@"' - )";
  SKIP_UNLESS(run(in_mnt + "aes_cluster --version").status == 0, "this needs a mount namespace");
  take("incomplete");
  const std::string published = read("data.enc/a.enc");
  EXPECT_EQ(run("aes_cluster verify --input data.enc").status, 4);
  EXPECT_EQ(resume(in_mnt + "aes_cluster --input /mnt/data --output data.enc"), a_bytes);
  EXPECT_TRUE(read("data.enc/a.enc") == published);
  ok("aes_cluster verify --input data.enc --against data");
  EXPECT_EQ(files_starting("data.enc"), Names{"data.enc"});
}

TEST_F(OldJobs, AnIncompleteDecryptedTreeIsCompleted) {
  take("incomplete");
  const std::string job = "aes_cluster decrypt --input whole.enc --output out";
  EXPECT_EQ(resume(job), a_bytes);
  ok("diff -r --no-dereference data out");
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

TEST_F(OldJobs, AnOldMarkOutlastsAJobOnAList) {
  take("incomplete");
  const std::string job = "aes_cluster decrypt --input whole.enc --output out";
  EXPECT_EQ(resume("echo a | " + job + " --files-from -"), a_bytes);
  EXPECT_TRUE(exists("out.aes_cluster-incomplete"));
  resume("echo sub | " + job + " --files-from -");
  EXPECT_EQ(resume(job), a_bytes + b_bytes);
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

}  // namespace
}  // namespace aes_cluster::test
