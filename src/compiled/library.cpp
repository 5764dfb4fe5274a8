// What weft::compiled holds for C++ files.
#define WEFT_COMPILING
#include "../../Tensor"
