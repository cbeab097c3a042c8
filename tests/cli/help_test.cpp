#include <sstream>

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Help : public Transcript {
 protected:
  // The lines of a help text that `filter`, a shell pipeline, picks.
  Words lines_of_help(const std::string& command, const std::string& filter,
                      const std::string& option = "--help") {
    std::istringstream text(ok("aes_cluster " + command + " " + option + " | " + filter).out);
    Words lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    return lines;
  }
  // Without the short names of options.
  Words lines_of_full_help(const std::string& command, const std::string& filter) {
    return lines_of_help(command, "sed 's/^  -., /  /' | " + filter, "--help-all");
  }
  Words commands() { return lines_of_help("", R"(sed -n '/^Commands:/,/^$/p' | grep -oP '^  \K\S+')"); }
  Words options_of(const std::string& command) {
    return lines_of_full_help(command, R"(grep -oP '^  \K--\S+')");
  }
  Words examples_of(const std::string& command) {
    return lines_of_help(command, R"(sed -n '/^Examples:/,/^$/p' | grep -oP '^  \K[^#].*')");
  }
  std::string entry_of(const std::string& command, const std::string& option) {
    return lines_of_full_help(command,
                              "awk '!/^   / { on = $1 == \"" + option + "\" } on' | tr -s ' \\n' ' '")
        .at(0);
  }
};

TEST_F(Help, TheOverviewHasCommandsExamplesAndExitCodesButNoOptions) {
  EXPECT_TRUE(ok("aes_cluster --help").out.starts_with("Usage: aes_cluster "));
  EXPECT_EQ(ok("aes_cluster -h").out, ok("aes_cluster --help").out);
  for (const std::string command : {"encrypt", "decrypt", "verify", "list", "mount", "keygen", "inspect",
                                    "rewrap", "rekey", "bench", "tune", "info"})
    EXPECT_EQ(std::ranges::count(commands(), command), 1) << command;
  EXPECT_EQ(lines_of_help("", R"(grep -oP '^  \K\d+')"), (Words{"0", "1", "2", "3", "4", "75"}));
  EXPECT_GE(examples_of("").size(), 3U);
  EXPECT_EQ(lines_of_help("", "sed -n '/^  --/p'"), Words{});
}

TEST_F(Help, BasicOptionsComeFirstAndStudySettingsLast) {
  for (const std::string command : {"encrypt", "decrypt", "verify", "bench", "tune"}) {
    const Words headings = lines_of_full_help(command, R"(grep -B1 '^  --' | grep '^[A-Z].*:$')");
    EXPECT_EQ(headings.front(), "Input, output and keys:") << command;
    EXPECT_TRUE(headings.back().starts_with("Study settings")) << command;
  }
}

TEST_F(Help, EveryPageFitsATerminal) {
  Words pages = commands();
  pages.emplace_back("");
  for (const std::string& page : pages)
    EXPECT_EQ(lines_of_help(page, "awk 'length > 80 || NR > 60'"), Words{}) << page;
  EXPECT_EQ(lines_of_help("", "awk 'length > 80'", "--help-all"), Words{});
}

TEST_F(Help, AShortPageHasEverydayOptionsAndLeadsToTheRest) {
  for (const std::string& command : commands()) {
    const std::string page = ok("aes_cluster " + command + " --help").out;
    EXPECT_NE(page.find("Everyday options:"), std::string::npos) << command;
    EXPECT_TRUE(page.ends_with("aes_cluster " + command + " --help-all shows every option.\n")) << page;
    EXPECT_NE(ok("aes_cluster --help-all").out.find(ok("aes_cluster " + command + " --help-all").out),
              std::string::npos);
  }
  EXPECT_EQ(lines_of_help("encrypt", "grep -c -e '-o, --output PATH' -e --stripe-size"), Words{"1"});
}

TEST_F(Help, ACommandListsExactlyTheOptionsThatItTakes) {
  std::map<std::string, Words> listed;
  Names all;
  for (const std::string& command : commands()) {
    listed[command] = options_of(command);
    all.insert(listed[command].begin(), listed[command].end());
  }
  EXPECT_GE(all.size(), 42U);
  const Words switches = lines_of_full_help("encrypt", R"(grep -oP '^  \K--\S+(?=  )')");
  for (const std::string command : {"keygen", "info"}) {
    for (const std::string& option : all) {
      const bool is_switch = option == "--salvage" || option == "--contents-only" || option == "--unpack" ||
                             std::ranges::count(switches, option) != 0;
      const Outcome outcome = run("aes_cluster " + command + " " + option + (is_switch ? "" : " ''"));
      EXPECT_EQ(outcome.says("not an option of"), std::ranges::count(listed[command], option) == 0)
          << outcome.transcript();
    }
  }
}

TEST_F(Help, AnOptionIsDescribedForItsCommand) {
  EXPECT_NE(entry_of("encrypt", "--output").find("- for standard output"), std::string::npos);
  EXPECT_NE(entry_of("decrypt", "--output").find("without .enc"), std::string::npos);
  EXPECT_NE(entry_of("keygen", "--output").find("key file"), std::string::npos);
  EXPECT_EQ(entry_of("keygen", "--output").find(" - "), std::string::npos);
}

TEST_F(Help, TheExamplesWork) {
  environment["CUDA_VISIBLE_DEVICES"] = "";
  make_file("big.bin", 100000);
  write("data/file", "words");
  Words pages = commands();
  pages.insert(pages.begin(), "");
  for (const std::string& page : pages) {
    if (page == "encrypt") ok("rm -r big.bin.enc restored.bin data.enc");
    const Words examples = examples_of(page);
    EXPECT_FALSE(examples.empty()) << page;
    if (page == "tune") {
      fails(1, examples.front(), {"GPU"});
      continue;
    }
    if (page == "mount" && !can_mount()) continue;
    for (const std::string& example : examples) ok("srun() { \"${@:2}\"; }; set -o pipefail; " + example);
  }
  EXPECT_EQ(read("restored.bin"), read("big.bin"));
}

}  // namespace
}  // namespace aes_cluster::test
