# What weft's own tests and benchmarks are built with.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set_property(TARGET weft::weft PROPERTY IMPORTED_NO_SYSTEM ON)  # Warnings in the headers are ours to see.

set(WEFT_HAS_NVCC OFF)
if(TARGET weft::cuda AND CUDAToolkit_NVCC_EXECUTABLE)
  set(WEFT_HAS_NVCC ON)
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  RESULT_VARIABLE status OUTPUT_VARIABLE capability ERROR_QUIET)
  string(COMPARE EQUAL "${status}" 0 WEFT_HAS_GPU)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    if(WEFT_HAS_GPU AND NOT capability MATCHES "^9\\.0")
      set(CMAKE_CUDA_ARCHITECTURES native)
    else()
      set(CMAKE_CUDA_ARCHITECTURES 90a-real)
    endif()
  endif()
  enable_language(CUDA)
endif()

add_library(weft_development INTERFACE)
target_link_libraries(weft_development INTERFACE weft::weft)
target_include_directories(weft_development INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(weft_development INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra>
  $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>)
if(WEFT_WARNINGS_AS_ERRORS)
  target_compile_options(weft_development INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Werror>
    $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings -Xcompiler=-Werror>)
endif()

# For commands that call a compiler themselves.
set(eigen_flags "-I$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(WEFT_BUNDLES ${cores} CACHE STRING "How many files a program's sources are joined into, at most")

# Sets `output` to files with this extension that include the given sources in turn. So one source serves both
# compilers, and the headers and kernels that sources share are compiled once for each core and not for each source.
function(weft_bundle output name extension)
  set(bundles)
  set(count 0)
  foreach(source IN LISTS ARGN)
    math(EXPR number "${count} % ${WEFT_BUNDLES}")
    math(EXPR count "${count} + 1")
    cmake_path(ABSOLUTE_PATH source)
    string(APPEND text${number} "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
    list(APPEND bundles ${number})
  endforeach()
  list(REMOVE_DUPLICATES bundles)
  set(files)
  foreach(number IN LISTS bundles)
    file(CONFIGURE OUTPUT bundles/${name}_${number}.${extension} CONTENT "${text${number}}")
    list(APPEND files ${CMAKE_CURRENT_BINARY_DIR}/bundles/${name}_${number}.${extension})
  endforeach()
  set(${output} ${files} PARENT_SCOPE)
endfunction()

# A test that this machine cannot run.
function(weft_skip_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()
