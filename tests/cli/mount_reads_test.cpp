// What a mount shows, and what becomes of reads that meet damage.

#include "harness/envelopes.hpp"
#include "harness/mounts.hpp"

namespace aes_cluster::test {
namespace {

class MountReads : public Mounts {
 protected:
  // The script succeeds, although some of its reads fail.
  Outcome with_failed_reads(const std::string& input, const std::string& script) {
    return lists(4, inside(input, script), {doubtful_success});
  }
  // The program's lines about the causes of failed reads.
  static Words said(const Outcome& outcome) {
    Words lines = outcome.lines("aes_cluster: ");
    std::erase_if(lines, [](const std::string& line) {
      return line == "view: " + doubtful_success || line.starts_with("hint: do not trust its results");
    });
    return lines;
  }

  static std::string same_pages(const std::string& name, std::uint64_t first, std::uint64_t count) {
    const std::string pages = " bs=4K status=none skip=" + to_string(first) + " count=" + to_string(count);
    return "dd if=view/" + name + pages + " | cmp - <(dd if=data/" + name + pages + ")\n";
  }
  static std::string page_fails(const std::string& name, std::uint64_t page) {
    return "fails dd if=view/" + name + " of=../got bs=4K count=1 skip=" + to_string(page) +
           " 2>../said; grep -q 'Input/output error' ../said; test ! -s ../got\n";
  }
};

TEST_F(MountReads, ATreeOrAPackLooksLikeItsOriginal) {
  // A tree keeps no hard links, and an ACL's mask is no right of the group.
  ok("setfacl -b data/large; chmod u-s data/middle");
  for (const std::string options : {"", " --compress", " --pack", " --pack --compress", " --pack --split 1M",
                                    " --pack --compress --split 1M"}) {
    SCOPED_TRACE(options);
    const bool is_pack = options.find("pack") != std::string::npos;
    ok("rm -rf out* && aes_cluster --input data --output out" + options);
    const std::string listing =
        std::string(R"( && find . -printf '%p %y %m %T@ %l\n' ! -type d -printf '%p %s)") +
        (is_pack ? " %n" : "") + R"(\n' | sort))";
    const Outcome outcome = ok(
        inside(exists("out") ? "out" : "out.parts",
               "diff -r --no-dereference data view\ndiff -a <(cd data" + listing + " <(cd view" + listing +
                   (is_pack ? "\ntest view/small -ef view/sub/hard; test $(stat -c %b view/hole) = 0" : "")));
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_F(MountReads, ASingleFileHasItsPlainName) {
  ok("mv data/large data/nothing . && chmod 600 large && aes_cluster --input large && aes_cluster --input "
     "nothing");
  ok("aes_cluster --input large --split 1M --compress && cp large.enc unusual");
  ok(inside("large.enc",
            "test $(ls view) = large; cmp large view/large; test $(stat -c %a view/large) = 600"));
  ok(inside("large.enc.parts/", "cmp large view/large"));
  ok(inside("nothing.enc", "cmp nothing view/nothing"));
  ok(inside("unusual", "cmp large view/unusual"));
}

TEST_F(MountReads, ThePackOfASystemFolderHasNoDifference) {
  ok("aes_cluster --input /usr/include --pack --output include.tar.enc");
  EXPECT_EQ(ok(mount("include.tar.enc") + " -- diff -r --no-dereference /usr/include view").out, "");
}

TEST_F(MountReads, H5dumpReadsAFile) {
  SKIP_UNLESS(run("command -v h5dump").status == 0, "needs h5dump, which scripts/test installs");
  ok("aes_cluster --input data/large --output ../unused --timings log.h5 && aes_cluster --input log.h5");
  const std::string dump = ok("h5dump log.h5 | tail -n +2").out;
  EXPECT_GT(dump.size(), 1000U);
  EXPECT_EQ(ok(inside("log.h5.enc", "h5dump view/log.h5 | tail -n +2")).out, dump);
}

TEST_F(MountReads, ManyReadersMapAndRunFilesAtOnce) {
  ok("cp \"$(command -v cmp)\" data/cmp && " + pack + " --compress && aes_cluster --input data --compress");
  write("../map.py", R"(import mmap
with open("view/large", "rb") as mounted, open("data/large", "rb") as plain:
    assert mmap.mmap(mounted.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ)[:] == plain.read())");
  for (const std::string input : {"data.tar.enc", "data.enc"}) {
    ok(inside(input, R"(
      for name in large middle sparse; do
        for skip in 0 1 2 3 4 5 6 7; do echo "view/cmp -i ${skip}00K data/$name view/$name"; done
      done | cat - <(echo python3 ../map.py) | xargs -P 25 -d '\n' -n 1 sh -c)"));
  }
}

TEST_F(MountReads, NothingIsWrittenAndNothingCanBe) {
  ok("mkdir view && " + pack);
  const std::string listing = "find . ../home ../tmp -printf '%p %T@ %C@\\n' | sort";
  const std::string before = ok(listing).out;
  ok(inside("data.tar.enc", R"(
    for change in 'touch view/new' 'rm view/small' 'chmod 777 view/small' 'tee -a view/large'; do
      fails $change </dev/null 2>../said; grep -q 'Read-only file system' ../said
    done
    grep " $PWD/view " /proc/self/mounts | grep ro,nosuid,nodev | fails grep allow_other
    test ! -x view/small)"));
  EXPECT_EQ(ok(listing).out, before);
}

TEST_F(MountReads, AStrangersSetIdBitsAndOwnersAreGone) {
  SKIP_UNLESS(run("command -v age").status == 0, "needs age, which scripts/test installs");
  ok(make_identities + " && chmod 6755 data/zlast && ln -s /etc data/out && " + pack +
     for_recipient("partner"));
  const Outcome outcome = ok(inside("data.tar.enc" + as_recipient("partner"), R"(
    cmp data/large view/large
    test -O view/middle -a ! -u view/middle -a ! -u view/zlast -a ! -g view/zlast -a -x view/zlast)"));
  EXPECT_TRUE(outcome.says("leads out of the tree")) << outcome.transcript();
  fails(3, mount("data.tar.enc") + as_recipient("outsider") + " -- touch ran");
  EXPECT_FALSE(exists("ran"));
}

TEST_F(MountReads, DamageFailsOnlyItsOwnPagesAndIsNamedOnce) {
  ok("aes_cluster --input data");
  flip_bit("data.enc/large.enc", chunk_offset(100) + 9);
  flip_bit("data.enc/large.enc", chunk_offset(300) + 9);
  const Outcome outcome = with_failed_reads(
      "data.enc", same_pages("large", 0, 400) + page_fails("large", 400) + page_fails("large", 403) +
                      same_pages("large", 404, 796) + page_fails("large", 1200) +
                      "fails cat view/large >/dev/null; cmp data/middle view/middle");
  ASSERT_EQ(said(outcome).size(), 1U) << outcome.transcript();
  EXPECT_TRUE(outcome.says("data.enc/large.enc: damaged: chunk 100"));
}

TEST_F(MountReads, ASwappedOrLostFileOfATreeFailsAlone) {
  ok("aes_cluster --input data && cp data.enc/sub/hard.enc data.enc/sub/harder.enc && rm data.enc/zlast.enc");
  const Outcome outcome = with_failed_reads(
      "data.enc", page_fails("sub/harder", 0) + page_fails("zlast", 0) + "cmp data/sub/hard view/sub/hard");
  EXPECT_TRUE(outcome.says("harder.enc: is not the file that the manifest lists")) << outcome.transcript();
  EXPECT_TRUE(outcome.says("zlast.enc: is missing"));
}

TEST_F(MountReads, APartOnTapeFailsItsReadsUntilItIsRecalled) {
  for (const std::string options : {"", " --compress"}) {
    for (const bool is_pack : {true, false}) {
      ok("rm -rf out.parts && aes_cluster --split 1M --output out --input " +
         std::string(is_pack ? "data --pack" : "data/large") + options);
      ok("mv out.parts " + std::string("large.enc.parts && mv large.enc.parts/000006 ../tape"));
      const Outcome outcome = with_failed_reads(
          "large.enc.parts", same_pages("large", 0, 100) + same_pages("large", 2200, 50) + R"(
        fails cat view/large >/dev/null
        fails cat view/large >/dev/null
        mv ../tape large.enc.parts/000006
        cmp data/large view/large)");
      EXPECT_EQ(said(outcome), Words{"large.enc.parts/000006: is missing"}) << outcome.transcript();
      ok("mv large.enc.parts out.parts");
    }
  }
}

TEST_F(MountReads, ADamagedFileOrPartServesOnceAGoodCopyHasTakenItsName) {
  ok(pack + " && " + pack + " --split 1M --compress && aes_cluster --input data");
  for (const std::string stored : {"data.tar.enc", "data.tar.enc.parts/000006", "data.enc/large.enc"}) {
    ok("cp " + stored + " ../good && truncate -s 100000 " + stored);
    const Outcome outcome =
        with_failed_reads(stored.substr(0, stored.find('/')), "fails cat view/large >/dev/null\nmv ../good " +
                                                                  stored + "\ncmp data/large view/large");
    EXPECT_EQ(said(outcome).size(), 1U) << outcome.transcript();
  }
}

TEST_F(MountReads, ACompressedPackNamesItsMissingLastPart) {
  ok(pack + " --split 1M --compress && rm data.tar.enc.parts/00001[2-9]");
  const Outcome outcome =
      with_failed_reads("data.tar.enc.parts", same_pages("large", 0, 100) + page_fails("zlast", 0));
  EXPECT_TRUE(outcome.says("000012: is missing")) << outcome.transcript();
  EXPECT_FALSE(outcome.says("damaged")) << outcome.transcript();
}

TEST_F(MountReads, AFileThatLacksItsEndNeverSeemsWhole) {
  ok("aes_cluster --input data/large --output large.enc --split 1M && rm large.enc.parts/000009");
  ok("aes_cluster --input data/large --output whole && aes_cluster --input data/large --output squeezed "
     "--compress");
  const std::string script = same_pages("large", 0, 500) + "fails cat view/large >/dev/null";
  EXPECT_TRUE(with_failed_reads("large.enc.parts", script).says("000009: is missing or cut short"));
  for (const std::string name : {"whole", "squeezed"}) {
    for (const std::uint64_t size : {chunk_offset(540), chunk_offset(540) + 16, chunk_offset(540) + 5000}) {
      ok("head -c " + to_string(size) + " " + name + " >large.enc");
      with_failed_reads("large.enc", script);
    }
  }
  ok("head -c 72 whole >large.enc");
  fails(4, mount("large.enc") + " -- true", {"fails authentication"});
}

TEST_F(MountReads, AFileThatCouldNotBeEncryptedFails) {
  ok("chmod 0 data/zlast");
  ASSERT_NE(run(unprivileged() + "aes_cluster --input data").status, 0);
  const Outcome outcome = with_failed_reads("data.enc", page_fails("zlast", 0) + "cmp data/large view/large");
  EXPECT_TRUE(outcome.says("is incomplete")) << outcome.transcript();
  EXPECT_TRUE(outcome.says("it could not be encrypted"));
}

TEST_F(MountReads, APackNeedsItsIndexOrElseItsHeaders) {
  ok(pack + " && " + pack + " --split 1M && rm data.tar.enc.parts/000000");
  fails(4, mount("data.tar.enc.parts") + " -- true", {"000000", "missing"});
  ok("aes_cluster decrypt --input data.tar.enc --output ../tar");
  const std::uint64_t header = chunk_offset(read("../tar").find("data/middle") / chunk_size);
  flip_bit("data.tar.enc", chunk_offset(0) + 9);
  EXPECT_TRUE(ok(inside("data.tar.enc", "diff -r --no-dereference data view")).says("its index is damaged"));
  // Files whose names are lost would be left out of a copy in silence.
  flip_bit("data.tar.enc", header);
  fails(4, mount("data.tar.enc") + " -- true", {"not all its files", "--salvage"});
}

TEST_F(MountReads, AnArchiveThatIsReplacedNeverGivesAMixture) {
  ok(pack + " && aes_cluster --input data && cp data/zlast ../old");
  ok(inside("data.tar.enc", "echo new >data/zlast; " + pack + " --force; cmp ../old view/zlast"));
  const Outcome outcome =
      with_failed_reads("data.enc", "aes_cluster --input data --update --quiet\n" + page_fails("zlast", 0) +
                                        "cmp data/large view/large");
  EXPECT_TRUE(outcome.says("has been updated or replaced since it was opened")) << outcome.transcript();
}

TEST_F(MountReads, ACommandThatOverlooksAFailedReadDoesNotSucceed) {
  ok("aes_cluster --input data");
  flip_bit("data.enc/large.enc", chunk_offset(100) + 9);
  write("../map.py", R"(import mmap
with open("view/large", "rb") as mounted:
    mmap.mmap(mounted.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ)[400 * 4096])");
  for (const std::string reader :
       {"cat view/large", "dd if=view/large bs=1M iflag=direct", "python3 ../map.py"})
    with_failed_reads("data.enc", "fails " + reader + " >/dev/null");
  fails(7, inside("data.enc", "cat view/large >/dev/null || exit 7"));
  // The kernel reads ahead into the damage, but the command gets all that it asks for.
  ok(inside("data.enc", same_pages("large", 0, 400)));
}

TEST_F(MountReads, AFailedReadCountsForTheTasksThatShareTheMountAtTheTime) {
  ok("aes_cluster --input data");
  flip_bit("data.enc/large.enc", chunk_offset(100) + 9);
  const std::string reader = inside("data.enc", page_fails("large", 400));
  const std::string later = inside("data.enc", "cmp data/middle view/middle");
  const Outcome outcome = with_failed_reads(
      "data.enc", reader + " || echo $?\n" + reader + " || echo $?\n" + later + "\necho done");
  EXPECT_EQ(outcome.out, "4\n4\ndone\n");
  EXPECT_EQ(said(outcome).size(), 1U) << outcome.transcript();
}

TEST_F(MountReads, TheManualsCommandsWork) {
  ok("mkdir data/run-1 && cp data/small data/run-1/a.csv && " + pack);
  const std::string guide =
      R"(sed -n '/^```sh/,/^```$/{/^```/!p}' "$SOURCE/docs/in-place.md" | sed -n '/ -- /{/^aes_cluster/p}' >../guide)";
  ok(guide + " && test -s ../guide && bash -euo pipefail ../guide");
  EXPECT_EQ(read("restored/a.csv"), read("data/small"));
}

}  // namespace
}  // namespace aes_cluster::test
