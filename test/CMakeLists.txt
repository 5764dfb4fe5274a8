weft_require(GTest TARGET GTest::gtest_main VERSIONS 1.11 CONDA gtest=1.14.0 gmock=1.14.0
             GIT https://github.com/google/googletest.git TAG v1.14.0)
include(GoogleTest)

add_library(test_support STATIC support/naive.cpp)
target_link_libraries(test_support PUBLIC weft_development GTest::gtest_main)
target_compile_options(test_support PRIVATE -O2)

function(weft_add_tests name label)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  gtest_discover_tests(${name} TEST_PREFIX ${label}. DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${label} TIMEOUT 900)
endfunction()

set(every_device
  executor/chains_test.cpp
  executor/contraction_test.cpp
  executor/elementwise_test.cpp
  executor/reduce_test.cpp
  executor/safety_test.cpp)

weft_add_tests(cpu_tests cpu ${every_device})
weft_add_tests(large_cpu_tests large executor/large_test.cpp)
target_compile_options(large_cpu_tests PRIVATE -O2)

if(WEFT_HAS_NVCC)
  weft_as_cuda(on_gpu ${every_device})
  weft_add_tests(gpu_tests gpu ${on_gpu})
  target_link_libraries(gpu_tests PRIVATE weft::cufft)
  weft_as_cuda(large_on_gpu executor/large_test.cpp)
  weft_add_tests(large_gpu_tests large ${large_on_gpu})
endif()
