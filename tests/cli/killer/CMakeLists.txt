add_executable(kill_at_call kill_at_call.cpp)
target_compile_options(kill_at_call PRIVATE -fno-sanitize=all)
target_link_options(kill_at_call PRIVATE -fno-sanitize=all)
