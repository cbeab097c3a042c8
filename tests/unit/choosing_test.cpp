// Which files a job takes: patterns, lists, links, and what holds no data.

#include <sys/socket.h>
#include <sys/un.h>

#include "cli/config.hpp"
#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

Exclusions exclusions_in(const std::string& text) {
  Exclusions exclusions;
  exclusions.add_lines(text, "patterns");
  return exclusions;
}

TEST(Patterns, AreReadAsPeopleSaveThem) {
  const Exclusions read = exclusions_in("\xef\xbb\xbf*.tmp\r\n# notes\r\n \t\r\ncache/ \t\r\nend\\ \r\n\\#a");
  for (const char* path : {"x.tmp", "a/b/.tmp", "cache/x", "end ", "#a"})
    EXPECT_TRUE(read.cover(path, false)) << path;
  for (const char* path : {"x.tmpl", "cache", "end", "# notes", " "})
    EXPECT_FALSE(read.cover(path, false)) << path;
  EXPECT_TRUE(read.cover("cache", true));
}

TEST(Patterns, ThatCanMatchNothingAreRefused) {
  for (const std::string pattern : {"./a", "../a", "a//b", "/", "!", "a\\"})
    EXPECT_ERROR(exclusions_in("good\n" + pattern), 2, "patterns: line 2");
  EXPECT_ERROR(exclusions_in("a\rb\r"), 2, "CR alone");
  EXPECT_ERROR(exclusions_in(std::string("a\0b", 3)), 2, "NUL");
  EXPECT_ERROR(exclusions_in(std::string("\xff\xfe*\0", 4)), 2, "UTF-16");
}

TEST(Patterns, OnTheCommandLineAddToThoseOfAConfiguration) {
  Arguments arguments = parsed({"--input", "d", "--exclude", "!b.tmp"});
  apply_config("exclude: ['*.tmp', cache/]\nexclude-from: more", "run.yaml", arguments);
  const ExclusionSpec spec = job_of(arguments).input.exclusions;
  EXPECT_EQ(spec.patterns, (Words{"*.tmp", "cache/", "!b.tmp"}));
  EXPECT_EQ(spec.files, std::vector<Path>{"more"});
  EXPECT_ERROR(apply_config("exclude: !keep this", "run.yaml", arguments), 2, "not in quotes");
}

class Choosing : public TypedJobs {
 protected:
  Choosing() {
    for (const char* path : {"a", "x.tmp", "cache/c", "sub/b", "sub/cache"}) write(Path("d") / path, path);
    make_file("d/sub/large", 2 * mib);
  }

  // The paths that an archive holds.
  static Names held_by(const std::string& archive, const std::string& options = "") {
    remove_back();
    ok("decrypt --output back --input " + archive + (archive.ends_with(".tar.enc") ? " --unpack" : "") +
       options);
    Names names;
    for (const auto& [path, line] : contents_of("back")) names.insert(path);
    names.erase(".");
    return names;
  }

  static void make_socket(const std::string& path) {
    const File file(socket(AF_UNIX, SOCK_STREAM, 0), path);
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    ASSERT_EQ(bind(file.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }

  const std::string without_ = " --exclude *.tmp --exclude cache/";
  const Names all_{"a", "x.tmp", "cache", "cache/c", "sub", "sub/b", "sub/cache", "sub/large"};
  const Names wanted_{"a", "sub", "sub/b", "sub/cache", "sub/large"};
  // The option that makes each form, and its name.
  const std::map<std::string, std::string> forms_{{"", "d.enc"}, {" --pack", "d.tar.enc"}};
};

TEST_F(Choosing, WhatIsExcludedIsNotEncryptedOrMissed) {
  for (const auto& [form, archive] : forms_) {
    ok("--input d --verify" + form + without_);
    EXPECT_EQ(held_by(archive), wanted_);
    const std::string verify = "verify --against d --input " + archive;
    ok(verify + without_);
    ends(4, verify, {"d/x.tmp: is not in", "d/cache: is not in", "--exclude"});
  }
}

TEST_F(Choosing, WhatIsExcludedIsNotRestored) {
  write("patterns", "*.tmp\ncache/\n");
  for (const auto& [form, archive] : forms_) {
    ok("--input d" + form);
    EXPECT_EQ(held_by(archive, " --exclude-from patterns"), wanted_);
    EXPECT_EQ(files(".", "back"), Names{"back"});
    EXPECT_EQ(held_by(archive, " --exclude-from patterns --exclude !x.tmp --exclude /sub"),
              (Names{"a", "x.tmp"}));
  }
}

TEST_F(Choosing, ANewFolderIsNoticedWhereOnlySomeFilesAreTakenBack) {
  const std::string only_b = " --exclude * --exclude !*/ --exclude !b";
  ok("--input d" + only_b);
  write("d/new/b", "b");
  ends(4, "verify --input d.enc --against d" + only_b, {"d/new: is not in"});
  fs::remove_all("d/cache");
  ok("--input d --update --delete" + only_b);
  EXPECT_EQ(held_by("d.enc"), (Names{"new", "new/b", "sub", "sub/b"}));
}

TEST_F(Choosing, DeleteKeepsTheCopiesOfWhatIsExcluded) {
  ok("--input d");
  for (const char* gone : {"d/a", "d/x.tmp", "d/cache"}) fs::remove_all(gone);
  ok("--input d --update --delete" + without_);
  Names left = all_;
  left.erase("a");
  EXPECT_EQ(held_by("d.enc"), left);
  ok("verify --input d.enc --against d" + without_);
}

TEST_F(Choosing, AnIncompleteTreeIsCompletedUnderTheSamePatternsOrByExcludingWhatFailed) {
  const std::string too_long = "d/" + std::string(255, 'n');
  ok("--input d");
  for (const std::string mode : {" --resume", " --update"}) {
    const std::string job = "--input d" + without_;
    write(too_long, "");
    ends(1, job + " --update");
    fs::remove(too_long);
    ok(job + mode);
    ok("verify --input d.enc");

    write(too_long, "");
    ends(1, job + " --update");
    ok(job + mode + " --exclude nnn*");
    EXPECT_EQ(held_by("d.enc"), all_);
  }
}

TEST_F(Choosing, AnIncompleteRestoreIsCompletedUnderTheSamePatterns) {
  ok("--input d");
  const std::string job = "decrypt --input d.enc --output back" + without_;
  fs::rename("d.enc/a.enc", "a.enc");
  ends(4, job);
  fs::rename("a.enc", "d.enc/a.enc");
  ok(job + " --resume");
  EXPECT_EQ(files(".", "back"), Names{"back"});
  EXPECT_EQ(files("back"), (Names{"a", "sub"}));
}

TEST_F(Choosing, RekeyLeavesFilesOutOfATreeButNotOfAPack) {
  write("new", std::string(64, 'b'));
  for (const auto& [form, archive] : forms_) ok("--input d" + form);
  const std::string rekey = "rekey --new-key-file new --output e.enc" + without_;
  refused(2, rekey + " --input d.tar.enc", {"rekeyed whole"});
  ok(rekey + " --input d.enc", {"will lack 3 excluded entries"});
  EXPECT_EQ(held_by("e.enc", " --key-file new"), wanted_);
}

TEST_F(Choosing, PatternsThatWouldKeepNothingOutAreRefused) {
  refused(2, "--input d --exclude d/cache", {"write '/cache'"});
  refused(2, "--input d --pack --exclude " + fs::absolute("d/sub/*.x").native(), {"write '/sub/*.x'"});
  refused(2, "--input d --exclude-from absent", {"absent"});
  refused(2, "--input d/a --exclude a", {"--exclude needs"});
  ok("--input d --pack");
  refused(2, "decrypt --input d.tar.enc --exclude a", {"--unpack"});
}

TEST_F(Choosing, TheKeyMayLieInTheTreeIfItIsExcluded) {
  fs::copy_file("key", "d/key");
  refused(2, "--input d --key-file d/key", {"key in use"});
  ok("--input d --key-file d/key --exclude /key");
  EXPECT_EQ(held_by("d.enc"), all_);
}

TEST_F(Choosing, AListMustNameAllOfAFolderOrNoneOfItsContents) {
  refused(2, "--input d" + only("sub\nsub/b"), {"d/sub and some", "d/sub/cache", "--exclude"});
  const std::string but_one = "d\nd/a\nd/x.tmp\nd/cache\nd/sub\nd/sub/b\nd/sub/cache\nd/sub/large\n";
  refused(2, "--input d --pack" + only(but_one), {"d/cache/c"});
  ok("--input d --pack --exclude c" + only(but_one));
  ok("--input d" + only(but_one + "d/cache/c"));
  EXPECT_EQ(held_by("d.enc"), all_);
  refused(2, "decrypt --input d.enc --output other" + only("sub\nsub/b"), {"unclear"});
}

TEST_F(Choosing, PatternsOverruleAList) {
  ok("--input d" + without_ + only("a\nx.tmp\ncache/c"));
  EXPECT_EQ(held_by("d.enc"), Names{"a"});
}

TEST_F(Choosing, BlanksInAList) {
  write("d/odd ", "odd");
  ok("--input d" + only("a\n  \t\r\nodd \n "));
  EXPECT_EQ(held_by("d.enc"), (Names{"a", "odd "}));
  ends(1, "--input d --output e" + only("a \r\n\tsub"), {"'d/a '", "ends in a space", "starts with a tab"});
  ends(1, "verify --input d.enc" + only("a "), {"ends in a space"});
}

TEST_F(Choosing, SpecialFilesStopNothing) {
  make_socket("d/agent");
  make_pipe("d/sub/pipe");
  const Words warning{"warning: d/agent and 1 more: a socket"};
  for (const auto& [form, archive] : forms_) {
    ok("--input d" + form, warning);
    EXPECT_EQ(held_by(archive), all_);
    ok("verify --against d --input " + archive, warning);
    ok("verify --against d --input " + archive + only("a\nagent"), {"d/agent"});
  }
  ok("--input d --output listed" + only("a\nagent"), {"d/agent"});
}

TEST_F(Choosing, AnOlderCopyUnderTheNameOfASpecialFileIsKeptAndAuthenticated) {
  ok("--input d");
  for (const char* path : {"d/a", "d/cache", "d/sub/large"}) {
    fs::remove_all(path);
    make_pipe(path);
  }
  ok("--input d --update --delete", {"d/a and 2 more"});
  EXPECT_EQ(held_by("d.enc"), all_);
  ok("verify --input d.enc --against d");
  flip_bit("d.enc/sub/large.enc", 100);
  ends(4, "verify --input d.enc --against d", {"large.enc"});
}

TEST_F(Choosing, AFolderOfLinksToTheOutsideNeedsFollowLinks) {
  fs::create_directories("view/empty");
  fs::create_symlink("../d/a", "view/file");
  fs::create_symlink("../d/sub", "view/folder");
  for (const std::string form : {"", " --pack"}) {
    const std::string archive = form.empty() ? "view.enc" : "view.tar.enc";
    refused(2, "--input view" + form, {"only symbolic links", "--follow-links"});
    ok("--input view --follow-links --verify --force --plaintext-checksums sums" + form);
    EXPECT_EQ(held_by(archive),
              (Names{"empty", "file", "folder", "folder/b", "folder/cache", "folder/large"}));
    EXPECT_EQ(contents_of("back/folder"), contents_of("d/sub"));
    EXPECT_EQ(contents_of("back").at("file"), contents_of("d").at("a"));
    ok("verify --against view --follow-links --input " + archive);
    ends(4, "verify --against view --input " + archive, {"--follow-links"});
  }
}

TEST_F(Choosing, AListOfLinksToTheOutsideMakesNoArchiveButMayAddToOne) {
  write("blob", "weights");
  fs::create_symlink("../blob", "d/model");
  const std::string job = "--input d" + only("model\n");
  fs::create_directory("empty");
  for (const std::string form : {"", " --pack", " --update", " --dry-run", " --output empty"})
    refused(2, job + form, {"no listed files", "--follow-links"});
  EXPECT_TRUE(fs::is_empty("empty"));
  ok(job + " --follow-links --output followed.enc");
  EXPECT_EQ(held_by("followed.enc"), Names{"model"});
  ok("--input d --exclude model");
  ok(job + " --update");
  EXPECT_TRUE(held_by("d.enc").contains("model"));
}

TEST_F(Choosing, VerifyNamesEachLinkToTheOutside) {
  for (const char* link : {"d/one", "d/sub/two"}) fs::create_symlink(fs::absolute("key"), link);
  fs::create_symlink("a", "d/inner");
  ok("--input d");
  const Ending ending = ok("verify --input d.enc --against d", {"warning: d/one", "warning: d/sub/two"});
  EXPECT_FALSE(ending.says("inner"));
}

TEST_F(Choosing, AnUpdateSeesBehindLinksAndDeletesNothingWhileOneIsBroken) {
  write("elsewhere/x", "old");
  fs::create_symlink("../elsewhere", "d/link");
  const std::string update = "--input d --update --delete --follow-links";
  ok(update);
  write("elsewhere/x", "newer");
  ok(update);
  fs::rename("elsewhere", "unmounted");
  ends(1, update, {"d/link: is a symbolic link to ../elsewhere, which is not there"});
  EXPECT_EQ(decrypted("d.enc/link/x.enc"), "newer");
  fs::rename("unmounted", "elsewhere");
  ok(update);
  ok("verify --input d.enc --against d --follow-links");
}

TEST_F(Choosing, ALoopOfLinksIsAnError) {
  fs::create_directory("elsewhere");
  fs::create_symlink("../d/sub", "elsewhere/again");
  for (const char* target : {".", "..", "../..", "loop", "../../elsewhere"}) {
    fs::create_symlink(target, "d/sub/loop");
    ends(1, "--input d --pack --follow-links", {"d/sub/loop", "1 failure"});
    ok("--input d --pack --follow-links --dry-run --exclude loop");
    fs::remove("d/sub/loop");
  }
}

TEST_F(Choosing, NeitherTheKeyNorTheOutputMayLieBehindALink) {
  fs::create_symlink("../key", "d/link");
  refused(2, "--input d --follow-links", {"d/link", "key in use"});
  fs::create_directories("far/out");
  const std::string update = "--input d --follow-links --update --output far/out/d.enc";
  ok(update + " --exclude link");
  for (const char* target : {"../far", "../far/out/d.enc", "../far/out/d.enc/a.enc"}) {
    fs::remove("d/link");
    fs::create_symlink(target, "d/link");
    refused(2, update, {"d/link", "leads to the output"});
  }
}

TEST_F(Choosing, ADryRunCountsTheSameEntriesInEveryForm) {
  fs::create_symlink("a", "d/link");
  write("new", std::string(64, 'b'));
  const auto check = [&](const std::string& job) {
    const JobResult result = ok(job + without_ + " --dry-run").result;
    EXPECT_EQ(std::tuple(result.files, result.folders, result.links), std::tuple(4U, 2U, 1U)) << job;
  };
  for (const auto& [form, archive] : forms_) {
    check("--input d" + form);
    ok("--input d" + form);
    check("verify --against d --input " + archive);
  }
  check("decrypt --output back --input d.enc");
  check("decrypt --output back --input d.tar.enc --unpack");
  check("rekey --output e.enc --new-key-file new --input d.enc");
}

}  // namespace
}  // namespace aes_cluster
