# weft_require(<package> TARGET <target> [VERSIONS <version>...] CONDA <spec>... GIT <url> TAG <tag>)
#
# Finds a package on the system. Failing that, puts it in the build folder: from conda-forge if micromamba, mamba or
# conda is on the path, or else from its repository.
include(FetchContent)
option(WEFT_SYSTEM_DEPENDENCIES "Look for dependencies on the system before fetching them" ON)

function(weft_require package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;GIT;TAG" "VERSIONS;CONDA")
  if(WEFT_SYSTEM_DEPENDENCIES)
    foreach(version IN LISTS arg_VERSIONS)
      if(NOT TARGET ${arg_TARGET})
        find_package(${package} ${version} CONFIG QUIET GLOBAL)
      endif()
    endforeach()
  endif()
  if(TARGET ${arg_TARGET})
    return()
  endif()

  find_program(WEFT_CONDA NAMES micromamba mamba conda)
  set(prefix ${PROJECT_BINARY_DIR}/deps/${package})
  if(WEFT_CONDA AND NOT EXISTS ${prefix}/complete)
    message(STATUS "Getting ${arg_CONDA} from conda-forge")
    file(REMOVE_RECURSE ${prefix})
    # Without its dependencies, which would put another C++ runtime ahead of the compiler's.
    execute_process(
      COMMAND ${WEFT_CONDA} create --yes --quiet --no-deps --prefix ${prefix} --override-channels -c conda-forge ${arg_CONDA}
      RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
    if(status EQUAL 0)
      file(TOUCH ${prefix}/complete)
    else()
      message(WARNING "conda-forge did not supply ${arg_CONDA}:\n${log}")
    endif()
  endif()
  if(EXISTS ${prefix}/complete)
    find_package(${package} CONFIG REQUIRED GLOBAL PATHS ${prefix} NO_DEFAULT_PATH)
    return()
  endif()

  message(STATUS "Getting ${package} ${arg_TAG} from ${arg_GIT}")
  if(package STREQUAL "Eigen3")
    # Only its headers are needed, so its own build is kept out.
    FetchContent_Declare(eigen GIT_REPOSITORY ${arg_GIT} GIT_TAG ${arg_TAG} GIT_SHALLOW ON SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(eigen)
    add_library(Eigen3::Eigen INTERFACE IMPORTED GLOBAL)
    target_include_directories(Eigen3::Eigen INTERFACE ${eigen_SOURCE_DIR})
  else()
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(INSTALL_GTEST OFF)
    FetchContent_Declare(${package} GIT_REPOSITORY ${arg_GIT} GIT_TAG ${arg_TAG} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()
