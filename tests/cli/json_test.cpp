// --json prints exactly one object, however the command ends.

#include <nlohmann/json.hpp>

#include "harness/mpirun_kind.hpp"
#include "harness/stopping.hpp"

namespace aes_cluster::test {
namespace {

using Object = nlohmann::json;

class Json : public Stopping {
 protected:
  Json() {
    environment["CUDA_VISIBLE_DEVICES"] = "";
    make_file("small", 40000);
    for (const std::string name : {"a", "b", "c", "d"}) make_file("tree/" + name, 100);
  }

  // `failures` has "KIND PATH" for each failure, or "KIND" where it is about no file.
  static Object check(const Outcome& outcome, int code, const Names& failures = {}) {
    SCOPED_TRACE(outcome.transcript());
    EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 1);
    if (!Object::accept(outcome.out)) throw std::runtime_error("not one object" + outcome.transcript());
    Object object = Object::parse(outcome.out);
    EXPECT_EQ(object.at("exit_code"), code);
    EXPECT_EQ(object.at("error").is_null(), code == 0);
    Names found;
    Object messages = Object::array();
    for (const Object& failure : object.at("failure_details")) {
      const Object& path = failure.at("path");
      found.insert(failure.at("kind").get<std::string>() +
                   (path.is_null() ? "" : " " + path.get<std::string>()));
      messages.push_back(failure.at("message"));
    }
    EXPECT_EQ(found, failures);
    EXPECT_EQ(object.at("failures"), messages);
    EXPECT_TRUE(object.at("warnings").is_array());
    return object;
  }

  Object answer(const std::string& command, int code, const Names& failures = {}) {
    const Outcome outcome = run(command + " --json");
    EXPECT_EQ(outcome.status, code) << outcome.transcript();
    return check(outcome, code, failures);
  }

  static void check_fields(const Object& object, const std::string& type, const Words& names) {
    for (const std::string& name : names)
      EXPECT_EQ(object.contains(name) ? object.at(name).type_name() : "absent", type) << name;
  }
};

TEST_F(Json, AJobKeepsTheFieldsOfTheFirstRelease) {
  for (const std::string& job :
       Words{"aes_cluster --input small", "aes_cluster --input tree --quiet",
             "aes_cluster decrypt --input small.enc --force", "aes_cluster verify --input tree.enc",
             "cat small | aes_cluster --input - --output piped --split 20K",
             mpirun(2) + "aes_cluster verify --input piped.parts --no-timings"}) {
    SCOPED_TRACE(job);
    const Object object = answer(job, 0);
    check_fields(object, "string",
                 {"backend", "bound_by", "cipher", "command", "cuda_version", "device", "format", "input",
                  "io", "kernel", "key_fingerprint", "mpi_version", "openssl_version", "output", "read_mode",
                  "version", "write_mode"});
    check_fields(object, "number",
                 {"bytes", "files", "fragment_size", "key_bits", "overlap", "ranks", "resumed_bytes",
                  "seconds", "split", "streams", "sync", "threads"});
    check_fields(object, "null", {"timings"});
    check_fields(object.at("phases"), "number",
                 {"cipher", "d2h", "gather", "h2d", "read", "scatter", "setup", "sync", "wait", "write"});
  }
}

TEST_F(Json, DryRuns) {
  const Object object = answer("aes_cluster --input tree --dry-run", 0);
  EXPECT_EQ(object.at("dry_run"), true);
  check_fields(object, "string", {"command", "input", "io", "output"});
  check_fields(
      object, "number",
      {"bytes", "files", "folders", "links", "output_bytes", "ranks", "space_available", "space_needed"});
  answer("ln -s absent tree/link && " + mpirun(2) + "aes_cluster --input tree --follow-links --dry-run", 1,
         {"not_found tree/link"});
  answer("aes_cluster --input absent --dry-run", 1, {"not_found absent"});
}

TEST_F(Json, InfoBenchAndTune) {
  const Object info = answer(mpirun(2) + "aes_cluster info", 0);
  check_fields(info, "string", {"version", "mpi", "openssl", "hdf5", "zstd", "why_no_gpu"});
  check_fields(info, "string", {info.at("nvcomp").is_null() ? "why_no_nvcomp" : "nvcomp"});
  check_fields(info, "array", {"placement", "gpus", "kernels"});
  EXPECT_EQ(info.at("ranks"), 2);

  const Object bench = answer("aes_cluster bench --only openssl --size 1M --repeats 1", 0);
  check_fields(bench, "string", {"cpu", "host", "openssl_version", "version"});
  check_fields(bench, "number", {"schema_version", "repeats", "size", "threads"});
  check_fields(bench, "array", {"results", "leaks", "left_out"});
  check_fields(bench.at("results").at(0), "number",
               {"bytes", "median_gb_per_s", "min_gb_per_s", "max_gb_per_s"});
  answer("aes_cluster bench --only nothing", 2, {"usage"});
  answer("aes_cluster bench --only kernels", 1, {"failure"});
  answer("aes_cluster tune", 1, {"failure"});
}

TEST_F(Json, UsageErrors) {
  for (const std::string mistake : {"", "--frobnicate", "--input", "--input small --threads 0", "keygen",
                                    "--input small --output -", "info --force", "--input small --json=false"})
    answer("aes_cluster " + mistake, 2, {"usage"});
  answer(mpirun(3) + "aes_cluster --frobnicate", 2, {"usage"});
  answer("SLURM_STEP_NUM_TASKS=2 aes_cluster --input small", 2, {"usage"});
  answer("aes_cluster --input small --key-file absent", 2, {"not_found absent"});
  answer("aes_cluster --input small --output small --force", 2, {"usage small"});
}

TEST_F(Json, MayBeAskedForInAConfiguration) {
  write("run.yaml", "json: true\n");
  check(run("aes_cluster --config run.yaml --input small"), 0);
  check(run("aes_cluster --config run.yaml --input small"), 1, {"exists small.enc"});
}

TEST_F(Json, EachFailureOfAFile) {
  ok("aes_cluster --input small && head -c 32856 small.enc >cut && cp small.enc bad && "
     "aes_cluster --input small --output split --split 20K && rm split.parts/000001");
  flip_bit("bad", 100);
  answer("aes_cluster --input small", 1, {"exists small.enc"});
  answer("touch closed && chmod 0 closed && " + unprivileged() + "aes_cluster --input closed", 1,
         {"permission closed"});
  answer(with_fault("call=write file=partial errno=28") + "aes_cluster --input data", 1,
         {"no_space data.enc"});
  answer("aes_cluster verify --input small.enc --context other", 3, {"wrong_key small.enc"});
  answer("aes_cluster verify --input cut", 4, {"truncated cut"});
  answer("aes_cluster verify --input small.enc --against data", 4, {"differs small.enc"});
  answer("aes_cluster decrypt --input bad --output out --salvage", 4, {"damaged bad"});
  answer("aes_cluster decrypt --input split.parts --output out", 4, {"missing split.parts/000001"});
  answer("aes_cluster verify --input split.parts", 4, {"damaged split.parts"});
  answer(with_fault("call=read file=/data$ rank=1 errno=5") + Team{2, "posix"}.command("--input data"), 1,
         {"failure data"});
}

TEST_F(Json, EachFailureOfATree) {
  ok("aes_cluster --input tree && cd tree.enc && rm a.enc && truncate -s -1 b.enc && chmod 0 c.enc && touch "
     "stray");
  flip_bit("tree.enc/d.enc", 100);
  const Names failures{"missing tree.enc/a.enc", "truncated tree.enc/b.enc", "permission tree.enc/c.enc",
                       "damaged tree.enc/d.enc"};
  const Object object =
      answer(unprivileged() + "aes_cluster decrypt --input tree.enc --output back", 4, failures);
  EXPECT_EQ(object.at("error").at("path"), "tree.enc");
  Names verified = failures;
  verified.insert({"unlisted tree.enc/stray", "damaged tree.enc/b.enc"});
  answer(unprivileged() + mpirun(2) + "aes_cluster verify --input tree.enc", 4, verified);
}

TEST_F(Json, GivesTheExactNameOfWhatFailed) {
  answer("aes_cluster --input $'a\\n\"b'", 1, {"not_found a\n\"b"});
  const Object object = answer("aes_cluster --input $'Z\\xfc'", 1, {"not_found Z\xef\xbf\xbd"});
  EXPECT_EQ(object.at("failure_details").at(0).value("path_hex", ""), "5afc");
}

TEST_F(Json, HasTheWarningsAndNeitherNotesNorFailures) {
  ok("mkfifo tree/pipe && chmod 644 key");
  const auto check_warnings = [&](const std::string& command, int code, const Words& starts,
                                  const Names& failures = {}) {
    const Words warnings = answer(command, code, failures).at("warnings");
    ASSERT_EQ(warnings.size(), starts.size()) << command << testing::PrintToString(warnings);
    for (std::size_t i = 0; i < starts.size(); ++i)
      EXPECT_TRUE(warnings[i].starts_with(starts[i])) << warnings[i];
  };
  const std::string key = environment.at("AES_CLUSTER_KEY_FILE") + ": other users";
  const std::string host = ok("hostname >&2").lines("").at(0);
  check_warnings("aes_cluster --input tree --quiet", 0, {key, "tree/pipe: "});
  check_warnings("aes_cluster --input tree --pack --dry-run", 0, {key, "tree/pipe: "});
  check_warnings(mpirun(2) + "aes_cluster --input tree --pack --per-node --no-timings", 0,
                 {key, host + ": tree/pipe: "});
  check_warnings("aes_cluster list --input tree.enc", 0, {key});
  check_warnings("aes_cluster inspect --input tree.enc", 0, {key});
  check_warnings("rm tree/a && aes_cluster verify --input tree.enc --against tree", 4, {key, "tree/pipe: "},
                 {"missing tree/a"});
  const Outcome stopped =
      run(with_fault("call=read file=/small$ signal=15") + "aes_cluster --input small --json --output out");
  EXPECT_EQ(check(stopped, 75, {"stopped small"}).at("warnings").size(), 1U);
}

TEST_F(Json, AStop) {
  check(stop("aes_cluster --input data --json"), 75, {"stopped data"});
  check(stop(Team{2, "posix"}.command("--input data --json")), 75, {"stopped data"});
  Process bench = start("aes_cluster bench --only openssl --size 16M --repeats 1000 --json");
  pause_for(1);
  bench.signal_ranks(SIGTERM);
  check(bench.wait(10), 75, {"stopped"});
  // The signal comes while the configuration is read, before anything is measured.
  ok("mkfifo run.yaml");
  const Outcome early =
      run("{ echo 'size: 1M'; kill $$; } >run.yaml & exec aes_cluster bench --only openssl --config run.yaml "
          "--json");
  EXPECT_EQ(early.status, 75);
  EXPECT_EQ(early.text("error/kind"), "stopped");
}

TEST_F(Json, AKilledRank) {
  environment.erase("OMPI_MCA_odls_base_sigkill_timeout");  // mpirun's usual second of grace
  // The launchers of MPICH and Intel MPI report the death on standard output too, in lines of their own.
  const bool hydra = mpirun_kind(ok("mpirun --version").out) == MpirunKind::hydra;
  for (const std::string rank : {"0", "1", "2"}) {
    const Outcome outcome = run(with_fault("call=write file=partial after=300000 signal=9 rank=" + rank) +
                                Team{3, "posix"}.command("--input data --fragment-size 64K --json") +
                                (hydra ? " | grep '^{'" : ""));
    EXPECT_NE(outcome.status, 0);
    check(outcome, 1, {"failure data"});
  }
}

TEST_F(Json, ASilentRank) {
  const Outcome outcome =
      run(with_fault("call=write file=partial rank=1 after=300000 signal=" + to_string(SIGSTOP)) +
          Team{3, "posix"}.command("--input data --fragment-size 64K --link-timeout 2 --json"));
  EXPECT_EQ(outcome.status, 1);
  check(outcome, 1, {"failure data"});
}

TEST_F(Json, ThatCannotBePrintedIsAFailure) {
  fails(1, "aes_cluster info --json >/dev/full", {"standard output"});
  ok("aes_cluster --input tree && rm tree.enc/a.enc");
  EXPECT_EQ(run("aes_cluster verify --input tree.enc --json >/dev/full").status, 4);
}

}  // namespace
}  // namespace aes_cluster::test
