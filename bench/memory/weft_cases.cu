#include <weft/Tensor>

#include "cases.h"

namespace tx = weft;
#include "cases.inc"

bench::Cases bench::weftCases(const Buffers& buffers) { return makeCases(buffers); }
