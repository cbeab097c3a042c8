add_library(fault_shim MODULE fault_shim.cpp)
target_compile_options(fault_shim PRIVATE -O0 -U_FORTIFY_SOURCE -fno-sanitize=all)
target_link_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})

add_library(transcript STATIC oracles.cpp process.cpp transcript.cpp)
target_include_directories(transcript PUBLIC ..)
# The tests only start processes, so optimising them would cost minutes and save nothing.
target_compile_options(transcript PUBLIC -O0 -U_FORTIFY_SOURCE)
target_compile_definitions(transcript PRIVATE
  PROGRAM_PATH="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/aes_cluster"
  FAULT_SHIM_PATH="$<TARGET_FILE:fault_shim>"
  PYTHON_PATH="${PROJECT_BINARY_DIR}/venv/bin/python"
  SOURCE_PATH="${PROJECT_SOURCE_DIR}")
target_link_libraries(transcript PUBLIC GTest::gtest_main
  PRIVATE fmt::fmt HDF5::HDF5 OpenSSL::Crypto nlohmann_json::nlohmann_json)
add_dependencies(transcript fault_shim)

add_library(stand_in_shim MODULE stand_in_shim.cpp)
target_compile_options(stand_in_shim PRIVATE -O0 -U_FORTIFY_SOURCE -fno-sanitize=all)
target_link_options(stand_in_shim PRIVATE -fno-sanitize=all)
target_link_libraries(stand_in_shim PRIVATE ${CMAKE_DL_LIBS})
target_sources(transcript PRIVATE destination.cpp)
target_compile_definitions(transcript PRIVATE STAND_IN_SHIM_PATH="$<TARGET_FILE:stand_in_shim>")
add_dependencies(transcript stand_in_shim)
