#include "job/stores.hpp"

#include "io/file_system.hpp"
#include "io/mapped_store.hpp"

namespace aes_cluster {

StoreMaker Stores::by_transport(bool durable) const {
  if (spec_.transport != Transport::mpiio) return posix_maker(durable);
  return [durable, communicator = communicator_](File file) {
    return make_mpi_store(std::move(file), durable, *communicator);
  };
}

Stores::ForWriting Stores::for_writing(const File& folder, std::uint64_t size, bool reads_too) const {
  const bool faster_mapped = size >= 256 * mib && threads_ >= 4;
  const bool may_map =
      size != 0 && spec_.transport != Transport::mpiio &&
      (spec_.write_mode == WriteMode::automatic ? faster_mapped : spec_.write_mode == WriteMode::mapped);
  // Hosts that map one network file would overwrite each other's halves of a page.
  if (may_map &&
      (is_on_local_disk(folder) || (spec_.write_mode == WriteMode::mapped &&
                                    (spec_.transport == Transport::scatter || communicator_->size() == 1))))
    return {O_RDWR, [durable = durable_](File file) { return make_mapped_store(std::move(file), durable); }};
  // On NFS, a part of a page written to a file that is open for reading may go out as the whole page.
  return {reads_too ? O_RDWR : O_WRONLY, by_transport(durable_)};
}

}  // namespace aes_cluster
