add_subdirectory(harness)

# Every *_test.cpp here is built.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(cli_tests ${sources})
target_compile_definitions(cli_tests PRIVATE PROGRAM_HAS_CUDA=$<BOOL:${AES_CLUSTER_HAS_CUDA}>)
target_link_libraries(cli_tests PRIVATE transcript nlohmann_json::nlohmann_json)
aes_cluster_precompile(cli_tests gtest/gtest.h)
set_target_properties(cli_tests PROPERTIES UNITY_BUILD ON) # several files at once compile much faster
if(TARGET aes_cluster)
  add_dependencies(cli_tests aes_cluster)
endif()

add_subdirectory(killer)
add_dependencies(cli_tests kill_at_call)
set_source_files_properties(kills_test.cpp envelope_kills_test.cpp update_kills_test.cpp
  PROPERTIES COMPILE_DEFINITIONS KILLER_PATH="$<TARGET_FILE:kill_at_call>")

# A suite's name gives its label: Gpu* need a GPU, and Threads* never start MPI, which ThreadSanitizer cannot follow.
function(label_cli_tests label filter)
  gtest_discover_tests(cli_tests TEST_FILTER ${filter} NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${label} ${ARGN})
endfunction()
label_cli_tests(gpu "Gpu*-Gpu.OutOfMemory*")
label_cli_tests(gpu "Gpu.OutOfMemory*" RUN_SERIAL ON) # it leaves none for the others
label_cli_tests(threads "Threads*")
label_cli_tests(cli "-Gpu*:Threads*")
