"""Packages the folder that holds this recipe. weft's own CMake package is used, as it has the optional targets."""
import os

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, cmake_layout
from conan.tools.files import copy


class Weft(ConanFile):
    name = "weft"
    version = "0.2.0"
    description = "Tensor expressions for CPUs and CUDA GPUs"
    license = "MPL-2.0"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeToolchain"

    def export_sources(self) -> None:
        for pattern in "CMakeLists.txt", "COPYING", "Tensor", "Linalg", "IO", "cmake/*", "scripts/weft_printers.py", "src/*":
            copy(self, pattern, os.path.join(self.recipe_folder, "..", ".."), self.export_sources_folder)

    def requirements(self) -> None:
        self.requires("eigen/[>=3.4 <6]", transitive_headers=True)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self)

    def build(self) -> None:
        CMake(self).configure(variables={"CMAKE_INSTALL_DATADIR": "share"})

    def package(self) -> None:
        CMake(self).install()
        copy(self, "COPYING", self.source_folder, os.path.join(self.package_folder, "licenses"))

    def package_id(self) -> None:
        self.info.clear()

    def package_info(self) -> None:
        self.cpp_info.bindirs = self.cpp_info.libdirs = []
        self.cpp_info.builddirs = ["share/cmake/weft"]
        self.cpp_info.set_property("cmake_find_mode", "none")
