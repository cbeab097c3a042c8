#pragma once

#include "io/job_logs.hpp"
#include "tree/tally.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// Keeps out of a job what a plaintext tree holds besides data: special files, and the job's own log. They
// count as excluded from then on, so an older copy under such a name is kept.
class Sieve {
 public:
  explicit Sieve(const Folder& root) : root_(root) {}

  // Tells the selection what lies under a path.
  void sift(const std::string& path, const FileStatus& status, Selection& selection);
  // For a name that an archive lacks: leaves it out if it is the log of an earlier job that did, as the
  // warning near its end shows.
  void sift_earlier_log(const std::string& path, Selection& selection);
  // The names in a folder that the selection then takes, and that are not known.
  std::vector<std::string> new_names_in(const std::string& folder,
                                        const std::unordered_map<std::string_view, std::uint64_t>& known,
                                        Selection& selection);
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  const Folder& root_;
  std::vector<FileStatus> logs_ = find_job_logs();
  Tally special_files_{"a socket, a named pipe or a device holds no data, and is left out"};
  std::vector<std::string> log_warnings_;
};

}  // namespace aes_cluster
