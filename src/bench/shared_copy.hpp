#pragma once

#include "bench/bench.hpp"
#include "core/host_buffer.hpp"
#include "io/stores.hpp"
#include "mpi/team.hpp"

namespace aes_cluster::bench {

struct CopyWay {
  std::string_view name;
  ReadMode read_mode;
  WriteMode write_mode;
  unsigned threads;  // on each rank
};

// A file of random bytes that the ranks copy together, each a share of its own. Every member is collective,
// and throws a SharedError for a failure or a signal.
class SharedCopy {
 public:
  SharedCopy(Team& team, const BenchSettings& settings, std::uint64_t size, unsigned thread_limit);
  SharedCopy(const SharedCopy&) = delete;
  SharedCopy& operator=(const SharedCopy&) = delete;
  ~SharedCopy();

  // Writes the file. Returns false if some rank does not see it.
  bool create();
  // Makes a new copy. Returns the seconds from the ranks' common start until the last has synced and closed
  // it.
  double run(const CopyWay& way);
  // Compares a sample of the last copy with the file.
  void check();
  void remove();

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t piece_bytes() const { return piece_bytes_; }

 private:
  [[nodiscard]] Range share() const;
  [[nodiscard]] Path copy_path() const;
  void each_piece(unsigned threads, const std::function<void(Range piece, Bytes buffer)>& work);
  void step(const Team::Step& action);

  Team& team_;
  std::uint64_t size_;
  std::uint64_t piece_bytes_;
  std::optional<HostBuffer> buffers_;
  Path source_;
  unsigned copies_ = 0;  // made so far
};

}  // namespace aes_cluster::bench
