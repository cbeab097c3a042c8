#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class TreeSalvage : public Envelopes {
 protected:
  TreeSalvage() { ok("chmod 640 tree/small && touch -d @1000000000 tree/small && aes_cluster --input tree"); }

  const std::string decrypt = "aes_cluster decrypt --input tree.enc --output back";
};

TEST_F(TreeSalvage, DoesWithoutTheManifest) {
  ok("cp tree.enc/aes_cluster.manifest ../manifest");
  for (const auto& [damage, code] : {std::pair("rm", 4), {"truncate -s -1", 4}, {"shred -x -s 8", 3}}) {
    ok("rm -rf back* && cp ../manifest tree.enc/aes_cluster.manifest && " + std::string(damage) +
       " tree.enc/aes_cluster.manifest");
    refused(code, decrypt, {"aes_cluster.manifest"});
    lists(4, mpirun(code - 2) + decrypt + " --salvage", {"are taken as they are", "1 failure"});
    ok("diff -r tree back");
    EXPECT_EQ(ok("stat -c '%a %Y' back/small").out, ok("stat -c '640 %Y' tree.enc/small.enc").out);
    EXPECT_TRUE(exists("back.aes_cluster-incomplete"));
  }
  refused(3, decrypt + "2 --salvage --context other");
  EXPECT_NE(lists(4, "aes_cluster list --input tree.enc --salvage").out.find("sub/large"), std::string::npos);
}

TEST_F(TreeSalvage, WithoutTheManifestNamesWhatCannotServe) {
  ok("rm -r tree.enc && aes_cluster --input tree" + for_recipient("partner"));
  ok("cd tree.enc && rm aes_cluster.manifest && truncate -s " + to_string(chunk_offset(3)) +
     " sub/large.enc && cp small.enc ...enc && cp small.enc sub.enc");
  flip_bit("tree.enc/nothing.enc", 3);
  lists(4, decrypt + " --salvage" + as_recipient("partner"),
        {"/...enc", "/sub.enc", "nothing.enc: its header", "large.enc: damaged"});
  EXPECT_EQ(ok("cd back && find . -type f | sort").out, "./small\n./sub/chunk\n./sub/large.salvaged\n");
  EXPECT_TRUE(read("back/sub/large.salvaged") == read("tree/sub/large").substr(0, 3 * chunk_size));
}

TEST_F(TreeSalvage, TakesADamagedHeaderFromTheManifest) {
  flip_bit("tree.enc/small.enc", 3);
  flip_bit("tree.enc/sub/large.enc", 40);
  lists(4, decrypt, {"small.enc", "large.enc", "--salvage"});
  EXPECT_TRUE(ok(decrypt + " --salvage --resume").says("small.enc: its header is damaged"));
  ok("diff -r tree back");
  EXPECT_EQ(files_starting("back"), Names{"back"});
}

TEST_F(TreeSalvage, NeverGivesADamagedOrSwappedFileItsName) {
  flip_bit("tree.enc/sub/large.enc", chunk_offset(7));
  make_file("other", 100);
  ok("aes_cluster --input other && mv other.enc tree.enc/small.enc");
  const Outcome job =
      lists(4, mpirun(2) + decrypt + " --salvage", {"2 failures", "small.enc: is another file", ".salvaged"});
  EXPECT_EQ(job.lines("damaged: "), (Words{"114688:16384 tree.enc/sub/large.enc"}));
  EXPECT_EQ(ok("cd back && find . -type f | sort").out, "./nothing\n./sub/chunk\n./sub/large.salvaged\n");
  EXPECT_TRUE(read("back/sub/large.salvaged") ==
              read("tree/sub/large").replace(7 * chunk_size, chunk_size, chunk_size, '\0'));
}

}  // namespace
}  // namespace aes_cluster::test
