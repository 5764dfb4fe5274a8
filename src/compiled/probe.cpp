// Leaves in its object file the name of how it was built, for cmake/ReadBuild.cmake.
#include "../core/abi.h"

#define WEFT_QUOTE(name) #name
#define WEFT_NAME_OF(name) WEFT_QUOTE(name)

extern const char weftBuild[];
const char weftBuild[] = "<" WEFT_NAME_OF(WEFT_BUILD) ">";
