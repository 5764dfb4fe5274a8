// Compiles the part of the table that WEFT_PART names.
#include "parts.h"
#include "table.h"

namespace test {

template <class Device, int Part>
void addPart(std::vector<Record>& table) {
  plain::addRecords<Device, Part>(table);
}

#if defined(__CUDACC__)
template void addPart<weft::GpuDevice, WEFT_PART>(std::vector<Record>&);
#else
template void addPart<weft::DefaultDevice, WEFT_PART>(std::vector<Record>&);
template void addPart<weft::ThreadPoolDevice, WEFT_PART>(std::vector<Record>&);
#endif

}  // namespace test
