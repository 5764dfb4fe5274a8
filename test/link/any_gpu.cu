#define PRODUCT productForAnyGpu
#include "product.inc"
