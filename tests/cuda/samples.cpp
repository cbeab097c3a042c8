#include "samples.hpp"

#include "engine/cpu_engine.hpp"

namespace aes_cluster {

Data Samples::data(std::size_t size) {
  Data bytes(size);
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random_();
    std::memcpy(&bytes[at], &word, std::min(sizeof word, size - at));
  }
  return bytes;
}

Task Samples::task(Mode mode, std::size_t key_bytes, std::uint64_t input_bytes, std::uint64_t first_unit) {
  Task result{.cipher = {.mode = mode, .key = Key(data(key_bytes))},
              .first_unit = first_unit,
              .input_bytes = input_bytes,
              .last = true};
  std::ranges::copy(data(block_bytes), result.cipher.iv.begin());
  return result;
}

Task opening(const Task& seal) {
  Task open = seal;
  open.cipher.mode = Mode::open;
  open.input_bytes = seal.output_bytes();
  return open;
}

Data openssl_output(const Task& task, ConstBytes input) {
  Data output(task.output_bytes());
  run_on_cpu(task, input, output);
  return output;
}

testing::AssertionResult agrees_with_openssl(const Runner& run, const Task& task, ConstBytes input) {
  Data expected(task.output_bytes());
  Data output(task.output_bytes(), 0xa5);
  const RangeSet expected_damage = run_on_cpu(task, input, expected);
  const RangeSet damage = run(task, input, output);
  if (output == expected && damage == expected_damage) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "mode " << static_cast<int>(task.cipher.mode) << ", key of "
                                     << task.cipher.key.size() << ", first unit " << task.first_unit << ": "
                                     << std::ranges::mismatch(output, expected).in1 - output.begin() << " of "
                                     << output.size() << " bytes agree; " << damage.size()
                                     << " chunks are damaged, against " << expected_damage.size();
}

}  // namespace aes_cluster
