#pragma once

#include <string>
#include <vector>

#include "io/file.hpp"

namespace aes_cluster {

// A file with no name, which lies in memory and is wiped when it goes. A program that is run inherits it, and
// can open it as file().descriptor_path().
class MemoryFile {
 public:
  explicit MemoryFile(ConstBytes content = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  [[nodiscard]] const File& file() const { return file_; }
  // Only for what is no secret, since the copy is not wiped.
  [[nodiscard]] std::string text() const { return first_bytes(file_, size_of(file_.status())); }

 private:
  File file_;
};

struct StandardFiles {
  MemoryFile input;
  MemoryFile output{};
  MemoryFile errors{};
};

// Gets each line that a program writes to standard error, as soon as it is written.
using LineListener = std::function<void(std::string_view line)>;

// Runs a program from the PATH, with no shell, and returns whether it exited with 0. A signal that stops this
// process ends the program too, and leaves the terminal as it was. Unless `has_terminal`, the program finds
// none.
[[nodiscard]] bool run_program(std::vector<std::string> words, const StandardFiles& files,
                               const LineListener& listener);

// Whether a program that is run could ask the user something.
bool has_terminal();

}  // namespace aes_cluster
