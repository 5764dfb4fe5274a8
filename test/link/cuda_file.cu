#define PROBE lanesInCudaFile
#include "probe.inc"
