# The program that kills a job is the command-line tests', so that suite must be built too.
add_test(NAME Model.AMinuteOfRandomJobs
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR} $<TARGET_FILE:aes_cluster> --killer $<TARGET_FILE:kill_at_call> --seconds 60)
# A high cost starts it first, so that the other tests run beside it.
set_tests_properties(Model.AMinuteOfRandomJobs PROPERTIES LABELS model COST 100 TIMEOUT 600)
