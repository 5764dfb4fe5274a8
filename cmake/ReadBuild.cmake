# Writes the header OUTPUT, which tells a file whether it is built as OBJECT was, and so may use weft::compiled.
file(STRINGS ${OBJECT} line REGEX "<WEFT_BUILT_[a-zA-Z0-9_]+>" LIMIT_COUNT 1)
string(REGEX MATCH "WEFT_BUILT_[a-zA-Z0-9_]+" name "${line}")
if(NOT name)
  message(FATAL_ERROR "weft::compiled: ${OBJECT} does not say how it was built")
endif()
file(WRITE ${OUTPUT} "#pragma GCC system_header
#define ${name} 1
#if WEFT_BUILD
#define WEFT_HAS_LIBRARY 1
#else
#define WEFT_HAS_LIBRARY 0
#endif
#undef ${name}
")
