#pragma once

// What the parts of the module share. Arrays arrive through DLPack, as flat bytes. None may be converted,
// since the bytes would then go to a copy.

#include <aes_cluster.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>

#include "api/c_file_arguments.hpp"
#include "library_calls.hpp"

namespace aes_cluster::python {

namespace nb = nanobind;

using Source = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig>;
using Destination = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig>;
using Offsets = nb::ndarray<const std::uint64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

inline const char* c_string(const nb::bytes& text) {
  if (std::strlen(text.c_str()) != text.size()) throw nb::value_error("embedded null byte");
  return text.c_str();
}

template <class Array>
auto* data_of(const Array& array) {
  if (HAS_CUDA == 0 && array.device_type() != nb::device::cpu::value)
    throw nb::value_error("this build of aes_cluster has no CUDA; install it again with nvcc on the PATH");
  return array.data();
}

inline nb::bytes python_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

inline void* stream_from(std::uintptr_t handle) { return reinterpret_cast<void*>(handle); }

inline std::vector<aes_cluster_buffer> buffers_of(const std::vector<Source>& sources) {
  std::vector<aes_cluster_buffer> buffers;
  buffers.reserve(sources.size());
  for (const Source& source : sources) buffers.push_back({data_of(source), source.size()});
  return buffers;
}

// As `run`, for a part of the library that has no C call, and throws.
template <class Action>
void run_inner(const Action& action) {
  run([&] { return guarded(action); });
}

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

// As `run`, for a call that makes a handle. That has its owner before a warning can be raised as an error.
template <class Handle, class Open>
Owned<Handle> open_handle(void (*release)(Handle*), const Open& open) {
  Owned<Handle> handle(nullptr, release);
  run([&] {
    Handle* opened = nullptr;
    const aes_cluster_status status = open(&opened);
    handle.reset(opened);
    return status;
  });
  return handle;
}

class Options {
 public:
  using Texts = std::vector<nb::bytes>;

  Options(const std::optional<nb::bytes>& key, const nb::bytes& key_file, const nb::bytes& context,
          const nb::bytes& envelope, const Texts& identities, const Texts& recipients,
          const Texts& recipients_files, bool passphrase, bool sync) {
    options_ = {sizeof options_,
                nullptr,
                keep(key_file),
                keep(context),
                keep(envelope),
                keep(identities),
                keep(recipients),
                keep(recipients_files),
                passphrase ? 1 : 0,
                1,
                sync ? 0 : 1,
                should_stop,
                warn,
                nullptr};
    if (!key) return;
    const char* const bytes = key->c_str();
    run([&, size = key->size()] { return aes_cluster_key_from_bytes(bytes, size, &options_.key); });
  }
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;
  ~Options() { aes_cluster_key_free(options_.key); }

  [[nodiscard]] const aes_cluster_file_options* get() const { return &options_; }

 private:
  const char* keep(const nb::bytes& text) { return c_string(texts_.emplace_back(text)); }
  const char* const* keep(const Texts& texts) {
    std::vector<const char*>& list = lists_.emplace_back();
    for (const nb::bytes& text : texts) list.push_back(keep(text));
    list.push_back(nullptr);
    return list.data();
  }

  Texts texts_;
  std::vector<std::vector<const char*>> lists_;
  aes_cluster_file_options options_{};
};

class Reader {
 public:
  using Opener = std::function<aes_cluster_status(std::uint64_t* size, aes_cluster_reader** reader)>;
  explicit Reader(const Opener& open)
      : reader_(open_handle(aes_cluster_reader_free, [&](auto** reader) { return open(&size_, reader); })) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }

  void read(const std::vector<std::uint64_t>& offsets, const std::vector<Destination>& destinations,
            std::uintptr_t stream) const {
    std::vector<aes_cluster_range> ranges;
    ranges.reserve(destinations.size());
    for (std::size_t i = 0; i < destinations.size(); ++i)
      ranges.push_back({offsets.at(i), data_of(destinations[i]), destinations[i].size()});
    read_ranges(ranges, stream);
  }

  // Runs of equal length, which fill the destination end to end.
  void read_runs(const Offsets& offsets, const Destination& destination, std::uintptr_t stream) const {
    std::vector<aes_cluster_range> ranges(offsets.size());
    std::uint8_t* const data = data_of(destination);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const std::size_t length = destination.size() / ranges.size();
      ranges[i] = {offsets(i), data + i * length, length};
    }
    read_ranges(ranges, stream);
  }

 private:
  void read_ranges(const std::vector<aes_cluster_range>& ranges, std::uintptr_t stream) const {
    run([&] { return aes_cluster_read(reader_.get(), ranges.data(), ranges.size(), stream_from(stream)); });
  }

  std::uint64_t size_ = 0;  // before the reader, whose opening sets it
  Owned<aes_cluster_reader> reader_;
};

void bind_archives(nb::module_& module);
void bind_checkpoints(nb::module_& module);

}  // namespace aes_cluster::python
