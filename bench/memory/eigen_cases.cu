#define EIGEN_USE_GPU
#include <unsupported/Eigen/CXX11/Tensor>

#include "cases.h"

namespace tx = Eigen;
#include "cases.inc"

bench::Cases bench::eigenCases(const Buffers& buffers) { return makeCases(buffers); }
