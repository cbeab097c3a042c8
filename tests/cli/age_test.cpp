// What happens between this program, age, its plugins and the terminal.

#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class Age : public Envelopes {
 protected:
  // Runs a script on a terminal of its own.
  std::string on_a_terminal(const std::string& commands) {
    write("../commands", commands);
    return "script -qec 'exec bash ../commands' /dev/null";
  }

  const std::string card = "AGE-PLUGIN-CARD-1QYNT0GKV";  // an identity for the plugin "card"
  const std::string verify = "aes_cluster verify --input data.enc --against data";
};

TEST_F(Age, ShowsAPluginsMessageWhileThePluginWaits) {
  write("../bin/age-plugin-card", R"sh(#!/bin/bash
sed -n '/^-> done/q'
echo '-> msg'
printf 'insert the card' | base64
until [[ -e "$INSERTED" ]]; do sleep 0.05; done
printf -- '-> done\n\n'
cat >/dev/null
)sh");
  write("../card", card + "\n");
  environment["INSERTED"] = aside("inserted");
  ok("chmod +x ../bin/age-plugin-card && : >said && aes_cluster --input data" + for_recipient("partner"));
  Process job = start(verify + as_recipient("card") + as_recipient("partner") + " --quiet 2>said");
  job.wait_until([&] { return read("said").find("insert the card") != std::string::npos; });
  write("../inserted", "");
  EXPECT_EQ(job.wait().status, 0) << read("said");
}

TEST_F(Age, LeavesTheTerminalAsItWasWhenItsPromptIsInterrupted) {
  const std::string job = on_a_terminal(R"sh(trap : INT
stty -g >before
tty >terminal
aes_cluster --input data --passphrase
echo $? >status
stty -g >after)sh");
  const std::string wait_for_prompt =
      "until [[ -s terminal ]] && stty -a -F $(cat terminal) | grep -q ' -echo '; do sleep 0.05; done";
  ok("{ " + wait_for_prompt + R"(; printf 'half\003'; until [[ -s after ]]; do sleep 0.05; done; } | )" +
     job);
  EXPECT_EQ(read("status"), "75\n");
  EXPECT_EQ(read("after"), read("before"));
  EXPECT_EQ(files_starting("data."), Names{});
}

TEST_F(Age, AsksForALockedKeysPassphraseOnlyWhereItCanHearTheAnswer) {
  ok("ssh-keygen -q -t ed25519 -a 1 -N 'open sesame' -f ../locked && ssh-keygen -q -t ed25519 -N '' -f "
     "../open");
  ok("aes_cluster --input data" + for_recipient("locked") + for_recipient("open"));
  const std::string locked = verify + as_recipient("locked");
  ok("echo open sesame | " + on_a_terminal(locked));
  refused(3, locked, {"../locked", "passphrase", "no terminal"});

  const Outcome launched = run(on_a_terminal(mpirun(2) + locked + " </dev/null"));
  EXPECT_EQ(launched.status, 3) << launched.transcript();
  EXPECT_NE(launched.out.find("no terminal"), std::string::npos) << launched.transcript();
  EXPECT_EQ(launched.out.find("Enter passphrase"), std::string::npos) << launched.transcript();
  ok(on_a_terminal(mpirun(2) + locked + as_recipient("open") + " </dev/null"));
}

TEST_F(Age, PassesOverAnIdentityThatItCannotUse) {
  ok("aes_cluster --input data" + for_recipient("partner"));
  ok("ssh-keygen -q -t ecdsa -N '' -f ../ecdsa && head -c -5 ../escrow >../cut");
  write("../card", card + "\n");  // its plugin is not there
  for (const std::string name : {"ecdsa", "cut", "card", "absent", "partner.pub"}) {
    SCOPED_TRACE(name);
    const Outcome job = ok(verify + as_recipient(name) + as_recipient("outsider") + as_recipient("partner"));
    EXPECT_TRUE(job.says("passed over") && job.says(name)) << job.transcript();
    ok(verify + as_recipient("partner") + as_recipient(name));
    // It may have been the right one, so the error is about it.
    refused(name == "card" ? 3 : 2, verify + as_recipient("outsider") + as_recipient(name), {name});
  }
}

TEST_F(Age, TakesMoreRecipientsThanACommandLineHolds) {
  // To be encrypted to, any large odd number will do as an RSA key.
  write("../many.py", R"py(import base64
for i in range(1600):
    fields = [b"ssh-rsa", (65537).to_bytes(3, "big"), (2**8190 + 2 * i + 1).to_bytes(1024, "big")]
    print("ssh-rsa", base64.b64encode(b"".join(len(each).to_bytes(4, "big") + each for each in fields)).decode())
)py");
  ok(R"("$PYTHON" ../many.py >../many.pub && ssh-keygen -q -t ed25519 -N '' -f ../mine)");
  EXPECT_TRUE(ok("aes_cluster --input data" + for_recipient("many") + for_recipient("mine"))
                  .says("for 1601 recipients"));
  ok(verify + as_recipient("mine"));
}

TEST_F(Age, LeavesNoRecipientOut) {
  ok("ssh-keygen -q -t ed25519 -N '' -f ../mine && ssh-keygen -q -t rsa -b 1024 -N '' -f ../short");
  const std::string job = "aes_cluster --input data" + for_recipient("mine");
  refused(2, job + for_recipient("short"), {"age cannot make the envelope", "too small"});
  refused(2, job + " --recipient \"$(head -c 60 ../mine.pub)\"",
          {"age cannot make the envelope", "ssh-ed25519"});
}

}  // namespace
}  // namespace aes_cluster::test
