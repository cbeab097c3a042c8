#pragma once

#include "job/pass.hpp"

namespace aes_cluster {

// Where two ranks' slices meet, two hosts write to one page. A network file system with loose caching can let
// the second write undo the first, and report nothing. So once all ranks have closed the output, each reads
// back the bytes around the ends of its slices, and compares them with what OpenSSL makes of the input.
void check_seams(const Pass& pass, const std::vector<ItemUnits>& written);

}  // namespace aes_cluster
