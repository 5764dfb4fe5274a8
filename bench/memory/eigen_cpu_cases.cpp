#define EIGEN_USE_THREADS
#include <unsupported/Eigen/CXX11/Tensor>

#include "cases.h"

namespace tx = Eigen;
#include "cpu_cases.inc"

bench::Cases bench::eigenCpuCases(const Buffers& buffers, int threads) { return makeCpuCases(buffers, threads); }
bench::Cases bench::eigenSmallCases(const Buffers& buffers) { return makeSmallCases(buffers); }
