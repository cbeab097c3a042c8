#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace aes_cluster {

using Attributes = std::map<std::string, std::variant<std::int64_t, double, std::string>>;

struct Column {
  std::string name;
  std::variant<std::vector<std::int64_t>, std::vector<double>, std::vector<std::string>> values;
};

// Makes a column from what `cell`, a function or a member, gives for each row. Whole numbers become int64.
template <class Row, class Cell>
Column column_of(std::string name, const std::vector<Row>& rows, Cell cell) {
  using Given = std::decay_t<std::invoke_result_t<Cell, const Row&>>;
  using Number = std::conditional_t<std::is_integral_v<Given>, std::int64_t, double>;
  using Stored = std::conditional_t<std::is_arithmetic_v<Given>, Number, std::string>;
  std::vector<Stored> values;
  values.reserve(rows.size());
  for (const Row& row : rows) values.push_back(static_cast<Stored>(std::invoke(cell, row)));
  return {std::move(name), std::move(values)};
}

// At least one column, all of one length. It is stored as a compound dataset.
using Table = std::vector<Column>;

// Arrays and tables go by their paths, such as "/phases/read"; the groups on the way are made as needed.
struct Hdf5Content {
  Attributes attributes;  // of the root
  std::map<std::string, std::vector<double>> arrays;
  std::map<std::string, Table> tables;
};

// The bytes of an HDF5 file. It is made in memory so that it reaches the disk like any other output:
// whole or not at all. Text is stored as valid UTF-8, whatever it was. One thread at a time may call this.
std::vector<std::uint8_t> hdf5_image(const Hdf5Content& content);

std::string hdf5_version();

}  // namespace aes_cluster
