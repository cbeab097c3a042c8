// Every hint, followed to the letter, works. Hints about the words of a command line and of a configuration
// are followed in options_test.cpp and config_test.cpp.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

struct Hint {
  std::string mistake;  // shell commands, of which the last fails
  std::string words;    // of its hint
  std::string remedy;   // what the hint says to do, and a check of the result
};

class Hints : public Transcript {
 protected:
  Hints() {
    make_key();
    environment["CUDA_VISIBLE_DEVICES"] = "";
    environment["RAW"] = "--format raw --iv " + key_hex(128);
    environment["ECB"] = "--format raw --cipher aes-ecb";
    make_file("start/data", 300000);
    write("start/tree/a", "one");
    make_file("start/tree/sub/b", 40000);
    ok("cd start && aes_cluster --input data --output sealed && aes_cluster --input tree --output forest && "
       "aes_cluster --input data --output split --split 100K && aes_cluster keygen --output other.key");
  }

  // Each row starts in a fresh copy of the folder "start". In it, "again" repeats the last call of "job" or
  // of "stopped", with any further arguments, and ../start holds a good copy of every file.
  void follow(const std::vector<Hint>& hints) {
    const std::string shell =
        "cd row; job() { printf '%q ' \"$@\" >../last; aes_cluster \"$@\"; }\n"
        "again() { eval \"aes_cluster $(<../last)\" '\"$@\"'; }\n"
        "stopped() { printf '%q ' \"$@\" >../last; " +
        with_fault("call=write file=partial delay=30 after=20000 signal=15") +
        "aes_cluster \"$@\" --threads 1 --fragment-size 16K; }\n"
        "stop() { stopped \"$@\" 2>/dev/null; test $? = 75; }\n"
        "spoil() { printf 12345678 | dd of=\"$1\" bs=1 seek=\"$2\" conv=notrunc status=none; }\n"
        "holds() { aes_cluster verify --input \"$1\" --against \"$2\" \"${@:3}\"; }\n"
        "damaged() { \"$@\"; test $? = 4; }\n";
    for (const Hint& hint : hints) {
      ok("rm -rf row && cp -a start row");
      const Outcome failed = run(shell + hint.mistake, 10);
      const Words said = failed.lines("aes_cluster: hint: ");
      EXPECT_TRUE(failed.status != 0 && !said.empty() && said.back().find(hint.words) != std::string::npos)
          << "expected the hint '" << hint.words << "' from " << hint.mistake << '\n'
          << failed.err;
      const Outcome followed = run(shell + hint.remedy);
      EXPECT_EQ(followed.status, 0) << hint.mistake << '\n'
                                    << failed.err << hint.remedy << '\n'
                                    << followed.err;
    }
  }
};

// clang-format off
TEST_F(Hints, AboutOptions) {
  follow({
      {"job", "aes_cluster --help", "aes_cluster --help"},
      {"job --input ''", "name a file", "job --input data"},
      {"job --input data --threads 1 --threads 2", "give it once", "job --input data --threads 2"},
      {"job --input data --threads 1k", "digits alone", "job --input data --threads 1"},
      {"job --input data --io nfs", "one of: auto, mpiio", "job --input data --io mpiio"},
      {"job --input data --split 0", "such as 16M", "job --input data --split 16M"},
      {"job --input data --split 1.5G", "such as 16M", "job --input data --split 16M"},
      {"job --input data --split 99999999T", "below 2^63", "job --input data --split 9223372036854775807"},
      {"job --input data --split 1K", "16456 bytes or more", "job --input data --split 16456"},
      {"truncate -s 20G big; job --input big --split 17K", "raise --split", "job --input big --split 1M --dry-run"},
      {"job --input data --stripe-size 2G", "below 2G", "job --input data --stripe-size 2047M"},
      {"job --input data --fragment-size 2T", "try 1M to 16M", "job --input data --fragment-size 16M"},
      {"job --input data --context $(printf %02000d 0)", "keep it to 512 bytes",
       "job --input data --context $(printf %0512d 0)"},
      {"job decrypt --input sealed --output out --range 5", "START:LENGTH",
       "job decrypt --input sealed --output out --range 5:16K"},
      {"job decrypt --input sealed --output out --range 5:1M", "shorten the range",
       "job decrypt --input sealed --output out --range 5:299995"},
      {"job decrypt --input sealed", "name one with --output", "again --output out && cmp out data"},
      {"job --input data --output - --json", "drop one of them", "job --input data --output - >out"},
      {"job --input data --output - --split 1M", "name a file with --output",
       "job --input data --output out --split 1M"},
      {"job --input data --no-sync --resume", "drop one of them", "job --input data --resume"},
      {"job --input data --timings log --no-timings", "drop one of them", "job --input data --timings log"},
      {"job --input data --block-threads 64", "drop it", "job --input data"},
      {"job --input data --backend gpu", "use --backend cpu", "job --input data --backend cpu"},
      {"job bench --only disks", "openssl", "job bench --only openssl --size 1M --repeats 1"},
      {"job bench --only kernels", "leave out --only", "job bench --size 1M --repeats 1"},
      {"job bench --only openssl --size 1000T", "lower --size", "job bench --only openssl --size 1M --repeats 1"},
      {"job bench --only openssl --fragment-size 1K", "16K or more",
       "job bench --only openssl --fragment-size 16K --size 1M --repeats 1"},
      {"job bench --only openssl --bits 100", "128, 192 or 256",
       "job bench --only openssl --bits 192 --size 1M --repeats 1"},
      {"job bench --only files --directory absent", "a folder that you can write to",
       "job bench --only files --directory . --size 1M --repeats 1"},
  });
}

TEST_F(Hints, AboutTheRawFormat) {
  follow({
      {"job --input data --format raw", "openssl rand -hex 16", "again --iv $(openssl rand -hex 16)"},
      {"job --input data --format raw --iv 1", "openssl rand -hex 16",
       "job --input data --format raw --iv $(openssl rand -hex 16)"},
      {"job --input data $RAW --context x", "drop --format raw and its options", "job --input data --context x"},
      {"job --input data --iv $(openssl rand -hex 16)", "add --format raw", "again --format raw"},
      {"job --input data $ECB --iv 1", "drop it", "job --input data $ECB"},
      {"job --input data $RAW; job verify --input data.enc $RAW", "--against FILE", "again --against data"},
      {"job --input tree $RAW", "use the default format", "job --input tree"},
      {"job --input data $ECB; cat data.enc | job decrypt --input - --output out $ECB", "save it to a file",
       "job decrypt --input data.enc --output out $ECB && cmp out data"},
      {"job --input data $ECB; job decrypt --input data.enc --force --format raw --cipher blowfish-ecb",
       "--cipher that encrypted it", "holds data.enc data $ECB"},
      {"job --input data $ECB; head -c 99 data.enc >cut; job decrypt --input cut --output out $ECB", "copied whole",
       "cp data.enc cut && again && cmp out data"},
  });
}

TEST_F(Hints, AboutKeys) {
  const std::string no_key = "unset AES_CLUSTER_KEY_FILE; ";
  const std::string no_home = "unset AES_CLUSTER_KEY_FILE HOME; ";
  follow({
      {no_key + "job verify --input sealed", "with --key-file", no_key + "again --key-file ../key"},
      {no_key + "job --input data $RAW", "keygen --output FILE, and pass it with --key-file",
       no_key + "aes_cluster keygen --output new && again --key-file new"},
      {no_home + "job --input data", "with --key-file", no_home + "again --key-file ../key"},
      {no_home + "job keygen", "with --output", no_home + "again --output new"},
      {"AES_CLUSTER_KEY_FILE=- job keygen", "with --output", "AES_CLUSTER_KEY_FILE=- again --output new"},
      {"job keygen", "another --output", "again --output new"},
      {"echo secret >words; job --input data --key-file words", "aes_cluster keygen --output FILE makes",
       "aes_cluster keygen --output new && job --input data --key-file new"},
      {"job --input data --key-file data", "the right file", "job --input data --key-file other.key"},
      {"job keygen --bits 192 --output new; job --input data --key-file new", "a 128-bit or 256-bit key",
       "job keygen --bits 128 --output short && job --input data --key-file short"},
      {"job verify --input sealed --key-file other.key", "the --key-file and --context that encrypted it, or the --format",
       "job verify --input sealed --key-file ../key"},
      {"mv other.key tree; job --input tree --key-file tree/other.key", "leave it out with --exclude", "again --exclude other.key"},
  });
}

TEST_F(Hints, NameOnlyTheOptionsOfTheirCommand) {
  for (const auto& [command, foreign] : {std::pair<std::string, std::string>("list --input forest --key-file other.key", "--format"),
                                         {"rekey --input sealed --key-file other.key --new-key-file ../key --output new", "--format"},
                                         {"list --input sealed", "--against"},
                                         {"verify --input sealed --against tree", "--unpack"}}) {
    const Outcome failed = run("cd start && aes_cluster " + command + " --json");
    EXPECT_TRUE(failed.says("hint: ") && !failed.says(foreign)) << failed.transcript();
    EXPECT_EQ(failed.text("error/hint").find(foreign), std::string::npos);
  }
}

TEST_F(Hints, AboutPaths) {
  follow({
      {"job --input date", "check the path", "job --input data"},
      {"job --input data --output $(printf %0300d 0)", "a shorter name", "job --input data --output out"},
      {"job --input data --output sealed", "replace it with --force", "again --force && holds sealed data"},
      {"job --input data --output tree --force", "another name", "job --input data --output out"},
      {"job --input data --output data --force", "another path", "job --input data --output out"},
      {"job --input data --output other.key --force", "another path", "job --input data --output out"},
      {"job --input data --output out/", "that file's own name", "job --input data --output out"},
      {"job --input data --output split --split 1M", "another name", "job --input data --output out --split 1M"},
      {"job --input tree --output forest", "another name", "job --input tree --output out"},
      {"job --input tree/sub --output tree", "another --output", "job --input tree/sub --output out"},
      {"mkfifo pipe; job --input data --output pipe", "redirect --output -",
       "job --input data --output - >pipe & holds pipe data"},
      {"job verify --input split", "use --input split.parts", "job verify --input split.parts"},
      {"job verify --input sealed --against tree", "name a file", "holds sealed data"},
      {"job --input tree --split 1M", "add --pack", "again --pack"},
      {"job decrypt --input forest --output -", "name one of its files",
       "job decrypt --input forest/a.enc --output - | cmp - tree/a"},
      {"job decrypt --input - --output out --range 0:1 <sealed", "name a file",
       "job decrypt --input sealed --output out --range 0:1"},
      {"job --input - --output out --dry-run <data", "name a file", "job --input data --output out --dry-run"},
      {"true | job --input - --output sealed --force", "remove the file first", "rm sealed && true | again"},
      {"job --input /proc/version --output out", "a copy made with cat",
       "cat /proc/version >copy && job --input copy --output out"},
      {"script -qec 'aes_cluster --input data --output -' /dev/null >&2", "redirect it",
       "script -qec 'aes_cluster --input data --output - >out' /dev/null && holds out data"},
  });
}

TEST_F(Hints, AboutLimitsAndFaults) {
  const std::string many_open = "ulimit -n 40; aes_cluster --input data --split 17K --output many; ulimit -n 16; ";
  follow({
      {"chmod 0 data; " + unprivileged() + "aes_cluster --input data", "check the permissions",
       "chmod 600 data && " + unprivileged() + "aes_cluster --input data"},
      {"ulimit -f 200; job --input data", "with --split", "ulimit -f 200; again --split 200K"},
      {many_open + "job verify --input many.parts --threads 1", "raise the limit on open files (ulimit -n)", "again"},
      {with_fault("call=write file=partial errno=28") + "aes_cluster --input data", "free some space",
       "job --input data && holds data.enc data"},
      {with_fault("call=write file=partial errno=5") + "aes_cluster --input data", "run the job again",
       "job --input data && holds data.enc data"},
      {"cat data | " + mpirun(2) + "aes_cluster --input - --output out --io posix", "use --io scatter",
       "cat data | " + mpirun(2) + "aes_cluster --input - --output out --io scatter && holds out data"},
      {mpirun(2) + "aes_cluster --input data --output -", "a single process with no launcher",
       "job --input data --output - >out && holds out data"},
      {"mpirun -n 1 aes_cluster --input data : -n 1 aes_cluster --input tree", "a separate job",
       "job --input data && job --input tree"},
  });
}

TEST_F(Hints, AboutLists) {
  const std::string job = " >list; job --input tree --files-from list";
  const std::string mended = "echo a >list && again && test -e tree.enc/a.enc";
  follow({
      {"echo a >list; job --input data --files-from list", "name one", "job --input tree --files-from list"},
      {"printf '\\xff\\xfea\\0'" + job, "save it as UTF-8", mended},
      {"printf 'a\\rsub\\r'" + job, "LF or CRLF", "printf 'a\\r\\nsub\\r\\n' >list && again && holds tree.enc tree"},
      {"true" + job, "one path on each line", mended},
      {"echo ../data" + job, "paths within the input", mended},
      {"truncate -s 2G list; job --input tree --files-from list", "list folders instead", "echo sub >list && again"},
      {"mkdir tree/tree; touch tree/tree/a; echo tree/a" + job, "list absolute paths", "echo $PWD/tree/a >list && again"},
      {"echo a sub" + job, "correct the list, which has one path on each line",
       "printf 'a\\nsub\\n' >list && again --resume && holds tree.enc tree"},
      {"echo a.enc >list; job decrypt --input forest --output out --files-from list", "before encryption",
       "echo a >list && again --resume && cmp out/a tree/a && ! test -e out.aes_cluster-incomplete"},
  });
}

TEST_F(Hints, AboutDamage) {
  const std::string salvages = "damaged job decrypt --output out --salvage --input ";
  const std::string restores = " && again --resume && diff -r out tree";
  const std::string decrypt_tree = "; job decrypt --input forest --output out";
  follow({
      {"spoil sealed 100; job decrypt --input sealed --output out", "verify lists all the damage, and decrypt --salvage",
       "damaged job verify --input sealed && " + salvages + "sealed && cmp -i 16384 out.salvaged data"},
      {"spoil sealed 100; job decrypt --input - --output - <sealed", "decrypt --salvage",
       "cat sealed | damaged again --salvage >out && cmp -i 16384 out data"},
      {"spoil sealed 100; job verify --input sealed", "use another copy", "cp ../start/sealed . && again"},
      {"truncate -s 32856 sealed; job verify --input sealed", "decrypt --salvage",
       salvages + "sealed && cmp -n 32768 out.salvaged data"},
      {"head -c 32856 sealed | job decrypt --input - --output out", "decrypt --salvage",
       "head -c 32856 sealed | damaged again --salvage && cmp -n 32768 out.salvaged data"},
      {"truncate -s 9 sealed; job verify --input sealed", "copied whole", "cp ../start/sealed . && again"},
      {"job verify --input sealed --against tree/a", "belong together", "holds sealed data"},
      {"rm split.parts/000001; job decrypt --input split.parts --output out", "decrypt --salvage recovers the other parts",
       salvages + "split.parts && cmp -i 196608 out.salvaged data"},
      {"rm split.parts/000000; job decrypt --input split.parts --output out", "restore it",
       "cp ../start/split.parts/000000 split.parts && again && cmp out data"},
      {"spoil forest/sub/b.enc 100" + decrypt_tree, "decrypt --salvage",
       "damaged again --salvage --resume && cmp -i 16384 out/sub/b.salvaged tree/sub/b"},
      {"spoil forest/sub/b.enc 100" + decrypt_tree, "then --resume", "cp ../start/forest/sub/b.enc forest/sub" + restores},
      {"rm forest/a.enc" + decrypt_tree, "restore it from another copy", "cp ../start/forest/a.enc forest" + restores},
      {"spoil forest/a.enc 0" + decrypt_tree, "restore it from another copy", "cp ../start/forest/a.enc forest" + restores},
      {"touch forest/stray; job verify --input forest", "move it out of the tree", "mv forest/stray . && again"},
      {"rm forest/*.manifest" + decrypt_tree, "decrypt --salvage", "damaged again --salvage && cmp out/a tree/a"},
      {"spoil forest/*.manifest 60" + decrypt_tree, "use another copy",
       "cp ../start/forest/*.manifest forest && again && diff -r out tree"},
      {"cp -rs $PWD/forest linked; job decrypt --input linked --output out", "cp -rL",
       "cp -rL linked real && job decrypt --input real --output out && diff -r out tree"},
  });
}

TEST_F(Hints, AboutIncompleteTrees) {
  const std::string partly = "ln -s absent tree/link; job --input tree --follow-links; rm tree/link; ";
  const std::string completes = "again --resume && holds tree.enc tree";
  follow({
      {"ln -s absent tree/link; job --input tree --follow-links", "with --exclude; then --resume",
       "again --resume --exclude link && holds tree.enc tree --exclude link"},
      {"exec 7>>tree/a; job --input tree --no-sync", "--resume, without --no-sync,",
       "job --input tree --resume && holds tree.enc tree"},
      {"exec 7>>tree/a; job --input tree", "wait until it is closed; then --resume", completes},
      {"mkdir tree/a.enc; job --input tree", "rename one of them", "mv tree/a.enc tree/c && " + completes},
      {partly + "job --input tree", "complete an incomplete tree with --resume", completes},
      {partly + "echo more >>tree/a; again --resume", "add --force", "again --resume --force && holds tree.enc tree"},
      {partly + "rm tree/a; mkdir tree/a; again --resume", "rename it", "mv tree/a tree/c && again --resume"},
      {partly + "rm tree/a tree.enc/a.enc; again --resume", "restore either", "cp ../start/tree/a tree && " + completes},
      {partly + "job --input forest --output tree.enc --resume", "resume with that input",
       "job --input tree --resume && holds tree.enc tree"},
      {partly + "job decrypt --input tree.enc --output out", "if one of those left it so; then --resume",
       "aes_cluster --input tree --resume && again --resume && diff -r out tree && ! test -e out.aes_cluster-incomplete"},
      {"mv forest/a.enc .; job decrypt --input forest --output out; mv a.enc forest; echo new >out/a; again --resume",
       "move it away; then --resume", "mv out/a . && again --resume && diff -r out tree"},
      {"job decrypt --input forest --output tree --resume", "another name", "job decrypt --input forest --output out --resume"},
  });
}

TEST_F(Hints, AboutStoppedJobs) {
  const std::string stop = "stop --input data; ";
  const std::string journal = " data.enc.aes_cluster-journal";
  const std::string afresh = "job --input data && holds data.enc data";
  const std::string resumes = "job --input data --resume && holds data.enc data";
  follow({
      {"stopped --input data", "the same command with --resume", resumes},
      {"stopped --input data --no-sync", "run the job again", "again && holds data.enc data"},
      {stop + "again --resume --split 1M", "repeat the stopped job's options", resumes},
      {stop + "again --resume --context x", "repeat its --context", resumes},
      {stop + "again --resume --key-file other.key", "the key that it began with", resumes},
      {stop + "echo more >>data; again --resume", "without --resume", afresh},
      {stop + "truncate -s 30" + journal + "; again --resume", "without --resume", afresh},
      {stop + "truncate -s 1G" + journal + "; again --resume", "without --resume", afresh},
      {"unset OMPI_MCA_odls_base_sigkill_timeout; " + with_fault("call=write file=partial rank=1 signal=9") +
       Team{2, "posix"}.command("--input data"), "again with --resume",
       Team{2, "posix"}.command("--input data --resume") + " && holds data.enc data"},
      {"truncate -s 3M tree/large; stop --input tree; echo a | again --resume --files-from -", "drop --files-from",
       "again --resume && holds tree.enc tree"},
  });
}
// clang-format on

TEST_F(Hints, OfferSplitOnlyToAJobThatTakesIt) {
  const auto offers_split = [&](const std::string& job) {
    const Outcome failed = run("cd start; ulimit -f 20; aes_cluster " + job);
    EXPECT_TRUE(failed.says("ulimit -f")) << job << '\n' << failed.err;
    return failed.says("--split");
  };
  EXPECT_TRUE(offers_split("--input data"));
  EXPECT_TRUE(offers_split("--input - --output out <data"));
  EXPECT_FALSE(offers_split("--input tree"));
  EXPECT_FALSE(offers_split("--input data $RAW"));
  EXPECT_FALSE(offers_split("--input data --output - >out"));
  EXPECT_FALSE(offers_split("decrypt --input sealed --output plain"));
}

TEST_F(Hints, AboutARunningJob) {
  const std::string job = "cat start/data | aes_cluster --input - --output out";
  Process first = start("cat start/data | " + with_fault("call=write file=partial hold=../held") +
                        "aes_cluster --input - --output out");
  first.wait_until([&] { return exists("../held"); });
  fails(1, job, {"wait for that job to end, or choose another --output"});
  ok(job + "2 && echo taken >out && rm ../held");
  const Outcome late = first.wait();
  check_failure(late, 1, {"the whole output is in out.aes_cluster-partial-", "mv"});
  ok("mv out.aes_cluster-partial-* kept");
  check_decrypts("kept", "start/data");
}

TEST_F(Hints, AboutALostLock) {
  const std::string job = "aes_cluster --input start/data --output out";
  Process first = start(with_fault("call=write file=partial hold=../held") + job);
  first.wait_until([&] { return exists("../held"); });
  ok("rm out.aes_cluster-lock ../held");
  check_failure(first.wait(), 1, {"run this one again with --resume"});
  ok(job + " --resume");
  check_decrypts("out", "start/data");
}

}  // namespace
}  // namespace aes_cluster::test
