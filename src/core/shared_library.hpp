#pragma once

// For libraries that only some commands need, so that the program starts without them.

#include <string>
#include <vector>

namespace aes_cluster {

// It stays loaded until the process ends.
class SharedLibrary {
 public:
  // Loads the first of the files that can be loaded. An Error is "REFUSAL: CAUSE", with the hint.
  SharedLibrary(const std::vector<std::string>& files, std::string refusal, std::string hint = {});

  template <class Function>
  void find(Function& function, const char* symbol) const {
    function = reinterpret_cast<Function>(address_of(symbol));
  }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;
  [[noreturn]] void refuse() const;

  std::string refusal_;
  std::string hint_;
  void* handle_ = nullptr;
};

}  // namespace aes_cluster
