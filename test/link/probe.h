#pragma once

#include <weft/Tensor>

struct RecordsLanes {
  float operator()(float x) const {
    *widest = std::max(*widest, 1);
    return x;
  }
  template <class Packet>
  Packet packetOp(const Packet& x) const {
    *widest = sizeof(Packet) / sizeof(float);
    return x;
  }
  int* widest;
};

template <>
struct Eigen::internal::functor_traits<RecordsLanes> {
  enum { Cost = 1, PacketAccess = true };
};

/// The lanes that a file's CPU expressions ran with, or -1 if they disagree.
int lanesInHostFile();
int lanesInCudaFile();

/// The largest element of a product on the GPU, from files that are built for sm_90 and for sm_90a.
float productForAnyGpu();
float productForHopper();
