# weft::compiled: static libraries of the code that depends on no expression. They are made at the end of the user's
# directory, so that they get its flags and its languages, and they are built only if something links them.
function(weft_add_compiled_target sources directory)
  add_library(weft::compiled INTERFACE IMPORTED ${ARGN})
  target_link_libraries(weft::compiled INTERFACE weft::weft weft_compiled)
  # The decompositions take minutes to compile, so only programs that ask for them wait.
  add_library(weft::linalg INTERFACE IMPORTED ${ARGN})
  target_link_libraries(weft::linalg INTERFACE weft_library_solvers weft::compiled)
  target_compile_definitions(weft::linalg INTERFACE WEFT_COMPILED_LINALG)
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${directory}]] CALL weft_add_libraries [[${sources}]])")
endfunction()

function(weft_add_libraries sources)
  if(TARGET weft_compiled)
    return()
  endif()
  add_library(weft_compiled INTERFACE)
  weft_add_library(CXX cpp ${sources} 1)
  add_library(weft_library_solvers STATIC EXCLUDE_FROM_ALL ${sources}/real_solvers.cpp ${sources}/complex_solvers.cpp)
  weft_build_as_library(weft_library_solvers)
  if(CMAKE_CUDA_COMPILER_LOADED AND (WEFT_CUDA OR NOT DEFINED WEFT_CUDA))
    # No macro tells 90 from 90a, so the architectures are compared here.
    weft_add_library(CUDA cu ${sources}
      "$<STREQUAL:$<TARGET_PROPERTY:CUDA_ARCHITECTURES>,$<TARGET_PROPERTY:weft_library_cu,CUDA_ARCHITECTURES>>")
  endif()
endfunction()

function(weft_build_as_library target)
  target_link_libraries(${target} PRIVATE weft::weft)
  foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS)
    get_property(values TARGET weft::compiled PROPERTY INTERFACE_${property})
    set_property(TARGET ${target} APPEND PROPERTY ${property} ${values})
  endforeach()
  set_property(TARGET ${target} PROPERTY POSITION_INDEPENDENT_CODE ON)
endfunction()

# A probe is built with the library's flags, and is quick, so the user's files need not wait for the library itself.
function(weft_add_library language extension sources condition)
  set(library weft_library_${extension})
  set(probe weft_probe_${extension})
  add_library(${library} STATIC EXCLUDE_FROM_ALL ${sources}/library.${extension})
  add_library(${probe} OBJECT EXCLUDE_FROM_ALL ${sources}/probe.${extension})
  weft_build_as_library(${library})
  weft_build_as_library(${probe})
  set_property(TARGET ${probe} PROPERTY INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${probe} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-fno-lto)

  set(header ${CMAKE_CURRENT_BINARY_DIR}/weft_compiled/${extension}_$<CONFIG>.h)
  add_custom_command(OUTPUT ${header} DEPENDS ${probe} $<TARGET_OBJECTS:${probe}> VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOBJECT=$<TARGET_OBJECTS:${probe}> -DOUTPUT=${header}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ReadBuild.cmake)
  add_custom_target(weft_header_${extension} DEPENDS ${header})
  add_dependencies(weft_compiled weft_header_${extension})
  target_link_libraries(weft_compiled INTERFACE ${library})
  target_compile_definitions(weft_compiled INTERFACE
    "$<$<AND:$<COMPILE_LANGUAGE:${language}>,${condition}>:WEFT_COMPILED_BUILD=\"${header}\">")
endfunction()
