# The harness is the command-line tests', so that suite must be built too.
add_executable(cluster_tests links_test.cpp per_node_test.cpp shared_storage_test.cpp slurm_test.cpp)
target_link_libraries(cluster_tests PRIVATE transcript)
add_dependencies(cluster_tests cli_tests)
# A high cost starts them first: they wait for Slurm's timers while the other tests run.
gtest_discover_tests(cluster_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS cluster COST 100)
target_sources(cluster_tests PRIVATE launchers_test.cpp)
