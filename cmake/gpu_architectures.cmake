# The default for CMAKE_CUDA_ARCHITECTURES: machine code for each of these generations that the toolkit knows.
# PTX alone would not do, since a driver that is older than the toolkit cannot compile it. Code for x.0 also runs
# on x.1 and later, so 80 covers the A40 and L40 too. Hopper's PTX is kept for GPUs that are newer than all of them.
block()
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  set(architectures)
  foreach(architecture 70 75 80 90 100 120)
    if(known MATCHES "sm_${architecture}\n")
      list(APPEND architectures ${architecture}-real)
    endif()
  endforeach()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} 90-virtual CACHE STRING "GPU architectures to compile for")
endblock()

# From CUDA 12.8, nvcc would warn about the V100 for every file.
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Wno-deprecated-gpu-targets>)
