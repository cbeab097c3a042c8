#pragma once

// What the exported functions share: C's pointers become objects here, and exceptions become statuses.

#include <fmt/core.h>

#include "aes_cluster.h"
#include "api/keyring.hpp"

struct aes_cluster_key {
  std::shared_ptr<aes_cluster::Keyring> keyring;
};

namespace aes_cluster {

// These are fixed arrays, so that running out of memory can be reported too.
struct LastFailure {
  std::array<char, 1024> message{};
  std::array<char, 1024> hint{};
  int system_cause = 0;
};
inline thread_local LastFailure last_failure;

inline aes_cluster_status fail(ExitCode code, std::string_view message, std::string_view hint = "",
                               int system_cause = 0) noexcept {
  last_failure.message[message.copy(last_failure.message.data(), last_failure.message.size() - 1)] = '\0';
  last_failure.hint[hint.copy(last_failure.hint.data(), last_failure.hint.size() - 1)] = '\0';
  last_failure.system_cause = system_cause;
  return static_cast<aes_cluster_status>(code);
}

// Turns an exception into a status and a message.
template <class Action>
aes_cluster_status guarded(const Action& action) noexcept {
  try {
    action();
    return AES_CLUSTER_OK;
  } catch (const Error& error) {
    return fail(error.code(), error.what(), error.hint(), error.system_cause());
  } catch (const std::exception& error) {
    return fail(ExitCode::failure, error.what());
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(ExitCode::usage, fmt::format("{} is NULL", name));
  return *pointer;
}

inline const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

inline std::string context_from(const char* text) {
  std::string context = or_empty(text);
  if (context.size() > longest_context)
    throw Error(ExitCode::usage, fmt::format("the context is longer than {} bytes", longest_context));
  return context;
}

// `*handle` is NULL after a failure.
template <class Handle, class Make>
aes_cluster_status create(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    given(handle, "the place for the handle") = nullptr;
    *handle = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): guarded catches it
  });
}

}  // namespace aes_cluster
