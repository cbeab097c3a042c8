#pragma once

#include <cstring>
#include <random>

#include "harness/transcript.hpp"

namespace aes_cluster::test {

constexpr std::uint64_t frame_size = 4 * mib, slab_size = 8 * mib;

// Tests of --compress. What make_file writes does not shrink.
class Compressing : public Transcript {
 protected:
  Compressing() { make_key(); }

  // Random letters, of sixteen kinds, which shrink to about half.
  std::string make_text(const std::string& name, std::uint64_t size) const {
    std::mt19937_64 random(std::hash<std::string>()(name) + size);
    std::string text(size + 8, '\0');
    for (char *at = text.data(), *const end = at + size; at < end; at += 8) {
      const std::uint64_t word = (random() & 0x0f0f0f0f0f0f0f0f) | 0x6060606060606060;
      std::memcpy(at, &word, 8);
    }
    text.resize(size);
    write(name, text);
    return text;
  }

  // The folder "tree", with small files and large ones, of which some shrink and some do not.
  void make_tree() {
    write("tree/empty", "");
    write("tree/tiny", "too short to shrink");
    make_file("tree/noise", 100'000);
    make_text("tree/text", 100'000);
    make_text("tree/sub/largest-small", mib);
    make_text("tree/sub/smallest-large", mib + 1);
    make_file("tree/sub/large-noise", mib + 1);
    make_text("tree/zlast", 2 * slab_size + 5);
    ok("ln -s text tree/link");
  }

  [[nodiscard]] std::uint64_t size_of(const std::string& name) const {
    return std::filesystem::file_size(path(name));
  }
  bool is_compressed(const std::string& sealed) {
    return ok("aes_cluster inspect --input " + sealed).out.find(", compressed") != std::string::npos;
  }

  // Throws unless `sealed` restores exactly the folder "tree". A pack needs --unpack among the options.
  void check_restores(const std::string& sealed, const std::string& options = "") {
    ok("aes_cluster decrypt --backend cpu --no-sync --output ../restored --input " + sealed + " " + options +
       " && diff -r --no-dereference tree ../restored && rm -r ../restored");
  }

  const std::string compress = "aes_cluster --compress --backend cpu --no-sync ";
};

}  // namespace aes_cluster::test
