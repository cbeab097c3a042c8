#pragma once

#include "harness/destination.hpp"

namespace aes_cluster::test {

// Makes the identities ../partner, ../escrow and ../outsider, and gives each a list, such as ../partner.pub.
// tests/sites/age-1.3 sets the variable, so that these are post-quantum keys.
inline const std::string make_identities =
    "for name in partner escrow outsider; do age-keygen $AGE_KEYGEN_OPTIONS -o ../$name && "
    "age-keygen -y ../$name >../$name.pub || exit; done";

inline std::string for_recipient(const std::string& name) { return " --recipients-file ../" + name + ".pub"; }
inline std::string as_recipient(const std::string& name) { return " --identity ../" + name; }

// Tests of data that is encrypted to recipients. They need the program age.
class Envelopes : public Destination {
 protected:
  void SetUp() override {
    SKIP_UNLESS(run("command -v age age-keygen").status == 0, "needs age, which scripts/test installs");
    ok(make_identities);
  }

  static std::string original_of(const JobKind& kind) {
    return kind.name == "tree" || kind.name == "pack" ? "tree" : "data";
  }
  static std::string envelope_of(const JobKind& kind) {
    return kind.output + (kind.makes_folder ? "/aes_cluster.key.age" : ".key.age");
  }

  // As check_output, for an output that these options open.
  void check_opens(JobKind kind, const std::string& options) {
    kind.check += options;
    check_output(kind);
    ok("rm -f there/*.key.age");
  }
};

}  // namespace aes_cluster::test
