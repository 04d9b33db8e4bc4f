# One library a folder. A folder may use only the folders declared before it.
function(gaussgap_folder name type)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(gaussgap_${name} ${type} ${sources})
  list(TRANSFORM ARGN PREPEND gaussgap_ OUTPUT_VARIABLE used)
  target_link_libraries(gaussgap_${name} PUBLIC ${used})
  target_include_directories(gaussgap_${name} SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
endfunction()

gaussgap_folder(base STATIC)
target_compile_features(gaussgap_base PUBLIC cxx_std_20)
target_include_directories(gaussgap_base PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/gaussgap>)
target_link_libraries(gaussgap_base PUBLIC fmt::fmt)
gaussgap_folder(parallel STATIC base)
target_link_libraries(gaussgap_parallel PUBLIC PkgConfig::GAUSSGAP_SLEPC MPI::MPI_CXX Eigen3::Eigen
                      ${CMAKE_DL_LIBS})
gaussgap_folder(numerics STATIC parallel)
gaussgap_folder(gaussian STATIC numerics)
gaussgap_folder(formula STATIC gaussian)
gaussgap_folder(target STATIC formula)
gaussgap_folder(expectations STATIC target)
gaussgap_folder(variational STATIC expectations)
gaussgap_folder(hermite STATIC expectations)
gaussgap_folder(particles STATIC variational)
gaussgap_folder(sampling STATIC particles)
gaussgap_folder(grid STATIC gaussian)
gaussgap_folder(transport STATIC grid)
gaussgap_folder(bounds STATIC variational)
gaussgap_folder(bracket STATIC bounds)
gaussgap_folder(fokker_planck STATIC grid target)
gaussgap_folder(jko STATIC fokker_planck)
gaussgap_folder(comparison STATIC transport particles)

add_library(gaussgap_file_formats INTERFACE)
target_link_libraries(gaussgap_file_formats INTERFACE tomlplusplus::tomlplusplus hdf5::hdf5
                      ZLIB::ZLIB PkgConfig::UTF8PROC)
target_compile_definitions(gaussgap_file_formats INTERFACE GAUSSGAP_VERSION="${PROJECT_VERSION}")
gaussgap_folder(input STATIC formula file_formats)
gaussgap_folder(output STATIC grid input)
gaussgap_folder(experiment STATIC comparison jko bracket output)
gaussgap_folder(cmdstan STATIC parallel)
target_compile_definitions(gaussgap_cmdstan PRIVATE GAUSSGAP_COMPILER="${CMAKE_CXX_COMPILER}")
# An object library, so that the linker keeps the adapters that only their registration names.
gaussgap_folder(adapters OBJECT experiment hermite sampling cmdstan)
gaussgap_folder(sweep STATIC experiment)
target_link_libraries(gaussgap_sweep PRIVATE Threads::Threads)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(gaussgap ${cli_sources})
target_link_libraries(gaussgap PRIVATE gaussgap_sweep gaussgap_adapters CLI11::CLI11)
set_target_properties(gaussgap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# These folders only read, write and steer. Optimising them fully would double their compilation.
foreach(target gaussgap_output gaussgap_adapters gaussgap_experiment gaussgap_sweep gaussgap)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

if(NOT CMAKE_UNITY_BUILD)
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  # The program itself is compiled with other flags, which a precompiled header must match.
  list(REMOVE_ITEM targets gaussgap gaussgap_base gaussgap_parallel gaussgap_file_formats)
  target_precompile_headers(gaussgap_parallel PRIVATE <Eigen/Core> <fmt/format.h> <filesystem>
                            <algorithm> <functional> <map> <ranges> <variant>)
  foreach(target ${targets})
    target_precompile_headers(${target} REUSE_FROM gaussgap_parallel)
  endforeach()
endif()
