#include "archive/manifest_file.hpp"

#include "engine/cpu_engine.hpp"
#include "message/chunk_reader.hpp"

namespace aes_cluster {

std::string seal_manifest(const Manifest& manifest, const JobKey& key, std::string_view purpose) {
  return seal_whole(*manifest_format(key.key, purpose, key.context), bytes_of(encode_manifest(manifest)));
}

Manifest read_manifest(const File& file, const JobKey& key, std::string_view purpose,
                       std::uint64_t most_entries) {
  const std::string header = first_bytes(file, cobblestone_header_bytes);
  Plan plan =
      manifest_format(key.key, purpose, key.context)->join(header, Direction::decrypt, file.name()).plan;
  set_input_size(plan, size_of(file.status()), file.name());
  if (plan.truncated()) throw damaged_manifest(file.name());

  ChunkReader chunks(read_with_zeros(File::duplicate(file.descriptor(), file.name()), posix_maker()), plan);
  const std::optional<std::string> plaintext = chunks.first(chunks.size());
  if (!plaintext || !chunks.opens(plan.units().end - 1)) throw damaged_manifest(file.name());
  return parse_manifest(*plaintext, file.name(), most_entries);
}

Manifest read_own_manifest(const File& file, const JobKey& key) {
  Manifest manifest = read_manifest(file, key, "manifest");
  check_structure(manifest, file.name());
  return manifest;
}

}  // namespace aes_cluster
