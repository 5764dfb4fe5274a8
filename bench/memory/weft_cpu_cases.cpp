#include <weft/Tensor>

#include "cases.h"

namespace tx = weft;
#include "cpu_cases.inc"

bench::Cases bench::weftCpuCases(const Buffers& buffers, int threads) { return makeCpuCases(buffers, threads); }
bench::Cases bench::weftSmallCases(const Buffers& buffers) { return makeSmallCases(buffers); }
