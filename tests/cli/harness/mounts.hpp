#pragma once

#include "harness/packs.hpp"

namespace aes_cluster::test {

// Tests that mount at the folder "view".
class Mounts : public Packs {
 protected:
  Mounts() { ok("rm data/sub/nnn*"); }  // a tree has no room for so long a name
  void SetUp() override { SKIP_WITHOUT_FUSE(); }
  // A test that fails may have killed its server.
  void TearDown() override { run("fusermount3 -uqz view"); }

  static inline const std::string doubtful_success =
      "the command reported success, but the mount could not serve all reads";

  static std::string mount(const std::string& input) {
    return "aes_cluster mount --at view --input " + input;
  }
  // A command line that runs the script while the input is mounted.
  std::string inside(const std::string& input, const std::string& script) {
    const std::string name = "../script-" + to_string(scripts_++);
    write(name, "fails() { if \"$@\"; then return 1; fi; }\n" + script);
    return mount(input) + " -- bash -eo pipefail " + name;
  }

  [[nodiscard]] std::size_t count_mounts() const {
    const std::string table = read_file("/proc/self/mounts");
    const std::string wanted = path("view").native() + " fuse.aes_cluster";
    std::size_t count = 0;
    for (std::size_t at = table.find(wanted); at != std::string::npos; at = table.find(wanted, at + 1))
      ++count;
    return count;
  }

 private:
  int scripts_ = 0;
};

}  // namespace aes_cluster::test
