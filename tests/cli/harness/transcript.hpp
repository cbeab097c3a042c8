#pragma once

// Tests that read like a terminal session:
//
//   TEST_F(Keys, AWrongKeyIsRefused) {
//     make_file("data", 100);
//     ok("aes_cluster --input data");
//     ok("aes_cluster keygen --output other");
//     refused(3, mpirun(2) + "aes_cluster verify --input data.enc --key-file other", {"data.enc", "key"});
//   }
//
// Each test has an empty working folder and its own HOME. A step that goes wrong throws its transcript.
// AES_CLUSTER_PROGRAM names another build of the program to test.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <set>

#include "harness/process.hpp"

// With AES_CLUSTER_NO_SKIPS set, as in CI, a missing prerequisite is a failure.
#define SKIP_UNLESS(condition, why)                                      \
  do {                                                                   \
    if (condition) break;                                                \
    if (std::getenv("AES_CLUSTER_NO_SKIPS") != nullptr) FAIL() << (why); \
    GTEST_SKIP() << (why);                                               \
  } while (false)

#define SKIP_WITHOUT_PYTHON_PEER()                                                  \
  SKIP_UNLESS(run(R"("$PYTHON" -c 'import cryptography.cobblestone')").status == 0, \
              "needs Python's cryptography 50 or later, which scripts/test installs")

#define SKIP_WITHOUT_FUSE() \
  SKIP_UNLESS(can_mount(), "needs /dev/fuse, fusermount3 and a build with libfuse 3")

namespace aes_cluster::test {

using Names = std::set<std::string>;
using Words = std::vector<std::string>;
using std::to_string;

constexpr std::uint64_t kib = 1024, mib = kib * kib, gib = kib * mib;
constexpr std::uint64_t header_size = 56, chunk_size = 16384, sealed_chunk_size = 16400;

constexpr std::uint64_t chunk_offset(std::uint64_t chunk) { return header_size + chunk * sealed_chunk_size; }
constexpr std::uint64_t sealed_size(std::uint64_t plain) {
  return header_size + plain + 16 * (plain / chunk_size + 1);
}

// The key in the file "key" that make_key writes: the bytes 00, 01, ... as hex.
std::string key_hex(int bits = 256);

// Prefixes of a command line. One rank runs with no launcher.
std::string mpirun(int ranks);
std::string with_fault(const std::string& fault);  // fault_shim.cpp has the syntax
std::string unprivileged();                        // root may do anything, unless it gives that up

// The options that make a job read and write with O_DIRECT, whatever its size.
inline const std::string direct_modes = " --read-mode direct --write-mode direct";
// Those that make it read in place. Mapped writes would get past the fault shim.
inline const std::string in_place_mode = " --read-mode mapped";

struct Team {
  int ranks = 1;
  std::string io;
  bool direct = false;
  bool in_place = false;

  // "mpirun -n 3 aes_cluster ARGUMENTS --io scatter"
  [[nodiscard]] std::string command(const std::string& arguments) const;
};
void PrintTo(const Team& team, std::ostream* out);
std::vector<Team> each_transport();
// Those, and teams that use direct I/O or read in place.
std::vector<Team> each_data_path();

class Transcript : public testing::Test {
 protected:
  Transcript();
  ~Transcript() override;

  Process start(const std::string& command);
  Outcome run(const std::string& command, double timeout_seconds = 60);
  Outcome ok(const std::string& command, double timeout_seconds = 60);
  // Exits with `code` within 10 seconds, with one message, and the message or its hint has all the words.
  Outcome fails(int code, const std::string& command, const Words& words = {});
  // For a job that names each of its failures: it exits with `code`, and says all the words.
  Outcome lists(int code, const std::string& command, const Words& words = {});
  // Fails, and leaves every file of the working folder as it was, but for the default timing logs.
  Outcome refused(int code, const std::string& command, const Words& words = {});
  // Succeeds, and no rank takes 512 MiB.
  void check_memory(const std::string& command);
  static void check_failure(const Outcome& outcome, int code, const Words& words);

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return root_ / "work" / name; }
  [[nodiscard]] std::filesystem::path home() const { return root_ / "home"; }
  // Beside the working folder, for files that are the test's and not the user's.
  [[nodiscard]] std::string aside(const std::string& name) const { return root_ / name; }

  [[nodiscard]] bool exists(const std::string& name) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] Names files(const std::string& folder = ".") const;  // all but the default timing logs
  [[nodiscard]] Names files_starting(const std::string& prefix) const;
  void write(const std::string& name, const std::string& bytes) const;
  void write_at(const std::string& name, std::uint64_t offset, const std::string& bytes) const;
  void flip_bit(const std::string& name, std::uint64_t offset) const;
  std::string make_file(const std::string& name,
                        std::uint64_t size) const;  // random, seeded by name and size
  // Writes "key", and makes it the key of every later command.
  void make_key(int bits = 256);
  // Whether this machine lets this user mount, and the program was built for it.
  bool can_mount();
  // Throws unless `sealed` decrypts, in a plain single process, to exactly `plain`.
  void check_decrypts(const std::string& sealed, const std::string& plain, const std::string& options = "");

  Environment environment;

 private:
  [[nodiscard]] Names snapshot() const;

  std::filesystem::path root_;
  int commands_ = 0;
};

class TeamTranscript : public Transcript, public testing::WithParamInterface<Team> {
 protected:
  static std::string team(const std::string& arguments) { return GetParam().command(arguments); }
};

}  // namespace aes_cluster::test
