#include "io/job_logs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>

namespace aes_cluster {
namespace {

// A process may end at any time, or be another user's. What cannot be read of it is empty.
struct OtherProcess {
  Path folder;  // in /proc
  std::vector<std::string> words;

  explicit OtherProcess(const std::string& id) : folder(Path("/proc") / id) {
    std::ifstream command_line(folder / "cmdline");
    for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  }

  [[nodiscard]] std::string program() const { return words.empty() ? "" : Path(words[0]).filename(); }

  [[nodiscard]] std::string parent() const {
    std::ifstream status(folder / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("PPid:\t")) return line.substr(line.find('\t') + 1);
    }
    return "0";
  }

  [[nodiscard]] bool is_launcher() const {
    const std::string name = program();
    return name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "orterun" ||
           name == "prterun" || name == "srun";
  }

  [[nodiscard]] bool ends_with_the_options_of(const OtherProcess& task) const {
    return task.words.size() > 1 && words.size() > task.words.size() &&
           std::equal(task.words.rbegin(), task.words.rend() - 1, words.rbegin());
  }

  // Slurm runs a copy of the script, in a folder that is named after the job.
  [[nodiscard]] bool is_batch_script_of(const std::string& job) const {
    const std::string copy = fmt::format("/job{:0>5}/slurm_script", job);
    return std::ranges::any_of(words, [&](const std::string& word) { return word.ends_with(copy); });
  }
};

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Where sbatch puts the log unless it is told otherwise.
Path default_batch_log(const std::string& job) {
  const std::string array = variable("SLURM_ARRAY_JOB_ID");
  return Path(variable("SLURM_SUBMIT_DIR")) /
         fmt::format("slurm-{}.out", array.empty() ? job : array + "_" + variable("SLURM_ARRAY_TASK_ID"));
}

// The processes in /proc, or the descriptors of one.
std::vector<std::string> numbers_in(const Path& folder) {
  std::vector<std::string> numbers;
  std::error_code ended;
  for (std::filesystem::directory_iterator each(folder, ended), end; each != end; each.increment(ended)) {
    std::string name = each->path().filename();
    if (name.find_first_not_of("0123456789") == std::string::npos) numbers.push_back(std::move(name));
  }
  return numbers;
}

// Files, pipes and terminals that the job's words reach.
class Streams {
 public:
  void add(const Path& path) {
    if (const auto status = status_if_reachable(path)) all_.push_back(*status);
  }
  void add_outputs_of(const OtherProcess& process) {
    add(process.folder / "fd/1");
    add(process.folder / "fd/2");
  }
  // The files that a process has opened for writing itself, as tee and srun --output do. Linux shows in the
  // mode of a descriptor's link how it was opened.
  void add_files_opened_by(const OtherProcess& process) {
    const Path inherited = Path("/proc") / process.parent() / "fd";
    for (const std::string& number : numbers_in(process.folder / "fd")) {
      const Path link = process.folder / "fd" / number;
      FileStatus status{};
      std::error_code closed;
      if (lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0 &&
          std::filesystem::is_regular_file(link, closed) &&
          !std::filesystem::equivalent(link, inherited / number, closed))
        add(link);
    }
  }
  [[nodiscard]] bool has_a_pipe() const {
    return std::ranges::any_of(all_, [](const FileStatus& each) { return S_ISFIFO(each.st_mode); });
  }
  [[nodiscard]] bool feed(const OtherProcess& process) const {
    const auto input = status_if_reachable(process.folder / "fd/0");
    return input && S_ISFIFO(input->st_mode) &&
           std::ranges::any_of(all_, [&](const FileStatus& each) { return same_file(each, *input); });
  }
  std::vector<FileStatus> take_files() {
    std::erase_if(all_, [](const FileStatus& each) { return !S_ISREG(each.st_mode); });
    return std::move(all_);
  }

 private:
  std::vector<FileStatus> all_;
};

}  // namespace

std::vector<FileStatus> find_job_logs() {
  const OtherProcess self("self");
  const std::string job = variable("SLURM_JOB_ID");
  Streams streams;
  streams.add_outputs_of(self);
  if (!streams.has_a_pipe() && job.empty()) return streams.take_files();
  if (!job.empty()) streams.add(default_batch_log(job));

  std::set<std::string> ancestors;
  for (std::string id = self.parent(); ancestors.insert(id).second;) id = OtherProcess(id).parent();
  std::vector<OtherProcess> processes;
  for (const std::string& id : numbers_in("/proc")) processes.emplace_back(id);
  for (const OtherProcess& process : processes) {
    // srun is no ancestor of its tasks, and another srun of the same job may be writing data.
    const bool is_ours = process.is_launcher() ? ancestors.contains(process.folder.filename()) ||
                                                     process.ends_with_the_options_of(self)
                                               : !job.empty() && process.is_batch_script_of(job);
    if (is_ours) streams.add_outputs_of(process);
    if (is_ours && process.program() == "srun") streams.add_files_opened_by(process);
  }
  for (const OtherProcess& tee : processes) {
    if (tee.program() != "tee" || !streams.feed(tee)) continue;
    streams.add_outputs_of(tee);
    streams.add_files_opened_by(tee);
  }
  return streams.take_files();
}

}  // namespace aes_cluster
