#pragma once

#include "record.h"

namespace test {

/// Each of the WEFT_PARTS parts of table.h is compiled in a file of its own.
template <class Device, int Part>
void addPart(std::vector<Record>& table);

template <class Device>
const std::vector<Record>& allRecords() {
  static const std::vector<Record> table = [] {
    std::vector<Record> all;
    [&]<int... Part>(std::integer_sequence<int, Part...>) {
      (addPart<Device, Part>(all), ...);
    }(std::make_integer_sequence<int, WEFT_PARTS>{});
    return all;
  }();
  return table;
}

}  // namespace test
