add_executable(unit_tests
  cipher_test.cpp format_test.cpp job_test.cpp rank_monitor_test.cpp manifest_test.cpp
  plan_test.cpp trace_test.cpp mapped_store_test.cpp direct_store_test.cpp core_use_test.cpp
  compressing_gpu_test.cpp gpu_role_test.cpp late_gpu_test.cpp lending_store_test.cpp link_cipher_test.cpp numa_test.cpp shares_test.cpp
  tuning_test.cpp archive_test.cpp reconcile_test.cpp reconciliation_test.cpp
  choosing_test.cpp command_line_test.cpp config_test.cpp key_file_test.cpp strangers_test.cpp
  part_damage_test.cpp tree_damage_test.cpp tree_update_test.cpp tree_completion_test.cpp refusals_test.cpp
  update_guards_test.cpp remedies_test.cpp
  tree_member_test.cpp tar_header_test.cpp pack_comparison_test.cpp slab_test.cpp strangers_stream_test.cpp)
target_link_libraries(unit_tests PRIVATE aes_cluster::cli aes_cluster::engine OpenSSL::Crypto zstd::zstd GTest::gtest_main)
# Optimising the tests takes longer than running them.
target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
aes_cluster_precompile(unit_tests gtest/gtest.h)

# The suites that start threads, as every job does.
set(threaded "Jobs.*:CompressingGpus.*:LateGpus.*:RankMonitors.*:DirectStores.*:Archives.*:PackComparisons.*")
string(APPEND threaded ":Choosing.*:PartDamage.*:TreeDamage.*:TreeUpdates.*:GuardedUpdates.*:IncompleteTrees.*:Refusals.*:*TreeMembers.*")
string(APPEND threaded ":SlabOrders.*:StrangersStreams.*")
gtest_discover_tests(unit_tests TEST_FILTER "${threaded}" DISCOVERY_TIMEOUT 60 PROPERTIES LABELS threads)
gtest_discover_tests(unit_tests TEST_FILTER "-${threaded}" DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit)
