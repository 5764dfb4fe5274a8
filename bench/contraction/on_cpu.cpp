#include "../support/measure.h"
#include "run.h"

namespace bench {
namespace {

template <class T>
std::vector<Timing> run(const Problem& problem) {
  weft::Tensor<T, 1> lhs(problem.sizeOf(problem.lhs));
  weft::Tensor<T, 1> rhs(problem.sizeOf(problem.rhs));
  weft::Tensor<T, 1> out(problem.sizeOf(problem.out));
  lhs = lhs.nullaryExpr(Input<T>(kLhsSeed));
  rhs = rhs.nullaryExpr(Input<T>(kRhsSeed));
  const auto time = [&](const char* name, const Problem& solved, const std::function<void()>& work) {
    out.setConstant(std::numeric_limits<T>::quiet_NaN());
    const double seconds = measureOnHost(work);
    return Timing{name, seconds, errorOf<T>(solved, [&](Index i) { return out(i); })};
  };

  using Matrix = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>>;
  const Problem gemm = matrixProductOf(problem);
  const auto multiply = [&, m = gemm.sizeOf("m"), n = gemm.sizeOf("n"), k = gemm.sizeOf("k"),
                         batches = gemm.sizeOf("b")] {
    for (Index b = 0; b < batches; ++b)
      Matrix(out.data() + b * m * n, m, n).noalias() =
          Matrix(lhs.data() + b * m * k, m, k) * Matrix(rhs.data() + b * k * n, k, n);
  };
  const weft::DefaultDevice device;
  return {time("weft", problem, weftContraction(device, problem, out.data(), lhs.data(), rhs.data())),
          time("Eigen GEMM", gemm, multiply)};
}

}  // namespace

std::vector<Timing> runOnCpu(const Problem& problem, Type type) {
  if (type == Type::Half) throw std::invalid_argument("--half needs a GPU");
  return type == Type::Double ? run<double>(problem) : run<float>(problem);
}

}  // namespace bench
