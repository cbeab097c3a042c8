#pragma once

#include "format/plan.hpp"
#include "io/posix_store.hpp"

namespace aes_cluster {

// Where two ranks' slices meet, two hosts write one page. A network file system with loose caching can let
// the second write undo the first, and reports nothing. So once all ranks have closed the output, the bytes
// around each seam are read back, and compared with what OpenSSL makes of the input.
//
// `seams` are units; `output` should come from open_uncached.
void check_seams(const Plan& plan, const std::vector<std::uint64_t>& seams, Store& input, Store& output,
                 const Path& name);

std::unique_ptr<Store> open_uncached(File file);

}  // namespace aes_cluster
