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
  target_link_libraries(contraction_bench PRIVATE CUDA::cublas)
  target_compile_definitions(contraction_bench PRIVATE WEFT_BENCH_GPU)

  add_executable(memory_bench memory/main.cu memory/weft_cases.cu memory/cub_peer.cu)
  add_executable(sweep_bench memory/sweep.cu)
  target_link_libraries(memory_bench PRIVATE bench_support)
  target_link_libraries(sweep_bench PRIVATE bench_support)

  if(WEFT_BENCH_EIGEN)
    target_sources(contraction_bench PRIVATE contraction/eigen_peer.cu)
    target_sources(memory_bench PRIVATE memory/eigen_cases.cu)
    set_property(SOURCE contraction/on_gpu.cu memory/main.cu PROPERTY COMPILE_DEFINITIONS WEFT_BENCH_EIGEN)
    set_property(SOURCE contraction/eigen_peer.cu memory/eigen_cases.cu PROPERTY COMPILE_OPTIONS -w)
  endif()
endif()
