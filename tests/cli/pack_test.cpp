#include <csignal>

#include "harness/packs.hpp"

namespace aes_cluster::test {
namespace {

class PackTeams : public Packs, public testing::WithParamInterface<Team> {};
INSTANTIATE_TEST_SUITE_P(, PackTeams, testing::ValuesIn(each_data_path()), testing::PrintToStringParamName());

TEST_P(PackTeams, MakeTheSameTarAndRestoreEverything) {
  const Team& team = GetParam();
  ok(pack + " --output one && aes_cluster decrypt --input one --output one.tar");
  ok(team.command("--input data --pack --split 3M --fragment-size 80K --verify"));
  check_decrypts("data.tar.enc.parts", "one.tar");
  ok(team.command("decrypt --input data.tar.enc.parts --unpack --output back --fragment-size 80K"));
  check_equal("back");
  ok(Team{team.ranks, team.io}.command("verify --input one --against data"));
}

TEST_F(Packs, AreRestoredByGnuTarAndBsdtarBehindTheManualsScript) {
  SKIP_UNLESS(run(R"(command -v bsdtar && "$PYTHON" -c 'import cryptography.cobblestone')").status == 0,
              "needs bsdtar and Python's cryptography, which scripts/test installs");
  ok(R"(sed -n '/^"""python3 recover.py /,/^```$/{/^```/!p}' "$SOURCE/docs/formats.md" >recover.py)");
  // A size past 8 GiB does not fit a plain tar header.
  ok("echo far | dd of=data/huge bs=1 seek=9G status=none && " + pack + " && " + unpack);
  ok("mv data/huge ../huge && touch -r back data");
  for (const std::string tar : {"tar --xattrs --acls", "bsdtar"})
    ok("mkdir by-" + tar.substr(0, 3) +
       R"( && set -o pipefail && "$PYTHON" recover.py key <data.tar.enc | )" + tar + " -xpf - -C by-" +
       tar.substr(0, 3));
  for (const std::string copy : {"back", "by-tar/data", "by-bsd/data"}) {
    ok("cmp -i 9G ../huge " + copy + "/huge && test $(du -k " + copy + "/huge | cut -f 1) -lt 100");
    ok("rm " + copy + "/huge && touch -r data " + copy);
    check_equal(copy);
  }
}

TEST_F(Packs, HaveUsualNamesAndHideTheirOwn) {
  const Outcome job = ok("aes_cluster --input data/ --pack --json");
  EXPECT_EQ(job.text("output"), "data.tar.enc");
  EXPECT_EQ(job.err.find("warning"), std::string::npos);
  EXPECT_EQ(read("data.tar.enc").find("patient-0451"), std::string::npos);
  EXPECT_EQ(ok("stat -c %a data.tar.enc").out, "600\n");
  ok("mkdir far && cp data.tar.enc far && aes_cluster decrypt --input far/data.tar.enc --unpack");
  check_equal("far/data");
  ok("aes_cluster decrypt --input data.tar.enc && tar tf data.tar data/sub/patient-0451");
  ok("set -o pipefail; " + pack + " --output - | aes_cluster decrypt --input - --output - | cmp - data.tar");
}

TEST_F(Packs, TakeAListOfFiles) {
  ok("printf 'data/sub/hard\\r\\ndata/zlast\\r\\n' >list && " + pack + " --files-from list && " + unpack);
  EXPECT_EQ(ok("cd back && find . -type f | sort").out, "./sub/hard\n./zlast\n");
  ok("aes_cluster verify --input data.tar.enc --against data --files-from list");
  lists(4, "aes_cluster verify --input data.tar.enc --against data",
        {"data/large: is not in the pack's index"});
}

TEST_F(Packs, AreNotMadeOfWhatCannotBeReadAndNameAllOfIt) {
  ok("chmod 0 data/zlast data/empty");
  lists(1, unprivileged() + pack, {"data/zlast", "data/empty", "no pack was made, because of 2 failures"});
  ok("chmod 700 data/empty");
  EXPECT_TRUE(run(unprivileged() + pack + " --json").out.find(R"("path":"data/zlast")") != std::string::npos);
  ok("chmod 700 data/zlast");
  lists(4, pack + " 3>>data/zlast", {"data/zlast", "open for writing"});
  EXPECT_EQ(files_starting("data.tar"), Names{});
}

TEST_F(Packs, AreNotMadeOfATreeThatChanges) {
  // Before its turn, after its turn, while it is open, and a new name.
  for (const auto& [change, name] : {std::pair("echo >>data/zlast", "data/zlast"),
                                     {"touch data/hole", "data/hole"},
                                     {"printf x | dd of=data/large conv=notrunc", "data/large"},
                                     {"rm data/tail", "data/tail"},
                                     {"touch data/empty/new", "data/empty"}}) {
    ok("chmod 750 data/empty");
    Process job = start(with_fault("call=write file=partial after=300000 hold=../held") + pack +
                        " --fragment-size 64K");
    job.wait_until([&] { return exists("../held"); });
    ok(std::string(change) + " && rm ../held");
    const Outcome outcome = job.wait();
    EXPECT_TRUE(outcome.status != 0 && outcome.says(name)) << outcome.transcript();
    EXPECT_EQ(files_starting("data.tar"), Names{});
  }
}

TEST_F(Packs, AreResumedOnlyFromTheSameTree) {
  const auto stop = [&](const std::string& job, const std::string& file) {
    fails(75,
          with_fault("call=write file=" + file + " delay=5 after=500000 signal=" + to_string(SIGUSR1)) + job +
              " --fragment-size 64K --threads 1",
          {"--resume"});
  };
  stop(pack + " --split 3M", "partial");
  EXPECT_GE(ok(mpirun(2) + pack + " --split 3M --resume --json").number("resumed_bytes"), 500000);
  stop(unpack + ".parts", "/sparse");
  EXPECT_GE(ok(mpirun(2) + unpack + ".parts --resume --json").number("resumed_bytes"), 10 * mib);
  check_equal("back");
  stop(pack, "partial");
  ok("touch data/zlast");
  refused(4, pack + " --resume", {"cannot resume", "changed"});
}

TEST_F(Packs, DifferFromAnOriginalWithOtherBytesEvenInAHole) {
  const std::string verify = "aes_cluster verify --input data.tar.enc --against data --contents-only";
  ok(pack);
  for (const auto& [name, at] : {std::pair("sparse", 10 * mib),
                                 {"sparse", 21 * mib},
                                 {"sparse", 29 * mib},
                                 {"hole", mib},
                                 {"zlast", kib}}) {
    flip_bit(std::string("data/") + name, at);
    lists(4, verify, {name, "at byte " + to_string(at), "1 failure"});
    flip_bit(std::string("data/") + name, at);
  }
  ok(verify);
  ok("rm data/sub/hard && echo other >data/sub/hard");
  lists(4, verify, {"sub/hard", "1 failure"});
}

TEST_F(Packs, GiveOneFileBackFromTheNamedPartsAlone) {
  ok(pack +
     " --split 1M && mv data.tar.enc.parts ../tape && printf 'sub/harder\\nsub/hard\\nsparse\\nnothing\\n' "
     ">list");
  refused(4, "mkdir -p ../none.parts && aes_cluster list --input ../none.parts",
          {"000000", "this part is missing"});
  ok("mkdir data.tar.enc.parts && cp ../tape/000000 data.tar.enc.parts");
  const Outcome listed =
      ok("aes_cluster list --input data.tar.enc.parts --files-from list | sed -n 's,^recall: .*/,,p'");
  EXPECT_EQ(listed.out, "000000\n000010\n000011\n000012\n000013\n000014\n");
  lists(4, unpack + ".parts --files-from list",
        {"sparse: needs data.tar.enc.parts/000010: this part is missing"});
  ok("rm -r back* && cp ../tape/00001[0-4] data.tar.enc.parts && " + unpack + ".parts --files-from list");
  ok("cmp data/sparse back/sparse && cmp data/small back/sub/hard && test back/sub/hard -ef back/sub/harder");
  EXPECT_EQ(files("back"), (Names{"nothing", "sparse", "sub"}));

  // With every part there, no other is read.
  ok("rm -r back && cp ../tape/* data.tar.enc.parts");
  ok(with_fault("call=read file=.parts/ places=../reads") + unpack + ".parts --files-from list");
  EXPECT_EQ(ok("sed 's,.*/,,' ../reads | sort -u").out, listed.out);
}

TEST_F(Packs, NameThePartsThatALongIndexNeeds) {
  ok("cd data && seq -f 'file-with-a-long-name-%g' 600 | xargs touch");
  ok(pack + " --split 17K && rm data.tar.enc.parts/000001");
  refused(4, "aes_cluster list --input data.tar.enc.parts",
          {"000001", "the parts up to 000002", "--salvage"});
  EXPECT_TRUE(ok(unpack + ".parts --salvage").says("own headers are used"));
  check_equal("back");
}

TEST_F(Packs, AreNotReadFromAPipeOrFromAnotherTar) {
  ok(pack);
  refused(2, "aes_cluster decrypt --input - --unpack --output back <data.tar.enc", {"pipe", "into tar"});

  // An extracted index no longer describes the tar that it is put in.
  ok("mkdir again && aes_cluster decrypt --input data.tar.enc --output - | tar x -C again");
  ok("tar c --format=ustar -C again aes_cluster.index data/zlast | aes_cluster --input - --output again.enc");
  refused(2, "aes_cluster list --input again.enc", {"not a pack"});
}

TEST_F(Packs, KeepTheirOwnersOnlyForRoot) {
  SKIP_UNLESS(geteuid() == 0, "needs root");
  ok(pack +
     " && mkdir -m 777 theirs && chmod 755 .. . && chmod 644 key data.tar.enc && cp -L $(command -v "
     "aes_cluster) program");
  ok("setpriv --reuid=99 --regid=99 --clear-groups ./program decrypt --unpack --input data.tar.enc --output "
     "theirs/back");
  EXPECT_EQ(ok("stat -c '%u %a' theirs/back/middle").out, "99 755\n");
  ok("diff <(cd data && getfattr -d small) <(cd theirs/back && getfattr -d small)");

  // Its maker has a copy that is as good as it can be. Root would have restored more.
  const std::string verify = "./program verify --input data.tar.enc --against theirs/back";
  const std::string as_user = "setpriv --reuid=99 --regid=99 --clear-groups ";
  EXPECT_TRUE(ok(as_user + verify).says("owner (99, not 0)"));
  lists(4, verify, {"theirs/back/middle: differs from the pack", "owner (99, not 1234)"});
  ok("chmod 640 theirs/back/zlast && chown 98 theirs/back/tail");
  lists(4, as_user + verify, {"zlast: differs from the pack in its mode", "owner (98, not 0)", "2 failures"});
}

TEST_F(Packs, WithAnEnvelopeMatchTheirOriginalAndWhatIsUnpacked) {
  SKIP_UNLESS(run("age-keygen -o ../identity").status == 0, "needs age, which scripts/test installs");
  environment["AES_CLUSTER_IDENTITY"] = aside("identity");
  ok("chmod u+s data/zlast && " + pack + " --recipient $(age-keygen -y ../identity) && " + unpack);
  const std::string verify = "aes_cluster verify --input data.tar.enc --against ";
  EXPECT_FALSE(ok(verify + "data").says("warning"));
  EXPECT_TRUE(ok(verify + "back").says("--unpack would restore no more"));
  ok("chmod 400 back/tail");
  lists(4, verify + "back", {"back/tail: differs from the pack in its mode", "1 failure"});
}

}  // namespace
}  // namespace aes_cluster::test
