#pragma once

// Jobs in this process, on the CPU, for tests that arrange files and look at what a job makes of them:
//
//   make_file("data", 100);
//   ok("--input data");
//   refused(3, "verify --input data.enc --context other", {"data.enc", "context"});
//
// The numbers are those of ExitCode. The key is in the file "key", unless a job names another.

#include "cli/summary.hpp"
#include "pretend_gpu.hpp"
#include "typed.hpp"
#include "working_folder.hpp"

namespace aes_cluster {

// Where a chunk begins in an encrypted file.
constexpr std::uint64_t chunk_offset(std::uint64_t chunk) {
  return cobblestone_header_bytes + chunk * sealed_chunk_bytes;
}

struct Ending {
  int code = 0;
  std::string error;  // the one that ended the job, or that sums up its failures, with its hint
  Words messages;     // warnings, notes and the failures of single entries
  Words findings;     // such as "damaged: 0:16384"
  JobResult result;

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const std::string& message : messages) all += message + "\n";
    return all + error;
  }
  [[nodiscard]] bool says(std::string_view words) const { return text().find(words) != std::string::npos; }
};

class TypedJobs : public WorkingFolder {
 protected:
  TypedJobs() { write("key", std::string(64, 'a')); }

  static Ending run(const std::string& line) {
    Ending ending;
    Console console(false);
    console.hold_lines();
    try {
      JobSpec spec = job_of(line + " --backend cpu");
      if (spec.keys.key_file.empty()) spec.keys.key_file = "key";
      Communicator communicator({});
      Team team(communicator);
      ending.result = run_job(spec, team, console, PretendGpus());
      if (const auto sum = report_failures(console, spec, ending.result.failures)) throw Error(*sum);
    } catch (const Error& error) {
      ending.code = static_cast<int>(error.code());
      ending.error = std::string(error.what()) + "\nhint: " + error.hint();
    }
    for (const Console::Line& each : console.release_lines())
      (each.is_finding ? ending.findings : ending.messages).push_back(each.text);
    return ending;
  }

  // The job ends with `code`, and says all the words.
  static Ending ends(int code, const std::string& line, const Words& words = {}) {
    Ending ending = run(line);
    EXPECT_EQ(ending.code, code) << line << '\n' << ending.text();
    for (const std::string& word : words)
      EXPECT_TRUE(ending.says(word)) << "no '" << word << "' from " << line << '\n' << ending.text();
    return ending;
  }
  static Ending ok(const std::string& line, const Words& words = {}) { return ends(0, line, words); }

  // The job fails with one error, which has all the words, and leaves every file as it was.
  static void refused(int code, const std::string& line, const Words& words = {}) {
    SCOPED_TRACE(line);
    const Listing before = snapshot();
    const Ending ending = ends(code, line);
    for (const std::string& word : words)
      EXPECT_NE(ending.error.find(word), std::string::npos) << ending.error;
    for (const std::string& message : ending.messages)
      EXPECT_TRUE(message.starts_with("warning: ")) << message;
    EXPECT_EQ(snapshot(), before);
  }

  // The option that picks these paths, of which there is one on each line.
  static std::string only(std::string_view paths) {
    write("list", paths);
    return " --files-from list";
  }

  // What an encrypted file holds.
  static std::string decrypted(const std::string& path, const std::string& options = "") {
    ok("decrypt --no-sync --output decrypted --input " + path + " " + options);
    std::string bytes = read("decrypted");
    fs::remove("decrypted");
    return bytes;
  }

  // Removes the folder "back", which tests decrypt to, and the mark that says it is incomplete.
  static void remove_back() {
    for (const std::string& name : files(".", "back")) fs::remove_all(name);
  }

 private:
  static Listing snapshot() {
    Listing listing = contents_of(".");
    for (auto& [path, line] : listing) line += " " + std::to_string(link_status_of(path).value().st_ino);
    return listing;
  }
};

}  // namespace aes_cluster
