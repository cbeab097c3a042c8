#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/range.hpp"

namespace aes_cluster {

// "4096", "16M", "16MiB", "16 mb", "4g": a whole number of bytes or of a power of 1024, below 2^63.
// `option` names the source of the text in the error.
std::uint64_t parse_size(std::string_view text, std::string_view option);

// "START:LENGTH", both sizes.
Range parse_range(std::string_view text, std::string_view option);

std::string show_size(std::uint64_t bytes);                       // "1.50 GiB"
std::string show_rate(std::uint64_t bytes, double seconds);       // "2.31 GB/s", in powers of 1000
std::string counted(std::uint64_t count, std::string_view noun);  // "1 file", "2 files"

}  // namespace aes_cluster
