// kill_at_call N PROGRAM [ARGUMENT...]
//
// Runs a program, and kills it just before its Nth system call that changes a file or a folder. The calls of
// all its threads are counted together, and so are those made inside libc, which a preloaded library would
// miss. It exits as a shell would report the program: with 137 after the kill, and otherwise with its code.
//
// Syncs are not counted, since a kill before one leaves the same files as a kill after it.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace {

constexpr int cannot_trace = 125;

#define CALL(name) \
  { SYS_##name, #name }
const std::map<std::uint32_t, std::string> watched_calls{
    CALL(openat),   CALL(write),        CALL(writev),          CALL(pwrite64),    CALL(pwritev),
    CALL(pwritev2), CALL(truncate),     CALL(ftruncate),       CALL(fallocate),   CALL(mkdirat),
    CALL(mknodat),  CALL(linkat),       CALL(symlinkat),       CALL(unlinkat),    CALL(renameat2),
    CALL(fchmod),   CALL(fchmodat),     CALL(fchown),          CALL(fchownat),    CALL(utimensat),
    CALL(setxattr), CALL(lsetxattr),    CALL(fsetxattr),       CALL(removexattr), CALL(lremovexattr),
    CALL(sendfile), CALL(fremovexattr), CALL(copy_file_range),
#ifdef SYS_renameat
    CALL(renameat),
#endif
#ifdef SYS_open  // newer architectures have only the calls above
    CALL(open),     CALL(creat),        CALL(mkdir),           CALL(rmdir),       CALL(link),
    CALL(symlink),  CALL(unlink),       CALL(rename),          CALL(chmod),       CALL(chown),
    CALL(lchown),
#endif
};

[[noreturn]] void give_up(const char* what) {
  std::perror(what);
  _exit(cannot_trace);
}

// Only the watched calls stop for the tracer, so the program runs at nearly its own speed.
[[noreturn]] void become_traced(char** command) {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const auto& [number, name] : watched_calls) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0 || raise(SIGSTOP) != 0) give_up("ptrace");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    give_up("seccomp");
  execvp(command[0], command);
  give_up(command[0]);
}

bool is_file_descriptor(pid_t thread, std::uint64_t descriptor) {
  std::error_code closed;
  return descriptor > STDERR_FILENO &&
         std::filesystem::is_regular_file(
             "/proc/" + std::to_string(thread) + "/fd/" + std::to_string(descriptor), closed);
}

// The name of the call at which a thread has stopped, or nothing if that call changes no file.
std::string changing_call(pid_t thread) {
  __ptrace_syscall_info info{};
  if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) < 0) {
    if (errno != ESRCH) give_up("ptrace");
    return "";
  }
  const std::string& name = watched_calls.at(static_cast<std::uint32_t>(info.seccomp.nr));
  if (name.starts_with("open"))
    return (info.seccomp.args[name == "open" ? 1 : 2] & (O_CREAT | O_TRUNC)) != 0 ? name : "";
  return !name.starts_with("write") || is_file_descriptor(thread, info.seccomp.args[0]) ? name : "";
}

int trace(pid_t program, long calls_left) {
  int status = 0;
  if (waitpid(program, &status, 0) != program || !WIFSTOPPED(status)) return cannot_trace;
  constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                           PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
  if (ptrace(PTRACE_SETOPTIONS, program, nullptr, options) != 0) give_up("ptrace");
  ptrace(PTRACE_CONT, program, nullptr, nullptr);
  for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) {
      if (thread == program) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      continue;
    }
    const int event = status >> 16;
    const std::string call = event == PTRACE_EVENT_SECCOMP ? changing_call(thread) : "";
    if (!call.empty() && --calls_left == 0) {
      kill(program, SIGKILL);
      std::fprintf(stderr, "killed before %s\n", call.c_str());
      continue;
    }
    // Each new thread begins with a SIGSTOP that is meant for the tracer.
    const long signal = event != 0 || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
    ptrace(PTRACE_CONT, thread, nullptr, signal);
  }
  give_up("waitpid");
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3) {
    std::fputs("usage: kill_at_call N PROGRAM [ARGUMENT...]\n", stderr);
    return cannot_trace;
  }
  const pid_t program = fork();
  if (program < 0) give_up("fork");
  if (program == 0) become_traced(arguments + 2);
  return trace(program, std::atol(arguments[1]));
}
