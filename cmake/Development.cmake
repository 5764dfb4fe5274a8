# What weft's own tests and benchmarks are built with.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(WEFT_HAS_NVCC OFF)
if(WEFT_CUDA AND CUDAToolkit_NVCC_EXECUTABLE)
  set(WEFT_HAS_NVCC ON)
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    RESULT_VARIABLE status OUTPUT_VARIABLE capability ERROR_QUIET)
    if(status EQUAL 0 AND NOT capability MATCHES "^9\\.0")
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
  $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>)
if(WEFT_WARNINGS_AS_ERRORS)
  target_compile_options(weft_development INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Werror>
    $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings -Xcompiler=-Werror>)
endif()

# For commands that call a compiler themselves.
set(eigen_flags "-I$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")

# Sets `output` to .cu files that include the given sources, so that one source is built by both compilers.
function(weft_as_cuda output)
  set(wrappers)
  foreach(source IN LISTS ARGN)
    cmake_path(REPLACE_EXTENSION source .cu OUTPUT_VARIABLE wrapper)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n")
    list(APPEND wrappers ${CMAKE_CURRENT_BINARY_DIR}/${wrapper})
  endforeach()
  set(${output} ${wrappers} PARENT_SCOPE)
endfunction()
