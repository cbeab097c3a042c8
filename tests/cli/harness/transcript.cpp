#include "harness/transcript.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <random>

namespace aes_cluster::test {
namespace {

namespace fs = std::filesystem;

constexpr double failure_seconds = 10;

Environment inherited_environment() {
  Environment inherited;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string line = *entry;
    const std::string name = line.substr(0, line.find('='));
    // The tests may themselves run inside a job.
    if (name.starts_with("SLURM_") || name.starts_with("PMI") || name.starts_with("OMPI_COMM_") ||
        name == "PRTE_LAUNCHED" || name.starts_with("PALS_") || name.starts_with("ALPS_") ||
        name.starts_with("MPI_LOCAL") || name.starts_with("AES_CLUSTER") || name == "XDG_CONFIG_HOME" ||
        name == "BASH_ENV") {
      continue;
    }
    inherited[name] = line.substr(std::min(line.size(), name.size() + 1));
  }
  return inherited;
}

// The tests use whichever mpirun is first on the PATH, and each MPI ignores the others' settings.
void set_up_mpi(Environment& environment, const std::string& temporary_folder) {
  environment["OMPI_ALLOW_RUN_AS_ROOT"] = environment["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1";
  // More ranks than cores, no search for fabrics, no spinning on shared cores, and no second's grace for
  // ranks that have already ended.
  environment["OMPI_MCA_rmaps_base_oversubscribe"] = "1";
  environment["OMPI_MCA_pml"] = "ob1";
  environment["OMPI_MCA_btl"] = "self,vader";
  environment["OMPI_MCA_mpi_yield_when_idle"] = "1";
  environment["OMPI_MCA_hwloc_base_binding_policy"] = "none";
  environment["OMPI_MCA_odls_base_sigkill_timeout"] = "0";
  environment["OMPI_MCA_plm_rsh_agent"] = "false";
  // Open MPI 5's launcher has names of its own for some of those.
  environment["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe";
  environment["PRTE_MCA_hwloc_default_binding_policy"] = "none";
  // What killed ranks leave behind goes with the test's folder.
  environment["OMPI_MCA_btl_vader_backing_directory"] = temporary_folder;
}

bool is_default_timing_log(const std::string& name) {
  return name.starts_with("aes_cluster-") && name.ends_with(".h5");
}

// Progress, "resuming: ..." and "warning: ..." all begin with a word in -ing.
bool is_remark(const std::string& line) {
  return line.substr(0, line.find_first_of(" :")).ends_with("ing") || line.starts_with("timing log: ");
}

void require(bool holds, const std::string& expected, const Outcome& outcome) {
  if (holds) return;
  // Reported before the throw, while any SCOPED_TRACE is still in force.
  ADD_FAILURE() << "expected " << expected << outcome.transcript();
  throw testing::AssertionException({testing::TestPartResult::kFatalFailure, __FILE__, __LINE__, ""});
}

}  // namespace

std::string key_hex(int bits) {
  const std::string longest = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
  return longest.substr(0, static_cast<std::size_t>(bits / 4));
}

std::string mpirun(int ranks) { return ranks == 1 ? "" : "mpirun -n " + to_string(ranks) + " "; }

std::string with_fault(const std::string& fault) {
  return "env LD_PRELOAD=\"$FAULT_SHIM\" FAULT='" + fault + "' ";
}

std::string unprivileged() {
  return geteuid() != 0 ? "" : "setpriv --inh-caps=-all --bounding-set=-dac_override,-dac_read_search ";
}

std::string Team::command(const std::string& arguments) const {
  return mpirun(ranks) + "aes_cluster " + arguments + " --io " + io + (direct ? direct_modes : "") +
         (in_place ? in_place_mode : "");
}

void PrintTo(const Team& team, std::ostream* out) {
  *out << (team.direct ? "direct" : team.in_place ? "in_place" : team.io) << '_' << team.ranks;
}

std::vector<Team> each_transport() { return {{1, "posix"}, {2, "posix"}, {3, "mpiio"}, {3, "scatter"}}; }

std::vector<Team> each_data_path() {
  std::vector<Team> teams = each_transport();
  teams.insert(teams.end(), {{1, "posix", true}, {2, "posix", true}, {2, "posix", false, true}});
  return teams;
}

Transcript::Transcript() : environment(inherited_environment()) {
  std::string pattern = fs::temp_directory_path() / "aes-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  root_ = fs::canonical(pattern);
  for (const char* folder : {"work", "home", "tmp", "bin"}) fs::create_directory(root_ / folder);
  const char* const program = std::getenv("AES_CLUSTER_PROGRAM");
  fs::create_symlink(fs::absolute(program != nullptr ? program : PROGRAM_PATH), root_ / "bin/aes_cluster");

  environment["PATH"] = aside("bin") + ":" + environment["PATH"];
  environment["HOME"] = home();
  environment["TMPDIR"] = aside("tmp");
  environment["LC_ALL"] = "C";
  environment["SOURCE"] = SOURCE_PATH;
  environment["PYTHON"] = PYTHON_PATH;
  environment["FAULT_SHIM"] = FAULT_SHIM_PATH;
  set_up_mpi(environment, aside("tmp"));
  // Open MPI leaks, and the shim is loaded before the sanitizer. A report must not pass for exit code 1.
  environment.try_emplace("ASAN_OPTIONS", "detect_leaks=0:verify_asan_link_order=0:exitcode=66");
  environment.try_emplace("UBSAN_OPTIONS", "print_stacktrace=1:exitcode=66");
}

Transcript::~Transcript() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

Process Transcript::start(const std::string& command) {
  return {command, path("."), environment, aside("command-" + to_string(++commands_))};
}

Outcome Transcript::run(const std::string& command, double timeout_seconds) {
  return start(command).wait(timeout_seconds);
}

Outcome Transcript::ok(const std::string& command, double timeout_seconds) {
  Outcome outcome = run(command, timeout_seconds);
  require(outcome.status == 0, "success", outcome);
  return outcome;
}

void Transcript::check_memory(const std::string& command) {
  Process job = start(command);
  const std::uint64_t peak = job.peak_rank_memory();
  const Outcome outcome = job.wait(0);
  require(outcome.status == 0, "success", outcome);
  std::cout << peak / mib << " MiB: " << command << '\n';
  EXPECT_GT(peak, mib);
  EXPECT_LT(peak, 512 * mib);
}

void Transcript::check_failure(const Outcome& outcome, int code, const Words& words) {
  require(outcome.status == code, "exit " + to_string(code), outcome);
  std::string said;
  int messages = 0;
  for (const std::string& line : outcome.lines("aes_cluster: ")) {
    if (is_remark(line)) continue;
    if (!line.starts_with("hint: ")) ++messages;
    said += line + "\n";
  }
  require(messages == 1, "one message", outcome);
  for (const std::string& word : words)
    require(said.find(word) != std::string::npos, "'" + word + "'", outcome);
}

Outcome Transcript::fails(int code, const std::string& command, const Words& words) {
  Outcome outcome = run(command, failure_seconds);
  check_failure(outcome, code, words);
  return outcome;
}

Outcome Transcript::lists(int code, const std::string& command, const Words& words) {
  Outcome outcome = run(command);
  require(outcome.status == code, "exit code " + to_string(code), outcome);
  for (const std::string& word : words) require(outcome.says(word), "the words '" + word + "'", outcome);
  return outcome;
}

Outcome Transcript::refused(int code, const std::string& command, const Words& words) {
  const Names before = snapshot();
  Outcome outcome = fails(code, command, words);
  std::vector<std::string> changes;
  std::ranges::set_symmetric_difference(before, snapshot(), std::back_inserter(changes));
  require(changes.empty(), "no change to " + testing::PrintToString(changes), outcome);
  return outcome;
}

// Each file's name, identity and size, with a hash of its bytes unless it is large.
Names Transcript::snapshot() const {
  Names entries;
  for (const auto& entry : fs::recursive_directory_iterator(path("."))) {
    // Beside a stopped job's journal, the lock file may come and go.
    const std::string& name = entry.path().native();
    if (name.ends_with("-lock") && fs::exists(name.substr(0, name.size() - 4) + "journal")) continue;
    if (is_default_timing_log(entry.path().filename())) continue;  // a job that has begun leaves one
    struct stat status {};
    lstat(entry.path().c_str(), &status);
    std::string line = entry.path().lexically_relative(path(".")).string() + " " + to_string(status.st_ino);
    if (S_ISREG(status.st_mode)) {
      const bool small = static_cast<std::uint64_t>(status.st_size) < 64 * mib;
      line += " " + to_string(status.st_size);
      if (small) line += " " + to_string(std::hash<std::string>()(read_file(entry.path())));
    }
    entries.insert(line);
  }
  return entries;
}

bool Transcript::exists(const std::string& name) const { return fs::exists(fs::symlink_status(path(name))); }

std::string Transcript::read(const std::string& name) const {
  if (!exists(name))
    throw std::runtime_error("there is no " + name + " in " + testing::PrintToString(files()));
  return read_file(path(name));
}

Names Transcript::files(const std::string& folder) const {
  Names names;
  for (const auto& entry : fs::directory_iterator(path(folder))) {
    const std::string name = entry.path().filename();
    if (!is_default_timing_log(name)) names.insert(name);
  }
  return names;
}

Names Transcript::files_starting(const std::string& prefix) const {
  Names names;
  for (const auto& entry : fs::directory_iterator(path("."))) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix)) names.insert(name);
  }
  return names;
}

void Transcript::write(const std::string& name, const std::string& bytes) const {
  fs::create_directories(path(name).parent_path());
  if (!(std::ofstream(path(name), std::ios::binary) << bytes << std::flush))
    throw std::runtime_error("cannot write " + name);
}

void Transcript::write_at(const std::string& name, std::uint64_t offset, const std::string& bytes) const {
  std::fstream file(path(name), std::ios::binary | std::ios::in | std::ios::out);
  file.seekp(static_cast<std::streamoff>(offset));
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot change " + name);
}

void Transcript::flip_bit(const std::string& name, std::uint64_t offset) const {
  write_at(name, offset, {static_cast<char>(read(name).at(offset) ^ 1)});
}

std::string Transcript::make_file(const std::string& name, std::uint64_t size) const {
  std::mt19937_64 random(std::hash<std::string>()(name) + size);
  std::string bytes(size + 8, '\0');
  for (std::uint64_t offset = 0; offset < size; offset += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[offset], &word, 8);
  }
  bytes.resize(size);
  write(name, bytes);
  return bytes;
}

void Transcript::make_key(int bits) {
  write("key", key_hex(bits) + "\n");
  fs::permissions(path("key"), fs::perms::owner_read | fs::perms::owner_write);
  environment["AES_CLUSTER_KEY_FILE"] = path("key");
}

bool Transcript::can_mount() {
  return run("command -v fusermount3 && : <>/dev/fuse").status == 0 &&
         !run("aes_cluster mount --input / --at / -- true").says("this build has no");
}

void Transcript::check_decrypts(const std::string& sealed, const std::string& plain,
                                const std::string& options) {
  ok("aes_cluster decrypt --backend cpu --no-sync --force --input '" + sealed + "' --output ../back " +
     options + " && cmp ../back '" + plain + "'");
}

}  // namespace aes_cluster::test
