# Everything that the build needs, for a site without root. docs/install.md has the commands.
name: aes_cluster
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - binutils  # the compilers bring no plain ar
  - cmake>=3.25
  - ninja
  - pkg-config
  - openmpi
  - hdf5=*=nompi*
  - openssl>=3
  - cli11
  - fmt
  - yaml-cpp
  - nlohmann_json
  - libarchive
  - zstd
  - libfuse3
  - gtest
  - gmock
  - age
