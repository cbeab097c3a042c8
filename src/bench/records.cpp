// The report for programs to read: the same names in JSON and in HDF5.

#include <nlohmann/json.hpp>

#include "bench/bench.hpp"
#include "bench/repeats.hpp"

namespace aes_cluster {
namespace {

using bench::rates_of;
using Json = nlohmann::ordered_json;

constexpr std::int64_t schema_version = 1;

Table result_table(const std::vector<BenchRow>& rows) {
  return {column_of("group", rows, &BenchRow::group),
          column_of("name", rows, &BenchRow::name),
          column_of("variant", rows, &BenchRow::variant),
          column_of("bytes", rows, &BenchRow::bytes),
          column_of("median_gb_per_s", rows, [](const BenchRow& row) { return rates_of(row).median; }),
          column_of("min_gb_per_s", rows, [](const BenchRow& row) { return rates_of(row).lowest; }),
          column_of("max_gb_per_s", rows, [](const BenchRow& row) { return rates_of(row).highest; }),
          column_of("cores", rows, &BenchRow::cores),
          column_of("share", rows, &BenchRow::share),
          column_of("ceiling", rows, &BenchRow::ceiling),
          column_of("kernel", rows, &BenchRow::kernel),
          column_of("block_threads", rows, &BenchRow::block_threads),
          column_of("multiprocessors", rows, &BenchRow::multiprocessors),
          column_of("streams", rows, &BenchRow::streams),
          column_of("fragment_bytes", rows, &BenchRow::fragment_bytes),
          column_of("host_memory", rows, &BenchRow::host_memory),
          column_of("stream_order", rows, &BenchRow::stream_order),
          column_of("threads", rows, &BenchRow::threads),
          column_of("block_bytes", rows, &BenchRow::block_bytes),
          column_of("lookups", rows, &BenchRow::lookups),
          column_of("lookup_memory", rows, &BenchRow::lookup_memory),
          column_of("state_accesses", rows, &BenchRow::state_accesses),
          column_of("arithmetic", rows, &BenchRow::arithmetic),
          column_of("global_accesses", rows, &BenchRow::global_accesses)};
}

Table leak_table(const std::vector<LeakRow>& rows) {
  return {column_of("kernel", rows, &LeakRow::kernel),
          column_of("name", rows, &LeakRow::name),
          column_of("samples", rows, &LeakRow::samples),
          column_of("fixed_cycles", rows, &LeakRow::fixed_cycles),
          column_of("random_cycles", rows, &LeakRow::random_cycles),
          column_of("min_cycles", rows, &LeakRow::min_cycles),
          column_of("max_cycles", rows, &LeakRow::max_cycles),
          column_of("t", rows, &LeakRow::t),
          column_of("leaks", rows, &LeakRow::leaks)};
}

Table repeat_table(const std::vector<BenchRow>& rows) {
  std::vector<std::int64_t> numbers;
  std::vector<double> seconds;
  for (std::size_t number = 0; number < rows.size(); ++number) {
    seconds.insert(seconds.end(), rows[number].seconds.begin(), rows[number].seconds.end());
    numbers.resize(seconds.size(), narrow<std::int64_t>(number));
  }
  return {{"result", numbers}, {"seconds", seconds}};
}

// `complete` amends the object of row i.
Json json_rows(const Table& table, std::size_t count,
               const std::function<void(Json&, std::size_t)>& complete) {
  Json results = Json::array();
  for (std::size_t i = 0; i < count; ++i) {
    Json result;
    for (const Column& column : table) {
      std::visit([&](const auto& values) { result[column.name] = values[i]; }, column.values);
    }
    complete(result, i);
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace

std::string bench_json(const BenchReport& report) {
  Json document{{"schema_version", schema_version}};
  for (const auto& setting : report.settings) {
    std::visit([&](const auto& value) { document[setting.first] = value; }, setting.second);
  }
  document["results"] = json_rows(result_table(report.rows), report.rows.size(),
                                  [&](Json& row, std::size_t i) { row["seconds"] = report.rows[i].seconds; });
  document["leaks"] = json_rows(leak_table(report.leaks), report.leaks.size(),
                                [&](Json& row, std::size_t i) { row["leaks"] = report.leaks[i].leaks; });
  document["left_out"] = report.left_out;
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::vector<std::uint8_t> bench_image(const BenchReport& report) {
  Hdf5Content content;
  content.attributes = report.settings;
  content.attributes["schema_version"] = schema_version;
  content.attributes["hdf5_version"] = hdf5_version();
  content.tables["/results"] = result_table(report.rows);
  content.tables["/repeats"] = repeat_table(report.rows);
  content.tables["/leaks"] = leak_table(report.leaks);
  content.tables["/left_out"] = Table{{"note", report.left_out}};
  return hdf5_image(content);
}

}  // namespace aes_cluster
