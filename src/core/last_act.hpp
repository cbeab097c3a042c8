#pragma once

#include <functional>
#include <thread>

namespace aes_cluster {

// What to do before a signal ends the process at once. A signal handler may do next to nothing, so the act
// runs on a thread of its own. There is at most one of these at a time.
class LastAct {
 public:
  explicit LastAct(std::function<void()> act);
  LastAct(const LastAct&) = delete;
  LastAct& operator=(const LastAct&) = delete;
  ~LastAct();

 private:
  std::thread thread_;
};

// For a signal handler. It has the act done, if there is one, and waits for that for up to a second.
void await_last_act();

}  // namespace aes_cluster
