#pragma once

// --verify: before the output is published, all of it is read from the storage, opened by OpenSSL and
// compared with the input. The output of a rekey is sealed again under the old key, which must give the
// input's bytes.

#include "job/pass.hpp"

namespace aes_cluster {

// A file that is kept in a tree without its original has nothing to be compared with.
bool is_read_back(const WorkList& work, std::uint64_t index);

// This rank's share of the work, for any input but a pipe.
Round read_back_rounds(const Pass& pass);

// The same for these items alone, in a pass that proves or rereads them. It is how a compressed output is
// compared.
Round comparing_rounds(const Pass& pass, const std::vector<std::uint64_t>& items);

// On rank 0. A pipe cannot be read again, so its digest stands for it.
void read_back_pipe(const Pass& pass);

}  // namespace aes_cluster
