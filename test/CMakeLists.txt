weft_require(GTest TARGET GTest::gtest_main VERSIONS 1.11 CONDA gtest=1.14.0 gmock=1.14.0
             GIT https://github.com/google/googletest.git TAG v1.14.0)
weft_find_dlpack()
include(GoogleTest)

add_library(test_support STATIC support/naive.cpp)
target_link_libraries(test_support PUBLIC weft_development GTest::gtest_main)
target_compile_options(test_support PRIVATE -O2)
target_compile_definitions(test_support PUBLIC WEFT_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# Tests that need many gigabytes get the label "large". Those of lifetimes measure all of the GPU's memory.
function(weft_add_header_only_tests name label)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  gtest_discover_tests(${name} TEST_PREFIX ${label}. TEST_FILTER -Large*:Lifetimes.* DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${label} TIMEOUT 900)
  gtest_discover_tests(${name} TEST_PREFIX ${label}. TEST_FILTER Lifetimes.* DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${label} TIMEOUT 900 RUN_SERIAL ON)
  gtest_discover_tests(${name} TEST_PREFIX large.${label}. TEST_FILTER Large* DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS large TIMEOUT 900 RUN_SERIAL ON)
endfunction()

function(weft_add_tests name)
  weft_add_header_only_tests(${ARGV})
  target_link_libraries(${name} PRIVATE weft::compiled)
endfunction()

# For GPU tests that take minutes to compile. Without a GPU to run them, they are built only when they are named.
function(weft_add_long_gpu_tests name)
  if(WEFT_HAS_GPU)
    weft_add_tests(${name} gpu ${ARGN})
    add_test(NAME gpu.${name}.AsIfLarge COMMAND ${name} --gtest_filter=-Large* --gtest_brief=1)
    set_tests_properties(gpu.${name}.AsIfLarge PROPERTIES ENVIRONMENT WEFT_TEST_AS_IF_LARGE=1 LABELS gpu RUN_SERIAL ON)
  else()
    add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
    target_link_libraries(${name} PRIVATE test_support weft::compiled)
    weft_skip_test(gpu.${name} "there is no GPU")
  endif()
  target_link_libraries(${name} PRIVATE weft::cufft weft::cusolver)
endfunction()

# Neighbours go to different bundles, so those that use the same kernels stand two apart.
set(every_device
  executor/contraction_test.cpp
  ops/indexing_test.cpp
  executor/einsum_test.cpp
  ops/ordering_test.cpp
  ops/layers_test.cpp
  ops/making_test.cpp
  compat/differential_test.cpp
  executor/reduce_test.cpp
  executor/safety_test.cpp
  executor/chains_test.cpp
  program/explain_test.cpp
  executor/elementwise_test.cpp
  executor/proportion_test.cpp
  ops/record_test.cpp)
# These hold every operation to the guarantees.
set(guarantees records/shared_test.cpp expr/identity_test.cpp expr/types_test.cpp ops/numerics_test.cpp)

set(science linalg/decompositions_test.cpp linalg/solvers_test.cpp dynamic/tensor_test.cpp ops/transforms_test.cpp
            dynamic/network_test.cpp)

set(models ops/attention_test.cpp ops/convolution_test.cpp executor/reduced_product_test.cpp ops/gradients_test.cpp
           ops/spellings_test.cpp ops/random_test.cpp ops/activations_test.cpp)
if(TARGET weft::io)
  set(io weft::io)
  list(APPEND models ops/references_test.cpp)
  set(files_on_cpu interop/named_tensors_test.cpp)
else()
  weft_skip_test(cpu.NamedTensors "there is no libzip, or no nlohmann/json")
endif()

if(TARGET dlpack::dlpack)
  target_link_libraries(test_support PUBLIC dlpack::dlpack)
  set(dlpack_on_cpu interop/dlpack_test.cpp)
  set(dlpack_on_gpu gpu/dlpack_test.cu)
else()
  weft_skip_test(cpu.DLPack "there is no dlpack.h")
endif()

set(record_parts 2)
if(WEFT_BUNDLES GREATER_EQUAL 6)
  set(record_parts 6)
endif()

# Sets `output` to a file for each part of the table of records.
function(weft_record_parts output extension)
  math(EXPR last "${record_parts} - 1")
  foreach(part RANGE ${last})
    set(file ${CMAKE_CURRENT_BINARY_DIR}/bundles/records_${part}.${extension})
    file(CONFIGURE OUTPUT ${file} CONTENT "#define WEFT_PART ${part}
#include \"${CMAKE_CURRENT_SOURCE_DIR}/records/part.cpp\"  // NOLINT(bugprone-suspicious-include)\n")
    list(APPEND files ${file})
  endforeach()
  set(${output} ${files} PARENT_SCOPE)
endfunction()

add_library(eigen_oracle OBJECT compat/eigen_oracle.cpp)
target_link_libraries(eigen_oracle PRIVATE weft_development GTest::gtest)

if(WEFT_HAS_NVCC)
  weft_bundle(on_gpu gpu cu ${every_device} gpu/contraction_choices_test.cu gpu/gpu_test.cu
              executor/large_test.cpp gpu/transfer_test.cu gpu/contraction_copies_test.cu
              ${dlpack_on_gpu})
  weft_add_long_gpu_tests(gpu_tests ${on_gpu})
  target_link_libraries(gpu_tests PRIVATE eigen_oracle)

  weft_bundle(bundled gpu_products cu gpu/tma_tiles_test.cu gpu/contraction_accuracy_test.cu gpu/contraction_types_test.cu)
  weft_add_long_gpu_tests(gpu_product_tests ${bundled})

  weft_bundle(bundled gpu_science cu ${science})
  weft_add_long_gpu_tests(gpu_science_tests ${bundled})

  weft_bundle(bundled gpu_models cu ${models})
  weft_add_long_gpu_tests(gpu_model_tests ${bundled})
  target_link_libraries(gpu_model_tests PRIVATE ${io})

  add_library(any_gpu OBJECT EXCLUDE_FROM_ALL link/any_gpu.cu)
  add_library(hopper OBJECT EXCLUDE_FROM_ALL link/hopper.cu)
  set_property(TARGET any_gpu PROPERTY CUDA_ARCHITECTURES 90-virtual)
  set_property(TARGET hopper PROPERTY CUDA_ARCHITECTURES 90a-virtual)
  target_link_libraries(any_gpu PRIVATE weft_development)
  target_link_libraries(hopper PRIVATE weft_development)

  weft_record_parts(records cu)
  weft_bundle(bundled gpu_guarantees cu ${guarantees} gpu/lifetimes_test.cu gpu/user_code_test.cu link/architectures_test.cu)
  weft_add_long_gpu_tests(gpu_guarantee_tests $<TARGET_OBJECTS:any_gpu> $<TARGET_OBJECTS:hopper> ${records} ${bundled})
  target_compile_definitions(gpu_guarantee_tests PRIVATE WEFT_PARTS=${record_parts})

  if(WEFT_HAS_GPU)
    weft_add_header_only_tests(cublas_tests gpu gpu/cublas_test.cu)
  else()
    add_executable(cublas_tests EXCLUDE_FROM_ALL gpu/cublas_test.cu)
    target_link_libraries(cublas_tests PRIVATE test_support)
    weft_skip_test(gpu.cublas_tests "there is no GPU")
  endif()
  target_link_libraries(cublas_tests PRIVATE weft::cublas)
  set_property(TARGET cublas_tests PROPERTY CUDA_ARCHITECTURES 80-virtual)

  add_library(host_file OBJECT link/link_test.cpp)
  add_library(cuda_file OBJECT link/cuda_file.cu)
  target_link_libraries(host_file PRIVATE test_support)
  target_link_libraries(cuda_file PRIVATE test_support)
  weft_add_tests(host_first_tests host-first $<TARGET_OBJECTS:host_file> $<TARGET_OBJECTS:cuda_file>)
  weft_add_tests(cuda_first_tests cuda-first $<TARGET_OBJECTS:cuda_file> $<TARGET_OBJECTS:host_file>)

  add_library(nvtx_tool MODULE gpu/nvtx_tool.cpp)
  target_link_libraries(nvtx_tool PRIVATE weft_development weft::cuda)
  if(WEFT_HAS_GPU)
    add_test(NAME gpu.ProfilersSeeThePlan COMMAND gpu_tests --gtest_filter=Explain*TheLogHasTheKernels*)
    set_tests_properties(gpu.ProfilersSeeThePlan PROPERTIES ENVIRONMENT NVTX_INJECTION64_PATH=$<TARGET_FILE:nvtx_tool>
      PASS_REGULAR_EXPRESSION "begin weft: reduce .20. .30.\nend\n")
  endif()
endif()

weft_bundle(on_cpu cpu cpp ${every_device}
  compat/clients_test.cpp
  container/containers_test.cpp
  interop/printing_test.cpp
  cpu/kernels_test.cpp
  cpu/packets_test.cpp
  device/thread_pool_test.cpp
  interop/memory_test.cpp
  program/program_test.cpp
  interop/npy_test.cpp
  compile/privacy_test.cpp
  expr/host_identity_test.cpp
  device/suspicion_test.cpp
  ${dlpack_on_cpu})
weft_add_tests(cpu_tests cpu ${on_cpu})
target_link_libraries(cpu_tests PRIVATE eigen_oracle)

weft_bundle(bundled science cpp ${science})
weft_add_tests(science_tests cpu ${bundled})
target_link_libraries(science_tests PRIVATE weft::linalg)

weft_bundle(bundled models cpp ${models} ${files_on_cpu})
weft_add_tests(model_tests cpu ${bundled})
target_link_libraries(model_tests PRIVATE ${io})

# The same tests with the optional libraries, built only when they are named.
if(TARGET weft::fftw AND TARGET weft::lapack)
  weft_bundle(bundled libraries cpp linalg/decompositions_test.cpp ops/transforms_test.cpp linalg/solvers_test.cpp)
  add_executable(library_tests EXCLUDE_FROM_ALL ${bundled})
  target_link_libraries(library_tests PRIVATE test_support weft::fftw weft::lapack)
endif()

# The GPU's planners are plain C++.
weft_add_header_only_tests(planner_tests cpu planners/staged_test.cpp planners/contraction_schedule_test.cpp
                           planners/contraction_route_test.cpp planners/contraction_config_test.cpp
                           planners/tma_choice_test.cpp)
set_target_properties(planner_tests PROPERTIES UNITY_BUILD ON)

# These take too long to compile for the quick tests, so .ci/run has a stage for them.
weft_record_parts(records cpp)
weft_bundle(bundled cpu_guarantees cpp ${guarantees})
add_executable(cpu_guarantee_tests EXCLUDE_FROM_ALL ${records} ${bundled})
target_link_libraries(cpu_guarantee_tests PRIVATE test_support weft::compiled)
target_compile_definitions(cpu_guarantee_tests PRIVATE WEFT_PARTS=${record_parts})

# The parts that the sanitizers have time for on every change: those that do their own address arithmetic, and threads.
weft_bundle(bundled addresses cpp cpu/kernels_test.cpp executor/proportion_test.cpp cpu/packets_test.cpp
            ops/transforms_test.cpp interop/npy_test.cpp device/thread_pool_test.cpp)
add_executable(address_tests EXCLUDE_FROM_ALL ${bundled})
target_link_libraries(address_tests PRIVATE test_support weft::compiled)
add_executable(thread_tests EXCLUDE_FROM_ALL device/thread_pool_test.cpp cpu/kernels_test.cpp)
target_link_libraries(thread_tests PRIVATE test_support)

weft_fetch_numpy(python)
if(python AND TARGET dlpack::dlpack)
  add_library(numpy_bridge MODULE interop/numpy_bridge.cpp)
  target_link_libraries(numpy_bridge PRIVATE weft_development weft::linalg dlpack::dlpack)
  add_test(NAME cpu.AgainstNumPy
           COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/interop/against_numpy.py $<TARGET_FILE:numpy_bridge>)
else()
  weft_skip_test(cpu.AgainstNumPy "there is no NumPy, or no dlpack.h")
endif()

# Open MPI refuses by default to run in a container as root, or on fewer cores than ranks.
set(mpi_permissions OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
add_subdirectory(distributed)
add_subdirectory(docs)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  weft_add_tests(allocation_tests cpu cpu/allocation_test.cpp)
  target_link_options(allocation_tests PRIVATE LINKER:--wrap=malloc,--wrap=_Znwm)
  weft_add_header_only_tests(stack_tests cpu cpu/stack_test.cpp)
  target_compile_options(stack_tests PRIVATE -O1)
endif()

find_program(WEFT_GDB gdb)
if(WEFT_GDB AND NOT CMAKE_CROSSCOMPILING)
  add_executable(debugged debugger/debugged.cpp)
  target_link_libraries(debugged PRIVATE weft_development weft::compiled)
  target_compile_options(debugged PRIVATE -g -O0)
  add_test(NAME cpu.GdbPrintsTensors COMMAND ${WEFT_GDB} -batch -nx -x ${PROJECT_SOURCE_DIR}/scripts/weft_printers.py
                                             -x ${CMAKE_CURRENT_SOURCE_DIR}/debugger/check_printers.py $<TARGET_FILE:debugged>)
  set_tests_properties(cpu.GdbPrintsTensors PROPERTIES PASS_REGULAR_EXPRESSION "all [0-9]+ values are right"
                       SKIP_REGULAR_EXPRESSION "not supported in this copy of GDB;ptrace: Operation not permitted")
else()
  weft_skip_test(cpu.GdbPrintsTensors "there is no GDB")
endif()

weft_add_header_only_tests(no_exceptions_tests cpu compile/no_exceptions.cpp)
target_compile_options(no_exceptions_tests PRIVATE -fno-exceptions)

weft_add_header_only_tests(fast_math_tests cpu compile/fast_math.cpp)
target_compile_options(fast_math_tests PRIVATE -O1 -ffast-math)

add_test(NAME cpu.MistakesFailWithOneSentence
  COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${CMAKE_CXX_COMPILER};-std=c++20;-fsyntax-only;-I${PROJECT_BINARY_DIR}/include;${eigen_flags}"
          -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/compile/mistakes.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/compile/ExpectErrors.cmake)

add_test(NAME cpu.NoMacroStaysDefined COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -x c++ -E -dM "${eigen_flags}" ${PROJECT_SOURCE_DIR}/Linalg)
set_tests_properties(cpu.NoMacroStaysDefined PROPERTIES FAIL_REGULAR_EXPRESSION "#define WEFT")

weft_add_header_only_tests(bench_tests cpu bench/problem_test.cpp ${PROJECT_SOURCE_DIR}/bench/contraction/problem.cpp)

weft_add_header_only_tests(large_cpu_tests cpu executor/large_test.cpp)
target_compile_options(large_cpu_tests PRIVATE -O2)

# Not built by default: every header alone, and the contraction kernels for other GPUs.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src/*.h)
foreach(header IN LISTS headers)
  set(command ${CMAKE_CXX_COMPILER} -x c++ -fsyntax-only)
  if(WEFT_HAS_NVCC AND header MATCHES "gpu|cuda|pinned")
    set(command ${CMAKE_CUDA_COMPILER} -x cu --cuda --expt-relaxed-constexpr -o /dev/null)
  endif()
  if(header MATCHES "^src/io/")
    list(APPEND command -I${WEFT_ZIP_INCLUDE} -I${WEFT_JSON_INCLUDE})
  endif()
  add_custom_command(OUTPUT alone/${header} COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${command} -std=c++20 "${eigen_flags}" -include ${PROJECT_SOURCE_DIR}/${header} /dev/null)
  set_property(SOURCE alone/${header} PROPERTY SYMBOLIC ON)
  list(APPEND checks alone/${header})
endforeach()
add_custom_target(standalone DEPENDS ${checks})
if(WEFT_HAS_NVCC)
  add_library(other_gpus OBJECT EXCLUDE_FROM_ALL compile/other_gpus.cu)
  target_link_libraries(other_gpus PRIVATE weft_development)
  set_property(TARGET other_gpus PROPERTY CUDA_ARCHITECTURES 75-real 80-real 100-real 120-real)
endif()
