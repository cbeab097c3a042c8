#include "mount/mount.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "mount/command.hpp"
#include "mount/mount_point.hpp"
#include "mount/server.hpp"
#include "mount/session.hpp"

namespace aes_cluster {
namespace {

constexpr std::chrono::milliseconds pause_between_tries(10);
constexpr int most_tries = 1000;

class Client {
 public:
  Client(const MountSpec& spec, Console& console)
      : spec_(spec), console_(console), place_(resolve_mount_point(spec.at)) {}

  // Returns when it is mounted. A server that is just ending lets nobody in, so this may take several tries.
  void join() {
    for (int tries = 0; tries < most_tries; ++tries, std::this_thread::sleep_for(pause_between_tries)) {
      if (const std::optional<Listener> listener = Listener::take(place_)) {
        start_server(*listener);
      } else if (!(server_ = connect_to_server(place_)) ||
                 !server_->send({Notice::Kind::request, request_for(spec_)})) {
        continue;
      }
      if (wait_until_ready()) return;
      if (own_server_ != 0) throw server_killed_error();
    }
    throw Error(ErrorKind::busy, place_.native(), "another process keeps this place, and does not answer",
                "choose another --at");
  }

  // A command goes on whatever becomes of the mount. But not every program notices a failed read, so its
  // success counts only if the mount has served all that was asked of it.
  int run_command() {
    // A working folder that is the mount point would still be the empty one below the mount.
    std::error_code has_gone;
    if (std::filesystem::current_path(has_gone) == place_) std::filesystem::current_path(place_);
    const UsersCommand command(spec_.command, signals_);
    for (;;) {
      if (wait_for_signal_or_server() == Event::signal) {
        const std::optional<int> status = command.handle(signals_.next());
        if (!status) continue;
        leave();
        if (*status == 0 && unserved_) throw doubtful_success_error(*unserved_);
        return end_like(*status, signals_);
      } else if (const std::optional<Error> failure = hear_server()) {
        console_.report(*failure);
        unserved_ = failure->kind();
      }
    }
  }

  void wait_for_end() {
    console_.note(fmt::format("{} is mounted at {}; end that with Ctrl-C, or with fusermount3 -u",
                              spec_.input.native(), spec_.at.native()));
    while (server_) {
      if (wait_for_signal_or_server() == Event::signal) {
        if (signals_.next().ssi_signo != SIGCHLD) leave();
      } else if (const std::optional<Error> failure = hear_server()) {
        throw Error(*failure);
      }
    }
  }

 private:
  enum class Event : std::uint8_t { server, signal };

  [[nodiscard]] Event wait_for_signal_or_server() const {
    return static_cast<Event>(wait_for_one_of({server_ ? server_->descriptor() : -1, signals_.descriptor()}));
  }

  void start_server(const Listener& listener) {
    auto ends = Channel::make_pair();
    server_ = std::move(ends.first);
    own_server_ = fork();
    if (own_server_ < 0) throw file_error(place_.native(), "start the server of the mount");
    if (own_server_ != 0) return;
    server_.reset();
    signals_.restore();
    run_server(spec_, place_, listener, std::move(ends.second), console_);
  }

  // False if the server has ended without an answer.
  bool wait_until_ready() {
    while (wait_for_signal_or_server() == Event::signal) {
      if (signals_.next().ssi_signo == SIGCHLD) continue;
      // Its own server may be asking for a passphrase, and must first put the terminal right.
      if (own_server_ != 0 && kill(own_server_, SIGTERM) == 0) leave();
      throw Error(ErrorKind::stopped, spec_.input.native(), "stopped by a signal before it was mounted", "");
    }
    const std::optional<Notice> answer = server_.value().receive();
    if (answer && answer->kind == Notice::Kind::ready) return true;
    if (own_server_ != 0) leave();
    if (answer) throw answer->error();
    return false;
  }

  // Takes one notice. Returns why the mount has failed, if it has.
  std::optional<Error> hear_server() {
    const std::optional<Notice> notice = server_.value().receive();
    if (notice && (notice->kind == Notice::Kind::fault || notice->kind == Notice::Kind::refusal)) {
      take_note_of(*notice);
      return std::nullopt;
    }
    leave();
    if (!notice) return server_killed_error();
    return notice->kind == Notice::Kind::failure ? std::optional(notice->error()) : std::nullopt;
  }

  void take_note_of(const Notice& notice) {
    if (notice.kind == Notice::Kind::refusal) {
      unserved_ = notice.details.kind;
    } else if (!notice.text.empty()) {
      console_.tell(notice.text);
    }
  }

  // If this is the last client, it returns only when the mount has gone.
  void leave() {
    if (server_) server_->finish();
    while (server_) {
      const std::optional<Notice> notice = server_->receive();
      if (!notice) server_.reset();
      if (notice) take_note_of(*notice);
    }
    clear_up();
  }

  // A server that was killed, or has failed, has left a dead mount. Its name may take a moment longer to go.
  void clear_up() const {
    for (int tries = 0; tries < most_tries && has_dead_mount(place_); ++tries) {
      if (const std::optional<Listener> listener = Listener::take(place_)) return clear_dead_mounts(place_);
      std::this_thread::sleep_for(pause_between_tries);
    }
  }

  [[nodiscard]] Error server_killed_error() const {
    return {ErrorKind::failure, place_.native(), "the process that served the mount was killed",
            "it may have run out of memory; mount again"};
  }

  [[nodiscard]] Error doubtful_success_error(ErrorKind kind) const {
    return {kind, spec_.at.native(), "the command reported success, but the mount could not serve all reads",
            "do not trust its results; mend the cause, which is printed once on each node, and run it again"};
  }

  const MountSpec& spec_;
  Console& console_;
  Path place_;
  Signals signals_;
  std::optional<Channel> server_;      // nothing once that has ended
  pid_t own_server_ = 0;               // if this client has started it
  std::optional<ErrorKind> unserved_;  // why a read, or the whole mount, has failed
};

}  // namespace

int mount_and_run(const MountSpec& spec, Console& console) {
  static_cast<void>(identify_in_place(spec.input));
  check_can_mount();
  Client client(spec, console);
  client.join();
  if (!spec.command.empty()) return client.run_command();
  client.wait_for_end();
  return 0;
}

}  // namespace aes_cluster
