#pragma once

#include "harness/transcript.hpp"

namespace aes_cluster::test {

// A job of one of the kinds that write an output.
struct JobKind {
  std::string name;
  std::string command;  // it has --output there/out
  std::string check;    // it succeeds if the output is whole and right
  bool resumable = true;
  bool makes_folder = false;
  std::string output = "there/out";
};
void PrintTo(const JobKind& kind, std::ostream* out);
// A file, parts, a pipe, a pack and a tree, encrypted.
std::vector<JobKind> each_encrypting_job();
// Those, and a file, a tree and a pack decrypted from what Destination::seal_inputs makes.
std::vector<JobKind> each_job();

// Tests of jobs that write from the file "data" and the folder "tree" into the folder "there".
class Destination : public Transcript {
 protected:
  Destination();
  ~Destination() override;

  // Makes data.enc, tree.enc and tree.tar.enc.
  void seal_inputs();

  // Makes "there" act as these words say, for every later command. stand_in_shim.cpp lists them.
  void stand_in(const std::string& words);
  // The prefix of a command that runs as on another host, which sees none of this host's locks or processes.
  [[nodiscard]] std::string on_another_host() const;

  // Runs a command that mounts "there", where only this test and its commands see it. A FUSE server stays in
  // the foreground, so that it ends with the test. Returns nothing, or why there is no mount.
  std::optional<std::string> mount_there(const std::string& command);
  // Unmounts "there", and waits until its server has ended.
  void unmount_there();

  // The prefix of a job that waits mid-way, once ../held exists, until `release` removes that.
  static std::string held_midway();
  void wait_until_held(Process& job);
  Outcome release(Process& job);
  // The prefix of a job that gets this signal mid-way.
  static std::string signalled_midway(int signal);

  // The output is whole and right, and nothing is left beside it. It is then removed, for the next job.
  void check_output(const JobKind& kind);
  // The files that jobs keep beside an output, at any depth of "there", and those that FUSE hides.
  std::string leftovers();

 private:
  std::optional<Process> server_;
};

}  // namespace aes_cluster::test
