#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

// IVs whose counter carries out of 32 and 64 bits, and wraps at 128, within the first 5000 blocks.
const Words carrying_ivs{"000102030405060708090a0bfffff001", "0001020304050607ffffffffffffef00",
                         "fffffffffffffffffffffffffffffffe"};

std::vector<Team> raw_teams() {
  std::vector<Team> teams;
  for (const int ranks : {1, 2, 3, 7}) {
    for (const char* io : {"posix", "mpiio", "scatter"}) teams.push_back({ranks, io});
  }
  return teams;
}

using RawSweep = TeamTranscript;
INSTANTIATE_TEST_SUITE_P(, RawSweep, testing::ValuesIn(raw_teams()), testing::PrintToStringParamName());

TEST_P(RawSweep, EqualsOpensslEnc) {
  const Words fragment_sizes{"1000", "4099", "33333"};
  make_file("data", 200003);
  for (std::size_t index = 0; index < 3; ++index) {
    const int bits = 128 + 64 * static_cast<int>(index);
    const std::string& iv = carrying_ivs[(index + static_cast<std::size_t>(GetParam().ranks)) % 3];
    const std::string options = " --format raw --key-file key --force --no-sync --iv " + iv +
                                " --fragment-size " + fragment_sizes[index];
    make_key(bits);
    ok("openssl enc -aes-" + to_string(bits) + "-ctr -K " + key_hex(bits) + " -iv " + iv +
       " -in data -out theirs");
    ok(team("--input data --output ours" + options) + " && cmp ours theirs");
    if (bits == 256) ok(team("decrypt --input theirs --output back" + options) + " && cmp back data");
  }
}

using Raw = Transcript;

TEST_F(Raw, CarriesThroughAll128Bits) {
  make_key();
  write("zeros", std::string(32, '\0'));
  const std::string job =
      "aes_cluster --input zeros --force --format raw --key-file key --fragment-size 1 --iv ";
  ok(job + "000000000000000000000000ffffffff");
  EXPECT_EQ(to_hex(read("zeros.enc").substr(16)), "641d1a3a80becff6f0f38f9764fdcf96");
  ok(job + "0000000000000000FFFFFFFFFFFFFFFF");
  EXPECT_EQ(to_hex(read("zeros.enc").substr(16)), "511dd5ef9a682b7da49f91c86c4f7ac3");
}

TEST_F(Raw, FewerBlocksThanRanks) {
  make_key();
  const std::string& iv = carrying_ivs[2];
  for (const std::uint64_t size : {0, 1, 17}) {
    make_file("data", size);
    ok(mpirun(3) + "aes_cluster --input data --force --format raw --key-file key --fragment-size 16 --iv " +
       iv);
    ok("openssl enc -aes-256-ctr -K " + key_hex() + " -iv " + iv + " -in data | cmp - data.enc");
  }
}

TEST_F(Raw, IsVerifiedOnlyAgainstTheOriginal) {
  make_key();
  make_file("data", 1000);
  const std::string raw = " --format raw --key-file key --iv " + carrying_ivs[0];
  ok("aes_cluster --input data" + raw);
  refused(2, "aes_cluster verify --input data.enc" + raw, {"--against"});
  ok("aes_cluster verify --input data.enc --against data" + raw);
  flip_bit("data.enc", 999);
  refused(4, "aes_cluster verify --input data.enc --against data" + raw, {"data"});
}

using PythonPeer = TeamTranscript;
INSTANTIATE_TEST_SUITE_P(, PythonPeer, testing::ValuesIn(each_transport()),
                         testing::PrintToStringParamName());

TEST_P(PythonPeer, ReadsOurFilesAndWeReadItsFiles) {
  SKIP_WITHOUT_PYTHON_PEER();
  const std::string peer = R"("$PYTHON" "$SOURCE/tests/cli/harness/cobblestone_peer.py" )";
  struct Case {
    int bits;
    std::uint64_t size;
    std::string context;
  };
  for (const auto& [bits, size, context] :
       {Case{256, 500001, "''"}, Case{128, 5 * chunk_size, "'run #7, é'"}, Case{256, 0, "x"}}) {
    make_key(bits);
    make_file("data", size);
    const std::string options = " --force --fragment-size 48K --context " + context;
    ok(team("--input data --output ours" + options));
    ok(peer + "decrypt key " + context + " <ours | cmp - data");
    ok(peer + "encrypt key " + context + " <data >theirs");
    ok(team("decrypt --input theirs --output back" + options) + " && cmp back data");
  }
}

}  // namespace
}  // namespace aes_cluster::test
