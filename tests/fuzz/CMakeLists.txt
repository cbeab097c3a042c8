add_custom_target(fuzzers)
foreach(name journal key_file layout manifest pack_index sizes stream)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE aes_cluster::format aes_cluster::engine aes_cluster::pack
    aes_cluster::compression)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
