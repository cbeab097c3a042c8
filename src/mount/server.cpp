#include "mount/server.hpp"

#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <mutex>
#include <set>

#include "core/openssl.hpp"
#include "core/serialize.hpp"
#include "core/stop.hpp"
#include "envelope/key_chooser.hpp"
#include "mount/mount_point.hpp"
#include "mount/session.hpp"

namespace aes_cluster {
namespace {

using Kind = Notice::Kind;

// Only the main thread adds and removes them.
class Clients {
 public:
  explicit Clients(Channel first) { served_.push_back(std::move(first)); }

  // One damaged file, or one absent part, fails many reads. The oldest client prints each cause, so that it
  // appears once.
  void report(const Error& fault, bool is_refusal) {
    const std::lock_guard lock(mutex_);
    std::pair cause(fault.kind(), fault.path());
    if (!printed_.contains(cause) && !served_.empty() && served_.front().send(Notice::of(Kind::fault, fault)))
      printed_.insert(std::move(cause));
    if (!is_refusal) return;
    // Any of them may have started the program that was refused. Each is told once.
    for (const Channel& client : served_) {
      if (!told_of_refusal_.contains(&client) && client.send(Notice::of(Kind::refusal, fault)))
        told_of_refusal_.insert(&client);
    }
  }

  void tell_all(const Notice& notice) const {
    for (const Channel& client : served_) client.send(notice);  // one that has gone need not know
  }

  // Returns when the last has finished, or the session has ended. That last client stays connected, and so
  // waits until this process has unmounted.
  void serve(const Listener& listener, const Channel& session, const std::string& request,
             const Path& place) {
    for (;;) {
      std::vector<int> watched{session.descriptor(), listener.descriptor()};
      for (const auto* group : {&arriving_, &served_}) {
        for (const Channel& client : *group) watched.push_back(client.descriptor());
      }
      const std::size_t ready = wait_for_one_of(watched);
      const auto is_ready = [&](const Channel& client) { return client.descriptor() == watched[ready]; };
      if (ready == 0) return tell_all(session.receive().value());
      if (ready == 1) {
        if (std::optional<Channel> client = listener.accept()) arriving_.push_back(std::move(*client));
      } else if (const auto client = std::ranges::find_if(arriving_, is_ready); client != arriving_.end()) {
        answer(client, request, place);
      } else if (served_.size() == 1) {
        return;
      } else {
        const std::lock_guard lock(mutex_);
        const auto leaving = std::ranges::find_if(served_, is_ready);
        told_of_refusal_.erase(&*leaving);
        served_.erase(leaving);
      }
    }
  }

 private:
  void answer(std::list<Channel>::iterator client, const std::string& request, const Path& place) {
    const std::optional<Notice> asked = client->receive();
    if (asked && asked->text == request && client->send({Kind::ready})) {
      const std::lock_guard lock(mutex_);
      return served_.splice(served_.end(), arriving_, client);
    }
    const Error busy(
        ErrorKind::busy, place.native(),
        "is in use by a mount of another job, of other data or an earlier version of it, or with other keys",
        "give each job an --at of its own, such as /tmp/data-$SLURM_JOB_ID");
    client->send(Notice::of(Kind::failure, busy));
    arriving_.erase(client);
  }

  std::mutex mutex_;
  std::list<Channel> served_;
  std::set<std::pair<ErrorKind, std::string>> printed_;
  std::set<const Channel*> told_of_refusal_;
  std::list<Channel> arriving_;  // they have not yet said what they want
};

// A signal for the whole job reaches this process too, but a command may still need its files to wind up. So
// only the clients' ends count. The threads that start later inherit the mask.
void block_all_signals() {
  sigset_t all;
  if (sigfillset(&all) != 0 ||
      sigprocmask(SIG_BLOCK, &all, nullptr) != 0)  // NOLINT(concurrency-mt-unsafe): there is one thread
    throw file_error("sigprocmask", "block signals");
}

// Whoever reads the first client's output, or ends its process group, must not have to do with the server.
void leave_first_client() {
  const File nothing = File::open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (dup2(nothing.descriptor(), standard) < 0) throw file_error(nothing.name(), "use it");
  }
  if (setsid() < 0) throw file_error("setsid", "leave the terminal");
}

}  // namespace

// A batch system ends all the processes of a job with it, so a server can serve only the job that started it.
std::string request_for(const MountSpec& spec) {
  std::string wanted =
      serialize(std::filesystem::weakly_canonical(spec.input).native(), spec.keys.format.context,
                spec.keys.key_file.native(), spec.keys.envelope.native());
  for (const Path& identity : spec.keys.identities) wanted += serialize(identity.native());
  if (const auto header = FirstHeader::if_readable(spec.input)) wanted += header->bytes;
  for (const char* name : {"SLURM_JOB_ID", "SLURM_STEP_ID", "PBS_JOBID", "LSB_JOBID"}) {
    const char* const value = std::getenv(name);
    wanted += serialize(std::string(value != nullptr ? value : ""));
  }
  return sha256_hex(wanted);
}

// It ends by _exit, since the session's threads use the view and the clients to the last. After a failure,
// a client clears away the dead mount.
void run_server(const MountSpec& spec, const Path& place, const Listener& listener, Channel first_client,
                Console& console) {
  Clients clients(std::move(first_client));
  std::optional<ArchiveView> view;
  try {
    spec.secure_process();
    catch_signals();
    clear_dead_mounts(place);
    check_is_free(place);
    const std::string request = request_for(spec);
    const Location data = identify(spec.input);
    view.emplace(data, key_to_read(data, spec.keys, console), console);
    view->warn_of_outward_links(console);
    malloc_trim(0);  // listing needs more memory than serving does
    block_all_signals();
    if (stop_requested()) throw stopped_error(spec.input.native());

    const Channel session = start_session(
        *view, place, [&](const Error& fault, bool is_refusal) { clients.report(fault, is_refusal); });
    leave_first_client();
    clients.tell_all({Kind::ready});
    clients.serve(listener, session, request, place);
    unmount(place);
  } catch (const std::exception&) {
    clients.tell_all(Notice::of(Kind::failure, as_error(std::current_exception())));
  }
  _exit(0);
}

}  // namespace aes_cluster
