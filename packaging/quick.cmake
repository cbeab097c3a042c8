# The toolchain file of `packaging/try --quick`: it builds and installs the same files, but compiles without
# optimisation and for only one GPU architecture.
set(CMAKE_BUILD_TYPE None CACHE STRING "" FORCE)
set(CMAKE_CUDA_ARCHITECTURES 90-real CACHE STRING "")
