#pragma once

#include <gtest/gtest.h>

#include "core/openssl.hpp"

namespace aes_cluster {

inline std::vector<std::uint8_t> unhex(const std::string& digits) {
  std::vector<std::uint8_t> bytes(digits.size() / 2);
  EXPECT_TRUE(from_hex(digits.c_str(), bytes)) << digits;
  return bytes;
}

}  // namespace aes_cluster
