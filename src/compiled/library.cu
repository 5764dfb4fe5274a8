// What weft::compiled holds for CUDA files.
#define WEFT_COMPILING
#include "../../Tensor"
