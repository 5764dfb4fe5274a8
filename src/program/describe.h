// Descriptions of the steps that are appended next, for `explain`, the log and profilers.
#pragma once

#include "../core/grid.h"
#include "../core/transform.h"
#include "../layout/nest.h"
#include "program.h"

namespace weft::detail {

WEFT_LIBRARY_COLD Plan::Kernel descriptionOf(const char* name, Span<const Access> operands,
                                             std::initializer_list<const Loops*> groups, Index flopsPerIndex) {
  Plan::Kernel kernel{name, {}, 0, flopsPerIndex};
  for (const Loops* group : groups) {
    kernel.extents.emplace_back();
    for (int loop = 0; loop < group->count(); ++loop) kernel.extents.back().push_back(group->extent(loop));
    kernel.flops *= group->size();
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    bool isRepeat = false;
    for (std::size_t earlier = 1; earlier < i; ++earlier) isRepeat |= isSameMapping(operands[earlier], operands[i]);
    if (!isRepeat) kernel.bytes += operands[i].distinctBytes();
  }
  return kernel;
}

/// A kernel over groups of loops.
WEFT_LIBRARY void describe(Program& program, const char* name, Span<const Access> operands,
                           std::initializer_list<const Loops*> groups, Index flopsPerIndex) {
  if (program.wantsDescriptions()) program.describe(descriptionOf(name, operands, groups, flopsPerIndex));
}

/// A kernel over a grid.
WEFT_LIBRARY void describe(Program& program, const char* name, const Grid& grid) {
  if (program.wantsDescriptions()) program.describe({name, {{grid.inner, grid.length, grid.outer}}, 0, grid.size()});
}

/// A kernel over dense operands, whose elements have these sizes.
WEFT_LIBRARY void describeDense(Program& program, const char* name, Index count, IndexSpan addresses, IndexSpan sizes,
                                Index flopsPerIndex) {
  if (!program.wantsDescriptions()) return;
  Index bytes = count * sizes[0];
  for (const Index* input = addresses.begin() + 1; input < addresses.end(); ++input)
    bytes += std::find(addresses.begin() + 1, input, *input) == input ? count * sizes[input - addresses.begin()] : 0;
  program.describe({name, {{count}}, bytes, count * flopsPerIndex});
}

/// The extents are those of the transformed axes, and then the number of transforms.
WEFT_LIBRARY void describe(Program& program, const Transform& job, Index realSize) {
  if (!program.wantsDescriptions()) return;
  const Index batch = job.inner * job.outer;
  const Index points = product(job.lengths);
  const Index spectrumBytes = batch * points / job.lengths[0] * job.spectrumLength() * 2 * realSize;
  program.describe({"fft",
                    {{job.lengths.begin(), job.lengths.begin() + job.axes}, {batch}},
                    spectrumBytes + (isReal(job.kind) ? batch * points * realSize : spectrumBytes),
                    5 * batch * points * ceilLog2(points) / (isReal(job.kind) ? 2 : 1)});
}

/// Work on some data that the library does not look into.
WEFT_LIBRARY void describe(Program& program, const char* name, const Access& data) {
  if (!program.wantsDescriptions()) return;
  Nest nest({&data, 1}, 0, ColMajor);
  nest.kept.optimiseFor(0);
  describe(program, name, nest.operands, {&nest.kept}, 1);
}

}  // namespace weft::detail
