#include "harness/destination.hpp"

#include <sched.h>
#include <sys/mount.h>

namespace aes_cluster::test {

void PrintTo(const JobKind& kind, std::ostream* out) { *out << kind.name; }

namespace {

std::string job_on(const std::string& arguments) {
  return "aes_cluster " + arguments + " --output there/out --fragment-size 64K";
}

}  // namespace

std::vector<JobKind> each_encrypting_job() {
  const std::string verify = "aes_cluster verify --input there/out --against ";
  return {{"file", job_on("--input data"), verify + "data"},
          {"parts", job_on("--input data --split 512K"),
           "aes_cluster verify --input there/out.parts --against data", true, true, "there/out.parts"},
          {"pipe", job_on("--input - < <(cat data)"), verify + "data", false},
          {"pack", job_on("--input tree --pack"), verify + "tree"},
          {"tree", job_on("--input tree"), verify + "tree", true, true}};
}

std::vector<JobKind> each_job() {
  std::vector<JobKind> kinds = each_encrypting_job();
  kinds.push_back({"plain_file", job_on("decrypt --input data.enc"), "cmp data there/out"});
  kinds.push_back({"plain_tree", job_on("decrypt --input tree.enc"), "diff -r tree there/out", true, true});
  kinds.push_back(
      {"unpacked", job_on("decrypt --input tree.tar.enc --unpack"), "diff -r tree there/out", true, true});
  return kinds;
}

Destination::Destination() {
  make_key();
  make_file("data", 2 * mib + 321);
  make_file("tree/small", 100);
  make_file("tree/nothing", 0);
  make_file("tree/sub/chunk", chunk_size);
  make_file("tree/sub/large", 2 * mib + 5);
  ok("mkdir there tree/empty");
}

// The server removes nothing when it ends, and a loop device detaches itself when its last user has gone.
Destination::~Destination() {
  umount2(path("there").c_str(), MNT_DETACH);
  server_.reset();
  run("chmod -R u+rwX .");
}

void Destination::seal_inputs() {
  ok("aes_cluster --input data --no-sync && aes_cluster --input tree --no-sync && aes_cluster --input tree "
     "--pack --no-sync");
}

void Destination::stand_in(const std::string& words) {
  if (!environment.contains("STAND_IN")) environment["FAULT_SHIM"] += ":" STAND_IN_SHIM_PATH;
  environment["LD_PRELOAD"] = STAND_IN_SHIM_PATH;
  environment["STAND_IN_FOLDER"] = path("there");
  environment["STAND_IN"] = words;
}

std::string Destination::on_another_host() const {
  write("../boot-id", "another-host\n");
  return "env LD_PRELOAD='" STAND_IN_SHIM_PATH "' STAND_IN_FOLDER='" + path("there").native() +
         "' STAND_IN=\"flock=0 boot-id=../boot-id $STAND_IN\" ";
}

std::optional<std::string> Destination::mount_there(const std::string& command) {
  if (!server_ &&
      (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0))
    return "there are no mount namespaces";
  server_.emplace(command, path("."), environment, aside("server"));
  for (const double deadline = now() + 30; now() < deadline; pause_for(0.02)) {
    const bool ended = !server_->running();
    if (run("mountpoint -q there").status == 0) return std::nullopt;
    if (ended) break;
  }
  return server_->wait(0).transcript();
}

void Destination::unmount_there() {
  ok("umount there");
  server_->wait();
}

std::string Destination::held_midway() {
  return with_fault("call=write file=partial after=300000 hold=../held");
}

void Destination::wait_until_held(Process& job) {
  job.wait_until([&] { return exists("../held"); });
}

Outcome Destination::release(Process& job) {
  ok("rm ../held");
  return job.wait();
}

std::string Destination::signalled_midway(int signal) {
  return with_fault("call=write file=partial delay=5 after=300000 signal=" + to_string(signal));
}

void Destination::check_output(const JobKind& kind) {
  ok(kind.check);
  EXPECT_EQ(leftovers(), "") << kind.name;
  ok("rm -r " + kind.output);
}

std::string Destination::leftovers() {
  return ok("find there -iname '*.aes_cluster-*' -o -name '.fuse_hidden*'").out;
}

}  // namespace aes_cluster::test
