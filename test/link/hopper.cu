#define PRODUCT productForHopper
#include "product.inc"
