#pragma once

#include <unistd.h>

#include "harness/transcript.hpp"

namespace aes_cluster::test {

// Tests of the folder "data", which has one of everything that a pack keeps.
class Packs : public Transcript {
 protected:
  Packs() {
    make_key();
    make_file("data/large", 9 * mib + 5);
    make_file("data/middle", mib + 7);
    make_file("data/small", 100);
    make_file("data/sub/patient-0451", 3 * chunk_size);
    make_file("data/zlast", 70000);
    make_file("../extent", 2 * mib);
    ok(R"(cd data && mkdir empty && : >nothing && ln small sub/hard && ln small sub/harder && ln -s ../small sub/link &&
          for at in 3 20; do dd if=../../extent of=sparse bs=1M seek=$at conv=notrunc status=none; done &&
          truncate -s 30M sparse && truncate -s 5M hole && echo end | dd of=tail bs=1 seek=1000001 status=none &&
          echo odd >$'\xff\n' && echo accent >é && echo long >sub/$(printf 'n%.0s' {1..255}) &&
          touch -d 1999-01-01 zlast && chmod 550 empty)");
    // Not every file system has these, and the comparisons hold without them.
    run("cd data; setfattr -n user.origin -v lab small sub; setfacl -m u:1234:rw large; setfacl -d -m "
        "g:55:rx sub");
    ok("chmod 440 data/small");
    if (geteuid() == 0)
      ok("chown 1234:4321 data/middle data/sub && chown -h 7:7 data/sub/link && chmod 4755 data/middle");
  }
  ~Packs() override { run("chmod -R u+rwX ."); }

  // Throws unless `copy` has the contents, the links, the holes and all the metadata of "data".
  void check_equal(const std::string& copy) {
    const auto describe = [](const std::string& tree) {
      return " <(cd " + tree +
             R"( && find . -printf '%p %y %m %U %G %T@ %n %l\n' -size +2M -printf '%p is sparse: %.1S\n' | sort &&
                 find . -print0 | sort -z | xargs -0 getfattr -h -d -m - -e hex))";
    };
    ok("diff -r --no-dereference data " + copy + " && diff -a" + describe("data") + describe(copy));
  }

  // Where some text first lies in the ciphertext of the pack.
  std::uint64_t sealed_offset_of(const std::string& text) {
    const std::uint64_t at = ok("aes_cluster decrypt --output - --input data.tar.enc").out.find(text);
    return chunk_offset(at / chunk_size) + at % chunk_size;
  }

  const std::string pack = "aes_cluster --input data --pack";
  const std::string unpack = "aes_cluster decrypt --unpack --output back --input data.tar.enc";
};

}  // namespace aes_cluster::test
