#pragma once

#include "record.h"

namespace test {

/// Each part of table.h is compiled in a file of its own.
template <class Device, int Part>
void addPart(std::vector<Record>& table);

template <class Device>
const std::vector<Record>& allRecords() {
  static const std::vector<Record> table = [] {
    std::vector<Record> all;
    addPart<Device, 0>(all);
    addPart<Device, 1>(all);
    return all;
  }();
  return table;
}

}  // namespace test
