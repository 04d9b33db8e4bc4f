cmake_minimum_required(VERSION 3.22)
project(gaussgap VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "How far a Gaussian approximation is from the truth, in Wasserstein-2 distance")

option(GAUSSGAP_TESTS "Build the tests" OFF)
option(GAUSSGAP_BENCHMARKS "Build the benchmarks' drivers" OFF)
# Parsing Eigen and PETSc dominates a file's compilation, so a folder is compiled as one unit.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)  # so that make builds the folders side by side
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno -fno-trapping-math -fopenmp-simd
                    -ffp-contract=off -fno-semantic-interposition)

include(GNUInstallDirs)
include(cmake/core_dependencies.cmake)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "The HDF5 in ${HDF5_C_INCLUDE_DIRS} is serial, and gaussgap needs one built "
                      "with MPI. Load its module, or give its folder as -DHDF5_ROOT=...")
endif()
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/random/sobol.hpp REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

add_subdirectory(src)
include(cmake/install.cmake)
if(GAUSSGAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GAUSSGAP_BENCHMARKS)
  add_subdirectory(tests/benchmarks)
endif()
