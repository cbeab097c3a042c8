#pragma once

#include <functional>
#include <memory>

#include "core/bytes.hpp"

namespace aes_cluster {

// Some bytes of a file, lent where they lie in the page cache. Another process can change them at any moment.
class Loan {
 public:
  virtual ~Loan() = default;
  [[nodiscard]] virtual ConstBytes bytes() const = 0;
  // Ask this after using the bytes. False if the file may have failed to supply some, which then read as
  // zeros.
  [[nodiscard]] virtual bool intact() const = 0;

  // The store that lent the bytes must last until then. One that might not is kept here.
  std::shared_ptr<const void> lender;
};

// Keeps some whole pages within a GPU's reach, for as long as it lasts.
using Pin = std::shared_ptr<const void>;
// Returns null if it cannot pin these pages.
using Pinner = std::function<Pin(ConstBytes pages)>;

}  // namespace aes_cluster
