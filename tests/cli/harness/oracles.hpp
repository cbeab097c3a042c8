#pragma once

// What the tests know of the formats, written apart from the program's code.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace aes_cluster::test {

// Cobblestone under key_hex(256), an empty context and a fixed salt: any chunk, without those before it.
std::string reference_header();
std::string reference_chunk(std::uint64_t index, const std::string& plaintext);

std::string to_hex(const std::string& bytes);

// The sum of a file of numbers, as the fault shim's tally= writes.
std::uint64_t total_of(const std::filesystem::path& tally);

struct TimingLog {
  explicit TimingLog(const std::filesystem::path& path);

  std::map<std::string, double> attributes;           // those of the root that are numbers
  std::map<std::string, std::string> texts;           // and the others
  std::map<std::string, std::vector<double>> phases;  // by name, then rank
  std::vector<double> rank_bytes, rank_cpu_seconds;
  std::vector<double> event_ranks, event_starts, event_ends, event_threads, event_streams;
};

}  // namespace aes_cluster::test
