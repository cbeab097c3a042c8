#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Configs : public Transcript {
 protected:
  Configs() {
    make_key();
    make_file("big.bin", 300000);
  }
  static std::string example(const std::string& name) { return " --config \"$SOURCE/configs/" + name + "\""; }
  static std::string repeated(const std::string& text, std::size_t bytes = mib - 100) {
    std::string all;
    while (all.size() + text.size() <= bytes) all += text;
    return all;
  }
  // A build with a sanitizer reserves terabytes of address space, so it cannot start under the cap.
  std::string memory_cap() {
    const std::string cap = "ulimit -v 400000; ";
    return run(cap + "aes_cluster --version").status == 0 ? cap : "";
  }
};

TEST_F(Configs, FlagsWin) {
  write("run.yaml",
        "input: big.bin\noutput: from-file\ncontext: kept\nno-sync: true\nforce: false\nquiet: true\n");
  EXPECT_EQ(ok("aes_cluster --config run.yaml --output from-flag").err, "");
  EXPECT_FALSE(exists("from-file"));
  check_decrypts("from-flag", "big.bin", "--context kept");
  refused(1, "aes_cluster --config run.yaml --output from-flag", {"from-flag"});
}

TEST_F(Configs, NoneTakesMuchTimeOrMemory) {
  std::string alias_bomb = "context: [&a0 [x, x]";
  for (int level = 1; level < 60; ++level) {
    const std::string below = "*a" + to_string(level - 1);
    alias_bomb += ", &a" + to_string(level) + " [" + below + ", " + below + "]";
  }
  const std::vector<std::pair<std::string, std::string>> causes{
      {"{\"threads\": 2},\n", "stray comma"},
      {",", "stray comma"},
      {"threads: 2\n---\n,\n", "stray comma"},
      {alias_bomb + "]", "context: cannot be a YAML list"},
      {"context: &a [*a]", "context: cannot be a YAML list"},
      {"&a {context: *a}", "context: cannot be a YAML map"},
      {"&a {*a : b}", "not a word"},
      {repeated("[", 40000), "not a YAML configuration"},
      {repeated("- "), "not a YAML configuration"},
      {repeated("["), "brackets and commas"},
      {"{" + repeated("a,"), "brackets and commas"},
      {repeated("-\n"), "keys and values"},
      {repeated("a: b\n"), "keys and values"},
      {repeated("---\n"), "keys and values"},
      {"? " + repeated("k"), "unknown key"},
      {"threads: 99999999999999999999", "threads"},
      {"streams: 4000000000", "streams"},
      {"link-timeout: 1e999", "link-timeout"},
      {"backend: " + repeated("x"), "backend"},
  };
  const std::string command = memory_cap() + "aes_cluster --input big.bin --config ";
  for (const auto& [text, cause] : causes) {
    SCOPED_TRACE(text.substr(0, 80));
    write("run.yaml", text);
    EXPECT_LT(refused(2, command + "run.yaml", {"run.yaml", cause}).err.size(), 400U);
  }
  for (const std::string endless : {"/dev/zero", "/dev/urandom", "<(yes 'threads: 1')"})
    refused(2, command + endless, {"too large"});
}

TEST_F(Configs, ANamedPipeIsAwaitedUntilItsWriterOrASignalComes) {
  ok("mkfifo ../pipe");
  refused(75, "timeout --preserve-status 2 aes_cluster --input big.bin --config ../pipe",
          {"../pipe", "stopped"});
  ok("{ sleep 0.3; echo 'context: a' >../pipe; } & aes_cluster --input big.bin --config ../pipe");
  check_decrypts("big.bin.enc", "big.bin", "--context a");
}

TEST_F(Configs, Utf16IsNamed) {
  ok(R"(printf 'input: big.bin\r\ncontext: Z\xc3\xbcrich\r\n' | iconv -f utf-8 -t utf-16 >run.yaml)");
  refused(2, "aes_cluster --config run.yaml", {"run.yaml", "UTF-16", "save it as UTF-8"});
  ok("aes_cluster --config <(iconv -f utf-16 -t utf-8 run.yaml)");
  check_decrypts("big.bin.enc", "big.bin", "--context Z\xc3\xbcrich");
}

TEST_F(Configs, EachHintWorksWhenFollowed) {
  struct Mistake {
    std::string written, hint, corrected;
  };
  const std::vector<Mistake> mistakes{
      {"--Fragment_Size: 1M", "write 'fragment-size'", "fragment-size: 1M"},
      {"--config: other.yaml\nthreads: 1", "remove that line", "threads: 1"},
      {"context: [a]", "in quotes", "context: '[a]'"},
      {"context: #7", "in quotes", "context: '#7'"},
      {"context: &x", "in quotes", "context: '&x'"},
      {"context: 'run 7\n", "closing quote", "context: 'run 7'\n"},
      {"threads: [1]", "without brackets", "threads: 1"},
      {"quiet: [true]", "true or false", "quiet: true"},
      {"quiet: true\n---\nthreads: 1", "keep only one", "quiet: true"},
      {"threads = 1", "'fragment-size: 16M'", "fragment-size: 16M"},
  };
  for (const Mistake& mistake : mistakes) {
    write("run.yaml", mistake.written);
    refused(2, "aes_cluster --input big.bin --force --config run.yaml", {mistake.hint});
    write("run.yaml", mistake.corrected);
    ok("aes_cluster --input big.bin --force --config run.yaml");
  }
  const std::string bench =
      "CUDA_VISIBLE_DEVICES= aes_cluster bench --only openssl --repeats 1 --config run.yaml";
  write("run.yaml", "size: [1M, 2M]");
  refused(2, bench, {"commas between them and no brackets"});
  write("run.yaml", "size: 1M, 2M");
  ok(bench);
  write("run.yaml", "rounds: 1");
  refused(2, bench, {"aes_cluster bench --help"});
}

TEST_F(Configs, AreNeverOverwritten) {
  write("run.yaml", "input: big.bin\n");
  refused(2, "aes_cluster --config run.yaml --output run.yaml --force", {"run.yaml"});
}

TEST_F(Configs, ExampleArchive) {
  ok(mpirun(2) + "aes_cluster --input big.bin" + example("archive.yaml"));
  check_decrypts("big.bin.enc.parts", "big.bin", "--context archive");
}

TEST_F(Configs, ExamplePhases) {
  EXPECT_EQ(ok(mpirun(2) + "aes_cluster --input big.bin" + example("phases.yaml")).text("io"), "scatter");
  EXPECT_EQ(TimingLog(path("phases.h5")).attributes["bytes"], 300000);
  check_decrypts("big.bin.enc", "big.bin");
}

TEST_F(Configs, ExampleOpenssl) {
  ok("aes_cluster keygen --output raw.key && openssl rand -hex 16 >iv");
  ok("aes_cluster --input big.bin --iv $(cat iv)" + example("openssl.yaml"));
  ok("openssl enc -d -aes-256-ctr -K $(cat raw.key) -iv $(cat iv) -in big.bin.enc | cmp - big.bin");
}

}  // namespace
}  // namespace aes_cluster::test
