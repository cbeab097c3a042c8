#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <tuple>

namespace aes_cluster {

// MPI does not report a rank's death, and bare srun lets the others run on. But the kernel closes a dead
// process's sockets, so each rank watches the one before it, in a ring of idle TCP connections. The rank that
// sees a line drop reports it, and passes word round that the job has failed.
//
// Lines are tied in the background. Where one cannot be, as behind a firewall, the job runs without it, and
// only the link's timeout notices that rank's death.
class RankMonitor {
 public:
  struct Address {
    std::string host;
    std::uint16_t port = 0;   // 0 if there is none
    std::uint64_t stamp = 0;  // tells this rank from whatever else a wrong host name might reach

    static auto fields(auto& self) { return std::tie(self.host, self.port, self.stamp); }
  };
  // How a rank left the job.
  enum class Departure : std::uint8_t {
    finished,
    failed,   // the cause has been reported
    gave_up,  // on a silent rank, which is for rank 0 to report
    died,
  };
  // Hears how the previous rank left, unless that one finished, and returns the word to pass on.
  using Listener = std::function<Departure(Departure)>;

  // Opens a port for the next rank. It takes one connection, and nothing is ever read from that.
  RankMonitor();
  RankMonitor(const RankMonitor&) = delete;
  RankMonitor& operator=(const RankMonitor&) = delete;
  // Without `depart`, the next rank takes this for a death.
  ~RankMonitor();

  [[nodiscard]] const Address& address() const { return address_; }
  // `listener` is called at most once, from another thread, and not after the destructor.
  void watch(const Address& previous, Listener listener);
  // Only the first word counts.
  void depart(Departure how);

 private:
  struct Shared;

  Address address_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace aes_cluster
