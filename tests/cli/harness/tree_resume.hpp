#pragma once

#include <csignal>

#include "harness/transcript.hpp"

namespace aes_cluster::test {

// A small tree, and ways to leave its encryption or its decryption unfinished.
class TreeResume : public Transcript {
 protected:
  static constexpr std::uint64_t large_bytes = mib + 100, last_bytes = 2 * mib;
  const std::string encrypt = "aes_cluster --input data";
  const std::string decrypt = "aes_cluster decrypt --input data.enc --output back";

  TreeResume() {
    make_key();
    make_file("data/a", 100);
    make_file("data/b", 200);
    make_file("data/large", large_bytes);
    make_file("data/sub/c", 300);
    make_file("data/zlast", last_bytes);
  }
  ~TreeResume() override { run("chmod -R u+rwX . && rm -rf ./*"); }

  // Stops the job within the last file, when all the others are finished.
  void stop(const std::string& job) {
    fails(75,
          with_fault("call=write file=zlast delay=20 after=100000 signal=" + to_string(SIGUSR1)) + job +
              " --fragment-size 32K --threads 1",
          {"--resume"});
  }

  // These publish a tree that lacks only the file "late".
  void encrypt_all_but_one() {
    ok("touch data/late && chmod 0 data/late");
    lists(1, unprivileged() + encrypt, {"data/late", "1 failure"});
    ok("rm data/late && echo late >data/late");
  }
  void decrypt_all_but_one() {
    ok("echo late >data/late && " + encrypt + " && chmod -R u+rwX data.enc && mv data.enc/late.enc ..");
    lists(4, unprivileged() + decrypt, {"late.enc", "1 failure"});
    ok("mv ../late.enc data.enc");
  }

  // Neither the size nor the modification time shows it.
  void change_quietly(const std::string& name, std::uint64_t offset = 70) {
    const auto time = std::filesystem::last_write_time(path(name));
    flip_bit(name, offset);
    std::filesystem::last_write_time(path(name), time);
  }

  [[nodiscard]] std::string partial(const std::string& output) const {
    return *files_starting(output + ".aes_cluster-partial").begin();
  }
  [[nodiscard]] std::string salt_of(const std::string& name) const { return read(name).substr(0, 24); }

  void check_encrypted() {
    ok("aes_cluster verify --input data.enc --against data");
    EXPECT_EQ(files_starting("data.enc"), Names{"data.enc"});
  }
  // By tar, which has no limit on the length of a path.
  void check_decrypted() {
    const auto archive = [](const std::string& tree) {
      return " <(tar c --sort=name --owner=0 --group=0 -C " + tree + " .)";
    };
    ok("cmp" + archive("data") + archive("back"));
    EXPECT_EQ(files_starting("back"), Names{"back"});
  }

  // Each of the four ways to resume must get through the tree as it is now.
  void check_resumes_every_way(std::uint64_t least_resumed = large_bytes) {
    const auto resume = [&](const std::string& job) {
      EXPECT_GE(ok(unprivileged() + job + " --resume --json").number("resumed_bytes"), least_resumed) << job;
    };
    stop(unprivileged() + encrypt);
    resume(encrypt);
    check_encrypted();
    ok("chmod -R u+rwX data.enc");
    stop(unprivileged() + decrypt);
    resume(decrypt);
    check_decrypted();

    ok("chmod -R u+rwX back && rm -r data.enc back");
    encrypt_all_but_one();
    resume(encrypt);
    check_encrypted();
    ok("chmod -R u+rwX data.enc && rm -r data.enc");
    decrypt_all_but_one();
    resume(decrypt);
    check_decrypted();
  }
};

}  // namespace aes_cluster::test
