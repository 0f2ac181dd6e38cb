# Adds a CTest test for each device and capture, which compares a run with its snapshot.
#
#   cltape_add_test(NAME name COMMAND target-or-program [argument...]
#                   [DEVICES device...] [CAPTURES file...] [FALLBACK] [CHECK]
#                   [SNAPSHOTS folder] [WORKING_DIRECTORY folder] [OPTIONS option...])
#
# Paths are relative to the current source folder. SNAPSHOTS defaults to `snapshots`. OPTIONS go to
# `cltape test`. With CHECK, devices run with every check on, and findings enter the snapshots.
# Building the target `cltape-update` writes the snapshots. With FALLBACK, a replay emulates what its
# capture does not hold. Building `cltape-refresh` on the device records the stale captures again.

include_guard(GLOBAL)
find_program(CLTAPE_EXECUTABLE cltape REQUIRED)
add_custom_target(cltape-update)
add_custom_target(cltape-refresh)

function(cltape_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "CHECK;FALLBACK" "NAME;SNAPSHOTS;WORKING_DIRECTORY" "COMMAND;DEVICES;CAPTURES;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_NAME OR NOT arg_COMMAND OR NOT (arg_DEVICES OR arg_CAPTURES))
    message(FATAL_ERROR "cltape_add_test takes NAME, COMMAND, and DEVICES or CAPTURES")
  endif()
  if(arg_CHECK)
    list(APPEND arg_OPTIONS --check)
  endif()
  if(NOT arg_SNAPSHOTS)
    set(arg_SNAPSHOTS snapshots)
  endif()
  if(NOT arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY .)
  endif()
  get_filename_component(snapshots "${arg_SNAPSHOTS}" ABSOLUTE)
  get_filename_component(folder "${arg_WORKING_DIRECTORY}" ABSOLUTE)

  # The list is not taken apart, since that would split an argument at its semicolons.
  list(GET arg_COMMAND 0 program)
  set(command "${arg_COMMAND}")
  if(TARGET "${program}")
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    set(command "$<TARGET_FILE:${program}>${arguments}")
  endif()

  foreach(kind IN ITEMS device capture)
    string(TOUPPER "${kind}s" keyword)
    foreach(target IN LISTS arg_${keyword})
      string(REGEX REPLACE "[^A-Za-z0-9_.+-]" "-" label "${target}")
      get_filename_component(file "${target}" ABSOLUTE)
      if(kind STREQUAL "capture" OR (EXISTS "${file}" AND NOT IS_DIRECTORY "${file}"))
        set(target "${file}")
      endif()
      set(run "${CLTAPE_EXECUTABLE}" test --name "${arg_NAME}" --${kind} "${target}" --snapshots "${snapshots}")
      if(arg_FALLBACK)
        list(APPEND run --fallback)
      endif()
      add_test(NAME "${arg_NAME}@${label}" COMMAND ${run} ${arg_OPTIONS} -- ${command} WORKING_DIRECTORY "${folder}")
      set_tests_properties("${arg_NAME}@${label}" PROPERTIES LABELS cltape)

      string(MAKE_C_IDENTIFIER "${arg_NAME}@${kind}@${label}" update)
      add_custom_target(cltape-update-${update} COMMAND ${run} --update ${arg_OPTIONS} -- ${command}
                        WORKING_DIRECTORY "${folder}" VERBATIM)
      add_dependencies(cltape-update cltape-update-${update})
      if(kind STREQUAL "capture")
        add_custom_target(cltape-refresh-${update} COMMAND "${CLTAPE_EXECUTABLE}" refresh "${target}" -- ${command}
                          WORKING_DIRECTORY "${folder}" VERBATIM)
        add_dependencies(cltape-refresh cltape-refresh-${update})
      endif()
    endforeach()
  endforeach()
endfunction()
