// Trees are written wherever their user may write: in an empty folder, at the top of a volume, and in a
// folder whose parent is closed.

#include <csignal>

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

struct Place {
  std::string name;
  std::string make{};  // a command that changes the empty folder "there"
  std::string mount{};
};
void PrintTo(const Place& place, std::ostream* out) { *out << place.name; }

class OutputPlaces : public Envelopes, public testing::WithParamInterface<Place> {
 protected:
  void SetUp() override {
    Envelopes::SetUp();
    seal_inputs();
    ok("mkdir ../mine");
    if (!GetParam().mount.empty()) {
      const auto refusal = mount_there(GetParam().mount);
      SKIP_UNLESS(!refusal, "cannot mount: " + refusal.value_or(""));
    }
    if (!GetParam().make.empty()) ok(GetParam().make);
    beside_ = files();
  }
  ~OutputPlaces() override { run("chmod -R u+w ."); }

  Outcome job(const std::string& arguments) {
    return ok(unprivileged() + "aes_cluster --output there " + arguments);
  }
  void check_no_working_file_is_left() {
    EXPECT_EQ(ok("find . -name '*.aes_cluster-*'").out, "");
    EXPECT_EQ(files(), beside_);
  }
  void empty_it() { ok("chmod -R u+w there && find there -mindepth 1 ! -name lost+found -delete"); }

  Names beside_;
};
INSTANTIATE_TEST_SUITE_P(, OutputPlaces,
                         testing::Values(Place{"empty_folder"}, Place{"closed_parent", "chmod 555 ."},
                                         Place{"top_of_a_volume", "mkdir there/lost+found",
                                               "mount -t tmpfs none there"}),
                         testing::PrintToStringParamName());

TEST_P(OutputPlaces, TakeARestoreAndKeepTheirInode) {
  const std::string inode = ok("stat -c %i there").out;
  for (const std::string input : {"tree.enc", "tree.tar.enc --unpack"}) {
    ok(unprivileged() + "aes_cluster decrypt --output there --input " + input);
    ok("diff -r -x lost+found tree there && aes_cluster verify --input tree.enc --against there");
    EXPECT_EQ(ok("stat -c %y there").out, ok("stat -c %y tree").out);
    EXPECT_EQ(ok("stat -c %i there").out, inode);
    check_no_working_file_is_left();
    refused(1, unprivileged() + "aes_cluster decrypt --output there --input " + input, {"already exists"});
    empty_it();
  }
}

TEST_P(OutputPlaces, TakeATreeItsUpdatesAndARewrap) {
  const std::string update =
      "--input tree --update --delete --checksums ../mine/sums" + as_recipient("partner");
  job(update + for_recipient("partner"));
  ok("echo more >>tree/small && rm tree/nothing && chmod 555 tree");
  job(update);
  EXPECT_EQ(ok("stat -c %a there").out, "555\n");
  ok("chmod 755 tree");
  job(update);
  ok(unprivileged() + "aes_cluster rewrap --input there" + as_recipient("partner") + for_recipient("escrow"));
  ok("aes_cluster verify --input there --against tree" + as_recipient("escrow"));
  EXPECT_EQ(ok("grep -c lost+found ../mine/sums || true").out, "0\n");
  check_no_working_file_is_left();
}

TEST_P(OutputPlaces, KeepAStoppedRestoresPlaintextOnTheirOwnFileSystem) {
  const std::string restore =
      "aes_cluster decrypt --input tree.enc --output there --fragment-size 64K --threads 1";
  fails(75, signalled_midway(SIGUSR1) + unprivileged() + restore);
  EXPECT_EQ(ok("find . -name '*aes_cluster-partial-*' -printf '%D\\n'").out, ok("stat -c %d there").out);
  EXPECT_GT(ok(unprivileged() + restore + " --resume --json").number("resumed_bytes"), 0);
  ok("diff -r -x lost+found tree there");
  check_no_working_file_is_left();
}

TEST_P(OutputPlaces, TakeSeveralRanksAndARelativeName) {
  ok(unprivileged() + mpirun(2) + "aes_cluster --input tree --output there --fragment-size 64K --no-timings");
  ok("echo more >>tree/small && cd there && " + unprivileged() +
     "aes_cluster --input ../tree --output . --update");
  ok("aes_cluster verify --input there --against tree");
  check_no_working_file_is_left();
}

using FoundFolder = Destination;

TEST_F(FoundFolder, IsClosedToThoseWhomTheOriginalShutOutAndNeverOpened) {
  ok("chmod 700 tree && chmod 644 tree/small && aes_cluster --input tree --output closed && chmod 755 tree "
     "&& aes_cluster --input tree --output open");
  ok("mkdir -m 775 a && aes_cluster decrypt --input closed --output a");
  ok("mkdir -m 700 b && aes_cluster decrypt --input open --output b");
  ok("mkdir -m 1777 c && aes_cluster decrypt --input open --output c");
  EXPECT_EQ(ok("stat -c %a a a/small b c").out, "700\n644\n700\n1777\n");
}

TEST_F(FoundFolder, OfAnotherUserGetsFilesThatAreClosedInstead) {
  SKIP_UNLESS(run("chown 4242 there && chmod 777 there").status == 0, "this needs root");
  ok("chmod 700 tree && chmod 644 tree/small && chmod 755 tree/sub && aes_cluster --input tree");
  ok("setpriv --bounding-set -all --inh-caps -all aes_cluster decrypt --input tree.enc --output there");
  EXPECT_EQ(ok("stat -c %a there there/small there/sub").out, "777\n600\n700\n");
}

}  // namespace
}  // namespace aes_cluster::test
