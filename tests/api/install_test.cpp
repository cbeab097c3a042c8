// packaging/try has the slow trials: a build from a clone, the .deb, conda and a bare Debian.

#include <sstream>

#include "buffers.hpp"

namespace aes_cluster::test {
namespace {

const std::string list_commands = "aes_cluster --help | sed -n '/^Commands:/,/^$/p' | grep -oP '^  \\K\\S+'";

class Install : public Transcript {
 protected:
  std::string complete(const std::string& line) {
    return ok("source \"$SOURCE/packaging/completion.bash\"; COMP_WORDS=(aes_cluster " + line +
              "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
              "_aes_cluster aes_cluster \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo -n "
              "\"${COMPREPLY[*]}\"")
        .out;
  }
};

TEST_F(Install, AnotherProjectUsesAMovedPrefix) {
  environment["PATH"].insert(0, std::filesystem::path(CMAKE_PATH).parent_path().native() + ":");
  environment["CMAKE_GENERATOR"] = CMAKE_GENERATOR;
  ok("cmake --install " BUILD_PATH " --prefix \"$PWD/first\" && mv first prefix");
  ok("cmake -S \"$SOURCE/tests/api/consumer\" -B build -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" && cmake "
     "--build build");
  ok("prefix/bin/aes_cluster keygen && build/seal_text 'some words' >text.enc");
  ok("prefix/bin/aes_cluster decrypt --input text.enc");
  EXPECT_EQ(read("text"), "some words");
}

TEST_F(Install, OnlyTheApiIsExported) {
  const std::string exports = " | awk '$2 != \"A\" { sub(/@.*/, \"\", $3); print $3 }' | sort";
  const Outcome declared = ok("grep -oP 'aes_cluster_\\w+(?=\\()' \"$SOURCE/include/aes_cluster.h\" | sort");
  EXPECT_EQ(ok("nm -D --defined-only " LIBRARY_FOLDER "/libaes_cluster.so" + exports).out, declared.out);
  EXPECT_EQ(ok("nm -D --defined-only " LIBRARY_FOLDER "/ossl-modules/aes_cluster.so" + exports).out,
            "OSSL_provider_init\n");
  EXPECT_EQ(ok("readelf -d " LIBRARY_FOLDER "/libaes_cluster.so | awk '/NEEDED/ && /mpi|hdf5|cuda/'").out,
            "");
}

TEST_F(Install, TheManPageHasEveryCommandAndOption) {
  const std::string page = "sed 's/\\\\-/-/g' " BUILD_PATH "/packaging/aes_cluster.1";
  const Outcome in_help = ok("for command in $(" + list_commands +
                             "); do echo $command; "
                             "aes_cluster $command --help-all | grep -oP '^  (-., )?\\K--\\S+'; done");
  EXPECT_NE(in_help.out.find("\ndecrypt\n--input\n"), std::string::npos);
  EXPECT_EQ(ok(page + " | grep -oP '^.SS \\K.*|^.fB(-.,.~)?\\K--[a-z-]+(?=.fR( .fI|$))'").out, in_help.out);
}

TEST_F(Install, BashCompletesEveryCommandAndOption) {
  std::istringstream commands(ok(list_commands).out);
  for (std::string command; commands >> command;) {
    EXPECT_EQ(complete(command), command);
    const std::string in_help =
        ok("aes_cluster " + command + " --help-all | grep -oP '^  (-., )?\\K--\\S+' | xargs").out;
    EXPECT_EQ(complete(command + " --") + "\n", "--help --help-all " + in_help);
  }
}

TEST_F(Install, BashCompletesCommandsOptionsAndChoices) {
  EXPECT_EQ(complete("de"), "decrypt");
  EXPECT_EQ(complete("decrypt --sa"), "--salvage");
  EXPECT_EQ(complete("--sa"), "");
  EXPECT_EQ(complete("--input x --backend ''"), "auto gpu cpu");
  EXPECT_EQ(complete("verify --io = s"), "scatter");
  EXPECT_EQ(complete("--threads ''"), "");
  EXPECT_EQ(complete("keygen --bits 1"), "128 192");
}

}  // namespace
}  // namespace aes_cluster::test
