weft_require(benchmark TARGET benchmark::benchmark VERSIONS 1.6 CONDA benchmark=1.8.3
             GIT https://github.com/google/benchmark.git TAG v1.8.3)

set(WEFT_BENCH_ARCH native CACHE STRING "The -march of the CPU benchmarks")
set(WEFT_BENCH_EIGEN_RANKS 2,2,1 3,2,1 4,2,1 5,2,1 2,4,1 4,4,1 3,3,2 4,3,2 4,4,2 CACHE STRING
    "The lhs rank, rhs rank and number of pairs of each contraction that Eigen is compiled for")
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-march=${WEFT_BENCH_ARCH}>)
# GCC before 12.3 warns about its own AVX-512 intrinsics.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
endif()

add_library(bench_support STATIC support/measure.cpp)
target_link_libraries(bench_support PUBLIC weft_development PRIVATE benchmark::benchmark)

add_executable(contraction_bench contraction/main.cpp contraction/problem.cpp contraction/on_cpu.cpp)
target_link_libraries(contraction_bench PRIVATE bench_support)
target_compile_definitions(contraction_bench PRIVATE WEFT_CONTRACTION_TABLE="${CMAKE_CURRENT_SOURCE_DIR}/contractions.tsv")

add_executable(refit_costs contraction/refit_costs.cpp contraction/problem.cpp)
target_link_libraries(refit_costs PRIVATE weft_development)

set(tour ${PROJECT_SOURCE_DIR}/docs/examples/tour.cpp)
if(WEFT_HAS_NVCC)
  weft_bundle(tour tour cu ${tour})
endif()
add_executable(tour ${tour})
target_link_libraries(tour PRIVATE weft_development)
add_custom_target(demo DEPENDS tour contraction_bench)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(openblas QUIET IMPORTED_TARGET openblas)
endif()
if(openblas_FOUND)
  target_link_libraries(contraction_bench PRIVATE PkgConfig::openblas)
  target_compile_definitions(contraction_bench PRIVATE WEFT_BENCH_BLAS)
endif()

# Adds Eigen's contractions, in files with this extension.
function(add_eigen_contractions extension)
  foreach(ranks IN LISTS WEFT_BENCH_EIGEN_RANKS)
    string(MAKE_C_IDENTIFIER eigen_${ranks} name)
    file(CONFIGURE OUTPUT ${name}.${extension} CONTENT
         "#include \"bench/contraction/eigen_contraction.h\"\nconst bool ${name} = bench::addEigenPeers<${ranks}>();\n")
    target_sources(contraction_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.${extension})
    set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/${name}.${extension} PROPERTY COMPILE_OPTIONS -w)
  endforeach()
endfunction()

add_executable(cliff_bench everyday/cliffs.cpp)
target_link_libraries(cliff_bench PRIVATE bench_support)
add_library(cpu_science_bench MODULE programs/cpu_science.cpp)
target_link_libraries(cpu_science_bench PRIVATE weft_development)
if(TARGET weft::fftw)
  add_library(fftw_science_bench MODULE programs/cpu_science.cpp)
  target_link_libraries(fftw_science_bench PRIVATE weft_development weft::fftw)
endif()
add_library(cpu_networks_bench MODULE programs/cpu_networks.cpp)
target_link_libraries(cpu_networks_bench PRIVATE weft_development)
add_custom_target(cpu_programs DEPENDS contraction_bench tour cliff_bench cpu_science_bench cpu_networks_bench)

if(WEFT_BENCH_EIGEN)
  add_eigen_contractions(cpp)
  set(everyday everyday/elementwise.cpp everyday/views.cpp everyday/folds.cpp)
  add_library(everyday_in_eigen OBJECT ${everyday})
  target_link_libraries(everyday_in_eigen PRIVATE Eigen3::Eigen)
  target_compile_features(everyday_in_eigen PRIVATE cxx_std_20)
  target_compile_definitions(everyday_in_eigen PRIVATE WITH_EIGEN)
  target_compile_options(everyday_in_eigen PRIVATE -w)
  add_executable(everyday_bench everyday/main.cpp ${everyday})
  target_link_libraries(everyday_bench PRIVATE everyday_in_eigen bench_support)

  add_executable(cpu_memory_bench memory/on_cpu.cpp memory/weft_cpu_cases.cpp memory/eigen_cpu_cases.cpp)
  target_link_libraries(cpu_memory_bench PRIVATE bench_support)
  add_dependencies(cpu_programs everyday_bench cpu_memory_bench)
  set_property(SOURCE memory/eigen_cpu_cases.cpp memory/eigen_cases.cu PROPERTY COMPILE_OPTIONS -w)
endif()

if(WEFT_HAS_NVCC)
  target_sources(contraction_bench PRIVATE contraction/on_gpu.cu)
  target_link_libraries(contraction_bench PRIVATE weft::compiled CUDA::cublas CUDA::cublasLt)
  target_compile_definitions(contraction_bench PRIVATE WEFT_BENCH_GPU)
  find_path(WEFT_CUTENSOR_INCLUDE cutensor.h HINTS ENV CUTENSOR_ROOT PATH_SUFFIXES include)
  find_library(WEFT_CUTENSOR_LIBRARY NAMES cutensor libcutensor.so.2 HINTS ENV CUTENSOR_ROOT PATH_SUFFIXES lib)
  if(WEFT_CUTENSOR_INCLUDE AND WEFT_CUTENSOR_LIBRARY)
    target_include_directories(contraction_bench SYSTEM PRIVATE ${WEFT_CUTENSOR_INCLUDE})
    target_link_libraries(contraction_bench PRIVATE ${WEFT_CUTENSOR_LIBRARY})
    target_compile_definitions(contraction_bench PRIVATE WEFT_BENCH_CUTENSOR)
  endif()

  add_executable(time_schedules contraction/time_schedules.cu contraction/problem.cpp)
  target_link_libraries(time_schedules PRIVATE bench_support)

  add_executable(memory_bench memory/on_gpu.cu memory/weft_cases.cu memory/cub_peer.cu)
  add_executable(sweep_bench memory/sweep.cu)
  target_link_libraries(memory_bench PRIVATE bench_support weft::compiled)
  target_link_libraries(sweep_bench PRIVATE bench_support weft::compiled)

  add_library(ops_bench MODULE ops/library.cu)
  target_link_libraries(ops_bench PRIVATE weft_development weft::compiled)
  add_library(programs_bench MODULE programs/library.cu)
  target_link_libraries(programs_bench PRIVATE weft_development weft::compiled)

  add_library(networks_bench MODULE programs/attention.cu programs/vision.cu programs/training.cu)
  target_link_libraries(networks_bench PRIVATE weft_development weft::compiled)

  add_library(science_bench MODULE programs/science.cu programs/decompositions.cu)
  target_link_libraries(science_bench PRIVATE weft_development weft::compiled weft::cufft weft::cusolver)

  add_custom_target(figures DEPENDS programs_bench networks_bench science_bench ops_bench contraction_bench memory_bench sweep_bench)

  weft_bundle(cliffs cliffs cu everyday/cliffs.cpp)
  add_executable(gpu_cliff_bench ${cliffs})
  add_executable(launch_bench everyday/launches.cu)
  target_link_libraries(gpu_cliff_bench PRIVATE bench_support weft::compiled)
  target_link_libraries(launch_bench PRIVATE bench_support weft::compiled)

  if(WEFT_BENCH_EIGEN)
    add_eigen_contractions(cu)
    target_sources(memory_bench PRIVATE memory/eigen_cases.cu)
    target_compile_definitions(memory_bench PRIVATE WEFT_BENCH_EIGEN)
  endif()
endif()
