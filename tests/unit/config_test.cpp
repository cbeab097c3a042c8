// How the text of a --config file becomes options, and which texts are refused.

#include "cli/config.hpp"

#include "typed.hpp"
#include "working_folder.hpp"

namespace aes_cluster {
namespace {

class ConfigFiles : public WorkingFolder {
 protected:
  static Arguments configured(const std::string& yaml) {
    write("run.yaml", yaml);
    Arguments arguments;
    apply_config(read_config("run.yaml"), "run.yaml", arguments);
    return arguments;
  }
};

TEST_F(ConfigFiles, AreReadAsPeopleSaveThem) {
  const Arguments arguments = configured(
      "\xef\xbb\xbf"
      "context: \"run #7\"  \r\n\r\n# a comment\r\nInput:   big.bin \r\noutput: a#b\r\nquiet: True\r\n");
  const JobSpec spec = job_of(arguments);
  EXPECT_EQ(spec.keys.format.context, "run #7");
  EXPECT_EQ(spec.input.path, "big.bin");
  EXPECT_EQ(spec.output.path, "a#b");
  EXPECT_TRUE(arguments.has("quiet"));
}

TEST_F(ConfigFiles, GiveTheSameContextAsTheCommandLine) {
  std::string not_utf8 = "caf";
  for (int byte = 0x80; byte <= 0xff; ++byte) not_utf8 += static_cast<char>(byte);
  const std::map<std::string, std::string> contexts{
      {"007", "007"},
      {"no", "no"},
      {"1e3", "1e3"},
      {"--text", "--text"},
      {"$HOME", "$HOME"},
      {"|\n  run 7", "run 7\n"},
      {not_utf8, not_utf8},
      {"'" + not_utf8 + "'", not_utf8},
      {'"' + not_utf8 + '"', not_utf8},
  };
  for (const auto& [written, context] : contexts) {
    EXPECT_EQ(job_of(configured("input: data\ncontext: " + written + "\n")).keys.format.context, context);
    EXPECT_EQ(job_of(parsed({"--input", "data", "--context=" + context})).keys.format.context, context);
  }
}

TEST_F(ConfigFiles, MayBeJsonOrUseAnAlias) {
  for (const char* yaml : {R"({"input": "data", "context": "data"})", "input: &a data\ncontext: *a"}) {
    const JobSpec spec = job_of(configured(yaml));
    EXPECT_EQ(spec.input.path, "data") << yaml;
    EXPECT_EQ(spec.keys.format.context, "data") << yaml;
  }
}

TEST_F(ConfigFiles, HaveTheirMistakesNamed) {
  const std::map<std::string, std::string> mistakes{
      {"fragmentsize: 1M\n", "fragmentsize"},
      {"fragment_size: 1M\n", "fragment-size"},
      {"context: a\ncontext: b\n", "context"},
      {"context: [a, b]\n", "context"},
      {"force: perhaps\n", "force"},
      {"input: data\nfragment-size: huge\n", "fragment-size"},
      {"# saved long ago\rcontext: a\r", "CR alone"},
      {"# one line\rcontext: a\n", "CR alone"},
      {"context: a\r", "CR alone"},
      {" threads: 1\ncontext: a\n", "more than one YAML document"},
      {"context: 'a\r\nthreads: 1\r\n\r\n  ", "ends inside quotes"},
      {"context:\xc2\xa0x\n", "no-break space"},
      {"- a list\n", "run.yaml"},
      {"context: \"unclosed\n  x: [\n", "run.yaml"},
      {std::string(mib + 1, '#'), "run.yaml"},
  };
  for (const auto& mistake : mistakes) {
    SCOPED_TRACE(mistake.first.substr(0, 80));
    EXPECT_MISTAKE(job_of(configured(mistake.first)), mistake.second);
  }
  EXPECT_MISTAKE(read_config("absent.yaml"), "absent.yaml");
  EXPECT_MISTAKE(read_config("/dev/zero"), "/dev/zero");
}

}  // namespace
}  // namespace aes_cluster
