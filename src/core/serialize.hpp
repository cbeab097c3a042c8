#pragma once

// Values as bytes, for one rank to send to another. All ranks run one program, so layouts agree. A struct
// that is not plain memory says what is sent of it in a member `static auto fields(auto& self)`, which
// returns a std::tie.

#include <cstring>
#include <filesystem>
#include <ranges>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/range.hpp"

namespace aes_cluster {

template <class T>
concept HasFields = requires(T& value) {
  T::fields(value);
};
template <class T>
concept IsPlain = std::is_trivially_copyable_v<T> && !HasFields<T>;
template <class T>
concept IsContainer = std::ranges::sized_range<T> && !IsPlain<T>;

class Serializer {
 public:
  template <IsPlain T>
  void operator()(const T& value) {
    append(&value, sizeof value);
  }
  template <HasFields T>
  void operator()(const T& value) {
    std::apply([this](const auto&... fields) { this->add(fields...); }, T::fields(value));
  }
  template <IsContainer Values>
  void operator()(const Values& values) {
    (*this)(values.size());
    for (const auto& value : values) (*this)(value);
  }
  template <class First, class Second>
  void operator()(const std::pair<First, Second>& pair) {
    add(pair.first, pair.second);
  }
  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes_ += text;
  }
  void operator()(const std::filesystem::path& path) { (*this)(path.native()); }
  void operator()(const Error& error) { add(std::string(error.what()), error.details()); }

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

  template <IsPlain T>
  void operator()(T& value) {
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
  }
  template <HasFields T>
  void operator()(T& value) {
    std::apply([this](auto&... fields) { ((*this)(fields), ...); }, T::fields(value));
  }
  template <IsContainer Values>
  void operator()(Values& values) {
    values.clear();
    for (auto left = next<std::size_t>(); left > 0; --left)
      values.insert(values.end(), next<typename Values::value_type>());
  }
  void operator()(std::string& text) { text = take(next<std::size_t>()); }
  void operator()(std::filesystem::path& path) { path = next<std::string>(); }

  // Braces read their elements in order.
  template <class T>
  T next() {
    if constexpr (std::is_same_v<T, Error>) {
      return {next<std::string>(), next<Error::Details>()};
    } else if constexpr (requires { typename T::second_type; }) {
      return {next<std::remove_const_t<typename T::first_type>>(), next<typename T::second_type>()};
    } else {
      T value{};
      (*this)(value);
      return value;
    }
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
