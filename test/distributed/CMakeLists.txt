if(NOT TARGET weft::mpi)
  weft_skip_test(distributed.cpu "there is no MPI")
  return()
endif()

add_executable(failing_rank failing_rank.cpp)
target_link_libraries(failing_rank PRIVATE weft_development weft::compiled weft::mpi)
add_test(NAME distributed.AFailingRankEndsTheJob COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:failing_rank>)
set_tests_properties(distributed.AFailingRankEndsTheJob PROPERTIES TIMEOUT 60 PASS_REGULAR_EXPRESSION "rank 0 fails"
                     ENVIRONMENT "${mpi_permissions}")

function(weft_add_rank_tests device)
  add_executable(${device}_rank_tests ${ARGN})
  target_link_libraries(${device}_rank_tests PRIVATE test_support weft::compiled weft::mpi)
  foreach(ranks 1 2 3 4)
    add_test(NAME distributed.${device}.${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:${device}_rank_tests> --gtest_brief=1)
    set_tests_properties(distributed.${device}.${ranks} PROPERTIES TIMEOUT 600 RUN_SERIAL ON
      SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests" ENVIRONMENT "${mpi_permissions}")
  endforeach()
endfunction()

set(WEFT_BUNDLES 1)
set(sources world.cpp collectives_test.cpp sharded_test.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  weft_bundle(on_cpu cpu cpp ${sources} peak_memory_test.cpp)
  weft_add_rank_tests(cpu ${on_cpu})
  target_link_options(cpu_rank_tests PRIVATE LINKER:--wrap=malloc,--wrap=free)
else()
  weft_add_rank_tests(cpu ${sources})
endif()

if(WEFT_HAS_NVCC AND TARGET weft::nccl)
  weft_bundle(on_gpu gpu cu ${sources})
  weft_add_rank_tests(gpu ${on_gpu})
  target_link_libraries(gpu_rank_tests PRIVATE weft::nccl)
endif()
