#include "io/stores.hpp"

#include "io/file_system.hpp"
#include "io/mapped_store.hpp"

namespace aes_cluster {
namespace {

StoreMaker unmapped(const Stores& stores, bool durable) {
  if (!stores.through_mpi) return posix_maker(durable);
  return [durable, make = stores.through_mpi](File file) { return make(std::move(file), durable); };
}

}  // namespace

StoreMaker Stores::for_reading() const { return unmapped(*this, false); }

Stores::ForWriting Stores::for_writing(const File& folder, std::uint64_t size, bool reads_too) const {
  const bool asked = write_mode == WriteMode::mapped;
  const bool faster = write_mode == WriteMode::automatic && size >= 256 * mib && threads >= 4;
  // Hosts that map one network file would overwrite each other's halves of a page.
  if ((asked || faster) && size != 0 && !through_mpi &&
      (is_on_local_disk(folder) || (asked && !several_ranks_write)))
    return {O_RDWR, [syncs = durable](File file) { return make_mapped_store(std::move(file), syncs); }};
  // On NFS, a part of a page written to a file that is open for reading may go out as the whole page.
  return {reads_too ? O_RDWR : O_WRONLY, unmapped(*this, durable)};
}

}  // namespace aes_cluster
