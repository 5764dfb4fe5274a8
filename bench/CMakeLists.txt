weft_require(benchmark TARGET benchmark::benchmark VERSIONS 1.6 CONDA benchmark=1.8.3
             GIT https://github.com/google/benchmark.git TAG v1.8.3)

add_library(bench_support STATIC support/measure.cpp)
target_link_libraries(bench_support PUBLIC weft_development PRIVATE benchmark::benchmark)

add_executable(contraction_bench contraction/main.cpp contraction/problem.cpp contraction/on_cpu.cpp)
target_link_libraries(contraction_bench PRIVATE bench_support)
target_compile_definitions(contraction_bench PRIVATE WEFT_CONTRACTION_TABLE="${CMAKE_CURRENT_SOURCE_DIR}/contractions.tsv")
set_source_files_properties(contraction/on_cpu.cpp PROPERTIES COMPILE_OPTIONS -march=native)
add_custom_target(demo DEPENDS tour contraction_bench)

if(WEFT_HAS_NVCC)
  target_sources(contraction_bench PRIVATE contraction/on_gpu.cu)
  target_link_libraries(contraction_bench PRIVATE CUDA::cublas $<$<BOOL:${WEFT_BENCH_CUBLAS}>:weft::cublas>)
  target_compile_definitions(contraction_bench PRIVATE WEFT_BENCH_GPU)

  add_executable(memory_bench memory/main.cu memory/weft_cases.cu memory/cub_peer.cu)
  add_executable(sweep_bench memory/sweep.cu)
  target_link_libraries(memory_bench PRIVATE bench_support)
  target_link_libraries(sweep_bench PRIVATE bench_support)

  if(WEFT_BENCH_EIGEN)
    set(WEFT_BENCH_EIGEN_RANKS 2,2,1 3,2,1 4,2,1 5,2,1 2,4,1 4,4,1 3,3,2 4,3,2 4,4,2 CACHE STRING
        "The lhs rank, rhs rank and number of pairs of each contraction that Eigen is compiled for")
    foreach(ranks IN LISTS WEFT_BENCH_EIGEN_RANKS)
      string(MAKE_C_IDENTIFIER eigen_${ranks} name)
      file(CONFIGURE OUTPUT ${name}.cu CONTENT
           "#include \"bench/contraction/eigen_peer.cuh\"\nconst bool ${name} = bench::addEigenPeers<${ranks}>();\n")
      list(APPEND peers ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
    endforeach()
    target_sources(contraction_bench PRIVATE ${peers})
    target_sources(memory_bench PRIVATE memory/eigen_cases.cu)
    set_property(SOURCE memory/main.cu PROPERTY COMPILE_DEFINITIONS WEFT_BENCH_EIGEN)
    set_property(SOURCE ${peers} memory/eigen_cases.cu PROPERTY COMPILE_OPTIONS -w)
  endif()
endif()
