#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace aes_cluster {

// Parses text that should be one small YAML map, in bounded time and memory. Text with no content gives a
// null node. Anything else is a usage error, which calls the file `name`.
YAML::Node load_yaml_map(const std::string& yaml, const std::string& name);

}  // namespace aes_cluster
