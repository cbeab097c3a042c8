# scripts/test sets this option when it has installed python/requirements-test.txt, which these tests need.
if(NOT AES_CLUSTER_PYTHON)
  return()
endif()

# The tools that kill a job are the command-line tests', so that suite must be built too.
set(tools AES_CLUSTER=$<TARGET_FILE:aes_cluster> KILL_AT_CALL=$<TARGET_FILE:kill_at_call>
  FAULT_SHIM=$<TARGET_FILE:fault_shim>)

function(add_compression_test name file)
  add_test(NAME ${name}
    COMMAND ${Python_EXECUTABLE} -B -m pytest --quiet -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES LABELS compression TIMEOUT 600
    ENVIRONMENT "${tools}")
endfunction()
add_compression_test(OtherReaders.ReadWhatWasCompressed test_other_readers.py)
add_compression_test(RandomKills.NeverMakeACompressingJobUseANonceTwice test_kills.py)
