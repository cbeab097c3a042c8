# Writes aes_cluster.1 from what `PROGRAM --help` and each `PROGRAM COMMAND --help-all` print.
cmake_minimum_required(VERSION 3.25)

# read_help(PATTERN WORD...): matches what the program prints for those words against PATTERN, and leaves its
# groups in part_1, part_2, ...
function(read_help pattern)
  execute_process(COMMAND ${EMULATOR} ${PROGRAM} ${ARGN} OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  if(NOT help MATCHES "${pattern}")
    message(FATAL_ERROR "`${ARGN}` no longer has the layout that ${CMAKE_CURRENT_LIST_FILE} reads")
  endif()
  foreach(number RANGE 1 ${CMAKE_MATCH_COUNT})
    set(part_${number} "${CMAKE_MATCH_${number}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Rewrites the help text in VARIABLE for roff. Each of its lines must come after a line break.
function(to_roff variable)
  string(REPLACE "\\" "\\e" text "${${variable}}")
  string(REPLACE "-" "\\-" text "${text}")
  # A heading stands alone after an empty line.
  string(REGEX REPLACE "\n\n([^ \n][^\n]*):\n" "\n.PP\n.I \"\\1\"\n" text "${text}")
  # An option that has a short name too is one term.
  string(REGEX REPLACE "\n  (\\\\-[a-z],) " "\n  \\1\\\\~" text "${text}")
  # An entry is indented by two spaces: a term, perhaps the name of a value, and then two spaces or a line break.
  string(REGEX REPLACE "\n  ([^ \n]+) ([^ \n]+)(  +|\n +)" "\n.TP\n\\\\fB\\1\\\\fR \\\\fI\\2\\\\fR\n\\\\&" text "${text}")
  string(REGEX REPLACE "\n  ([^ \n]+)(  +|\n +)" "\n.TP\n\\\\fB\\1\\\\fR\n\\\\&" text "${text}")
  # \& keeps a line that begins with a dot or a quote from being taken for a request.
  string(REGEX REPLACE "\n +" "\n\\\\&" text "${text}")
  string(STRIP "${text}" text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# The same for examples, which keep their lines.
function(examples_to_roff variable)
  string(REPLACE "\\" "\\e" text "${${variable}}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "\n  " "\n" text "${text}")
  set(${variable} ".nf${text}\n.fi" PARENT_SCOPE)
endfunction()

set(lines "[^\n]+(\n[^\n]+)*")
read_help("^Usage: ${lines}\n\n(${lines})\n\nCommands:(\n.+)\n\nExamples:(\n.+)\n\nExit codes:(\n.+)\n$" --help)
set(SUMMARY "${part_2}")
set(COMMANDS "${part_4}")
set(EXAMPLES "${part_5}")
set(EXIT_CODES "${part_6}")
string(REGEX MATCHALL "\n  [a-z-]+" names "${COMMANDS}")
list(TRANSFORM names STRIP)
foreach(section SUMMARY COMMANDS EXIT_CODES)
  to_roff(${section})
endforeach()
examples_to_roff(EXAMPLES)

foreach(name IN LISTS names)
  read_help("^Usage: ([^\n]+)\n\n(.+)\n\nExamples:(\n.+)\n$" ${name} --help-all)
  to_roff(part_1)
  to_roff(part_2)
  examples_to_roff(part_3)
  string(APPEND OPTIONS ".SS ${name}\n.B ${part_1}\n.PP\n${part_2}\n.PP\n.I Examples\n.PP\n${part_3}\n")
endforeach()
string(STRIP "${OPTIONS}" OPTIONS)

configure_file(${CMAKE_CURRENT_LIST_DIR}/aes_cluster.1.in aes_cluster.1 @ONLY)
file(TOUCH aes_cluster.1)
