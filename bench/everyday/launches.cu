// launch_bench times small statements that follow each other on a GPU, beside an addition of the same size.
#include <cstdio>
#include <weft/Tensor>

#include "bench/support/gpu.h"

int main() {
  const weft::GpuDevice gpu;
  bool areRight = true;
  std::printf("%s: us for each call, and times the addition\n", bench::gpuName().c_str());
  for (const auto& [rows, columns] : {std::pair(768, 16), std::pair(50, 30), std::pair(13, 2000), std::pair(4096, 8)}) {
    weft::Tensor<float, 2> host(rows, columns);
    host.setRandom();
    const weft::GpuTensor<float, 2> onGpu(gpu, host);
    double addition = 0;
    const auto time = [&](const char* name, const auto& statement) {
      auto out = weft::evaluate(statement(onGpu));
      const double seconds = bench::measureOnGpu(gpu, [&] { out = statement(onGpu); });
      if (addition == 0) addition = seconds;
      const bool isRight = ((out.toHost() - statement(host)).abs() <= 1e-4F * (1 + statement(host).abs())).all().item();
      areRight = areRight && isRight;
      std::printf(" | %s %.1f %.2f%s", name, seconds * 1e6, seconds / addition, isRight ? "" : " WRONG");
    };
    std::printf("%4d x %4d", rows, columns);
    time("add", [](const auto& x) { return x + x; });
    time("transpose", [](const auto& x) { return x.shuffle({1, 0}); });
    time("sum", [](const auto& x) { return x.sum({0}); });
    time("sum of rows", [](const auto& x) { return x.sum({1}); });
    time("softmax", [](const auto& x) { return weft::softmax(x, 0); });
    time("layerNorm", [](const auto& x) { return weft::layerNorm(x, 0); });
    std::printf("\n");
  }
  return areRight ? 0 : 1;
}
