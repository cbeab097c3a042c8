#include "core/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "core/error.hpp"

namespace aes_cluster {

SharedLibrary::SharedLibrary(const std::vector<std::string>& files, std::string refusal, std::string hint)
    : refusal_(std::move(refusal)), hint_(std::move(hint)) {
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW);
    if (handle_ != nullptr) return;
  }
  refuse();
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* const address = dlsym(handle_, symbol);
  if (address == nullptr) refuse();
  return address;
}

void SharedLibrary::refuse() const {
  const char* const cause = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread
  throw Error(ExitCode::failure,
              fmt::format("{}: {}", refusal_, cause != nullptr ? cause : "no cause is known"), hint_);
}

}  // namespace aes_cluster
