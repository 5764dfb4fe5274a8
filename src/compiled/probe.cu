#include "probe.cpp"
