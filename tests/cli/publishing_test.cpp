// An output takes its name wherever that can be done, and a job finds out first where it cannot.

#include <csignal>

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

class Publishing : public Destination, public testing::WithParamInterface<JobKind> {
 protected:
  Publishing() { seal_inputs(); }

  void check_refused_before_the_work(const std::string& command, const Words& words) {
    refused(1, with_fault("call=write file=partial tally=../writes") + command, words);
    EXPECT_FALSE(exists("../writes"));
  }

  const JobKind& kind = GetParam();
};
INSTANTIATE_TEST_SUITE_P(, Publishing, testing::ValuesIn(each_job()), testing::PrintToStringParamName());

TEST_P(Publishing, WorksInADropFolder) {
  const std::string job = unprivileged() + kind.command;
  const auto in_drop_folder = [&](const std::function<void()>& steps) {
    ok("chmod 333 there");
    steps();
    ok("chmod 755 there");
    check_output(kind);
  };
  in_drop_folder([&] { ok(job); });
  for (const int signal : {SIGUSR1, SIGKILL}) {
    for (const std::string again : {"", kind.resumable ? " --resume" : " --force"}) {
      SCOPED_TRACE(to_string(signal) + again);
      in_drop_folder([&] {
        EXPECT_EQ(run(signalled_midway(signal) + job).status, signal == SIGKILL ? 128 + SIGKILL : 75);
        ok(job + again);
      });
    }
  }
}

TEST_P(Publishing, IsRefusedAtTheStartWhereNothingCanBeRenamed) {
  for (const int cause : {EPERM, ENOSYS}) {
    stand_in("no-links no-rename=" + to_string(cause));
    check_refused_before_the_work(kind.command, {"there/out", "cannot rename", "another file system"});
  }
}

TEST_P(Publishing, NeedsToRenameAFolderOnlyForAFolder) {
  stand_in("no-folder-rename");
  if (kind.makes_folder) return check_refused_before_the_work(kind.command, {"there/out", "cannot rename"});
  ok(kind.command);
  check_output(kind);
}

TEST_P(Publishing, NeedsToReplaceOnlyForForce) {
  stand_in("no-replace no-rename-flags no-links");
  if (kind.resumable) {
    fails(75, signalled_midway(SIGUSR1) + kind.command);
    fails(75, signalled_midway(SIGUSR1) + kind.command + " --resume");
  }
  ok(kind.command + (kind.resumable ? " --resume" : ""));
  check_refused_before_the_work(kind.command + " --force", {"there/out", "already exists"});
  check_output(kind);
}

TEST_P(Publishing, LeavesAloneWhatTookTheNameMeanwhile) {
  for (const char* words :
       {"no-rename-flags", "no-rename-flags link-is-symlink", "no-rename-flags no-links"}) {
    SCOPED_TRACE(words);
    stand_in(words);
    Process job = start(held_midway() + kind.command);
    wait_until_held(job);
    // A plain rename would replace either of these.
    ok((kind.makes_folder ? "mkdir " : ": >") + kind.output);
    const Outcome outcome = release(job);
    check_failure(outcome, 1, {kind.output, "already exists"});
    ok("test -n \"$(find " + kind.output + " -maxdepth 0 -empty)\" && rm -d " + kind.output);
    // A pipe cannot be read again, so its output is kept.
    EXPECT_EQ(outcome.says("the whole output is in"), kind.name == "pipe");
    ok(kind.name == "pipe" ? "mv there/*partial* there/out" : kind.command);
    check_output(kind);
  }
}

TEST_P(Publishing, IsUndoneIfTheNameCannotBeSynced) {
  const std::string fault =
      with_fault("call=sync file=/there$ errno=" + to_string(EIO) + " when=" + kind.output);
  fails(1, fault + kind.command, {"there/out", "Input/output error"});
  EXPECT_FALSE(exists(kind.output));
  ok(kind.name == "pipe" ? "mv there/*partial* there/out" : kind.command);
  check_output(kind);
}

using Replacing = Destination;

TEST_F(Replacing, KeepsTheNewFileIfItsNameCannotBeSynced) {
  const JobKind file = each_job().front();
  write(file.output, "an earlier output");
  // The folder is synced once when the job starts, and once when it has published.
  fails(1, with_fault("call=sync file=/there$ after=1 errno=" + to_string(EIO)) + file.command + " --force",
        {"there/out", "is whole", "keep the input"});
  check_output(file);
}

}  // namespace
}  // namespace aes_cluster::test
