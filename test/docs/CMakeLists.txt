# The manual's examples, its coverage of the public names, and programs that its rename has ported.
add_executable(extract extract.cpp)
target_link_libraries(extract PRIVATE weft_development)

# Sets `output` to the tests of these pages in one language, which is cpp or cuda.
function(weft_extract output language)
  set(files)
  foreach(page IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER ${page} name)
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}_${language}.inc)
    add_custom_command(OUTPUT ${file} COMMAND extract ${language} ${PROJECT_SOURCE_DIR}/${page} ${file}
                       DEPENDS extract ${PROJECT_SOURCE_DIR}/${page})
    list(APPEND files ${file})
  endforeach()
  add_custom_target(extract_${output} ALL DEPENDS ${files})
  set(${output} ${files} PARENT_SCOPE)
endfunction()

# Every page is tested unless it is named here, so a new one cannot be forgotten.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/docs/*.md)
set(rank_pages docs/distributed.md docs/reference/distributed.md)
list(REMOVE_ITEM pages ${rank_pages} docs/architecture.md)
list(APPEND pages README.md)
if(NOT TARGET weft::io OR NOT TARGET dlpack::dlpack)
  list(REMOVE_ITEM pages docs/reference/interop.md)
  weft_skip_test(docs.reference_interop "there is no dlpack.h, libzip or nlohmann/json")
endif()

foreach(program eigen_program eigen_idioms)
  add_custom_command(OUTPUT ported_${program}.cpp
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${program}.cpp ported_${program}.cpp
                     COMMAND ${PROJECT_SOURCE_DIR}/scripts/port ported_${program}.cpp ported_${program}.cpp
                     DEPENDS ${program}.cpp ${PROJECT_SOURCE_DIR}/scripts/port)
  list(APPEND ported ported_${program}.cpp)
endforeach()
configure_file(leftovers.txt leftovers.txt COPYONLY)
add_test(NAME docs.PortingNamesWhatItLeaves COMMAND ${PROJECT_SOURCE_DIR}/scripts/port leftovers.txt)
set_tests_properties(docs.PortingNamesWhatItLeaves PROPERTIES PASS_REGULAR_EXPRESSION
  "^leftovers.txt:2: [^\n]*namespace Eigen[^\n]*\nleftovers.txt:3: [^\n]*write auto[^\n]*\nleftovers.txt:7: a map of const[^\n]*\n$")

weft_extract(examples cpp ${pages})
weft_bundle(bundled manual cpp ${examples})
weft_add_tests(docs_tests docs ${bundled} ${ported})
target_link_libraries(docs_tests PRIVATE weft::linalg ${io})
add_dependencies(docs_tests extract_examples)

set(WEFT_BUNDLES 1)
if(WEFT_HAS_NVCC)
  weft_extract(gpu_examples_of_pages cuda ${pages})
  weft_bundle(bundled gpu_manual cu ${gpu_examples_of_pages})
  weft_add_long_gpu_tests(gpu_docs_tests ${bundled})
  target_link_libraries(gpu_docs_tests PRIVATE ${io})
  add_dependencies(gpu_docs_tests extract_gpu_examples_of_pages)
endif()

if(TARGET weft::mpi)
  weft_extract(rank_examples cpp ${rank_pages})
  weft_bundle(bundled manual_ranks cpp ${rank_examples})
  add_executable(docs_rank_tests ${bundled})
  target_link_libraries(docs_rank_tests PRIVATE test_support weft::compiled weft::mpi)
  add_dependencies(docs_rank_tests extract_rank_examples)
  add_test(NAME docs.distributed COMMAND ${MPIEXEC_EXECUTABLE} -n 1 $<TARGET_FILE:docs_rank_tests>)
  set_tests_properties(docs.distributed PROPERTIES ENVIRONMENT "${mpi_permissions}")
else()
  weft_skip_test(docs.distributed "there is no MPI")
endif()

foreach(case "row|does not end with an expression" "block|an example is marked cpp")
  string(REPLACE "|" ";" case ${case})
  list(POP_FRONT case name message)
  add_test(NAME docs.RefusesASkipped.${name} COMMAND extract cpp ${CMAKE_CURRENT_SOURCE_DIR}/skipped_${name}.txt unused)
  set_tests_properties(docs.RefusesASkipped.${name} PROPERTIES PASS_REGULAR_EXPRESSION ${message})
endforeach()

if(python)
  add_test(NAME docs.EveryPublicNameHasAnEntry
           COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_reference.py ${CMAKE_CXX_COMPILER})
  add_test(NAME docs.WhatMsvcLacksIsGuarded
           COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_guards.py ${CMAKE_CXX_COMPILER})
else()
  weft_skip_test(docs.WhatMsvcLacksIsGuarded "there is no Python")
  weft_skip_test(docs.EveryPublicNameHasAnEntry "there is no Python")
endif()
