#pragma once

// Values as bytes, for one rank to send to another. All ranks run one program, so layouts agree.

#include <cstring>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/range.hpp"

namespace aes_cluster {

class Serializer {
 public:
  template <class T>
  requires std::is_trivially_copyable_v<T>
  void operator()(const T& value) { append(&value, sizeof value); }
  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes_ += text;
  }
  template <class T>
  void operator()(const std::vector<T>& values) {
    (*this)(values.size());
    for (const T& value : values) (*this)(value);
  }
  template <class Index, class T>
  void operator()(const std::map<Index, T>& values) {
    (*this)(values.size());
    for (const auto& [index, value] : values) add(index, value);
  }
  template <class T>
  void operator()(const std::set<T>& values) {
    (*this)(std::vector<T>(values.begin(), values.end()));
  }
  void operator()(const RangeSet& set) { (*this)(set.ranges()); }
  void operator()(const Error& error) {
    add(std::string(error.what()), error.code(), error.kind(), error.system_cause(), error.path(),
        error.hint());
  }

  template <class... T>
  void add(const T&... values) {
    ((*this)(values), ...);
  }

  std::string take() { return std::move(bytes_); }

 private:
  // Where GCC 12 sees through this, it warns of an overflow that cannot happen.
  [[gnu::noinline]] void append(const void* data, std::size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
  }

  std::string bytes_;
};

class Deserializer {
 public:
  explicit Deserializer(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  requires std::is_trivially_copyable_v<T>
  void operator()(T& value) { std::memcpy(&value, take(sizeof value).data(), sizeof value); }
  void operator()(std::string& text) { text = take(next<std::size_t>()); }
  template <class T>
  void operator()(std::vector<T>& values) {
    values.resize(next<std::size_t>());
    for (T& value : values) (*this)(value);
  }
  template <class Index, class T>
  void operator()(std::map<Index, T>& values) {
    values.clear();
    for (auto count = next<std::size_t>(); count > 0; --count) (*this)(values[next<Index>()]);
  }
  template <class T>
  void operator()(std::set<T>& values) {
    const auto all = next<std::vector<T>>();
    values = {all.begin(), all.end()};
  }
  void operator()(RangeSet& set) {
    std::vector<Range> ranges;
    (*this)(ranges);
    set = {};
    for (const Range range : ranges) set.add(range);
  }

  template <class T>
  T next() {
    T value{};
    (*this)(value);
    return value;
  }
  Error next_error() {
    const auto message = next<std::string>();
    return {message,
            {next<ExitCode>(), next<ErrorKind>(), next<int>(), next<std::string>(), next<std::string>()}};
  }
  [[nodiscard]] bool empty() const { return rest_.empty(); }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw std::length_error("a message from another rank is too short");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
};

template <class... T>
std::string serialize(const T&... values) {
  Serializer serializer;
  serializer.add(values...);
  return serializer.take();
}

template <class... T>
void deserialize(std::string_view bytes, T&... values) {
  Deserializer deserializer(bytes);
  (deserializer(values), ...);
}

}  // namespace aes_cluster
