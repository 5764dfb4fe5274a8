# The headers, the CMake package, pkg-config's files and the archive. All of it may be moved to another prefix.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/weft)
set(generated ${PROJECT_BINARY_DIR}/package)

install(FILES Tensor Linalg IO DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft)
install(DIRECTORY src DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft)
install(FILES scripts/weft_printers.py DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/gdb)
install(FILES COPYING DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weft)

configure_package_config_file(cmake/weftConfig.cmake.in ${generated}/weftConfig.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR
                              NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${generated}/weftConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${generated}/weftConfig.cmake ${generated}/weftConfigVersion.cmake cmake/Targets.cmake
              cmake/Compiled.cmake cmake/ReadBuild.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/weft.pc.in ${generated}/weft.pc @ONLY)
function(weft_add_pkgconfig name needs cflags libs)
  file(CONFIGURE OUTPUT ${generated}/weft-${name}.pc CONTENT "Name: weft-${name}\nDescription: weft with ${name}\n\
Version: ${PROJECT_VERSION}\nRequires: ${needs}\nCflags: ${cflags}\nLibs: ${libs}\n")
endfunction()
weft_add_pkgconfig(cuda weft --expt-relaxed-constexpr "")
weft_add_pkgconfig(io "weft libzip nlohmann_json" "" "")
weft_add_pkgconfig(mpi weft -DWEFT_USE_MPI "")
weft_add_pkgconfig(nccl weft-cuda -DWEFT_USE_NCCL -lnccl)
install(DIRECTORY ${generated}/ DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig FILES_MATCHING PATTERN *.pc)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION})
  set(CPACK_SOURCE_IGNORE_FILES /build/ /\\\\.git/)
  include(CPack)
endif()
