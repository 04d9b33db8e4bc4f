# One library a folder. A folder may use only the folders declared before it.
function(gaussgap_folder name type)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(gaussgap_${name} ${type} ${sources})
  list(TRANSFORM ARGN PREPEND gaussgap_ OUTPUT_VARIABLE used)
  target_link_libraries(gaussgap_${name} PUBLIC ${used})
  target_include_directories(gaussgap_${name} SYSTEM PRIVATE
                             ${BOOST_INCLUDE_DIR} ${PEGTL_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR})
endfunction()

gaussgap_folder(parallel STATIC)
target_compile_features(gaussgap_parallel PUBLIC cxx_std_20)
target_include_directories(gaussgap_parallel PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/gaussgap>)
target_link_libraries(gaussgap_parallel PUBLIC PkgConfig::GAUSSGAP_SLEPC MPI::MPI_CXX Eigen3::Eigen
                      fmt::fmt ${CMAKE_DL_LIBS})
gaussgap_folder(gaussian STATIC parallel)
gaussgap_folder(target STATIC gaussian)
gaussgap_folder(variational STATIC target)
gaussgap_folder(particles STATIC variational)
gaussgap_folder(grid STATIC gaussian)
gaussgap_folder(transport STATIC grid)
gaussgap_folder(fokker_planck STATIC grid target)
gaussgap_folder(enclosure STATIC variational)
gaussgap_folder(bounds STATIC enclosure)

add_library(gaussgap_file_formats INTERFACE)
target_link_libraries(gaussgap_file_formats INTERFACE tomlplusplus::tomlplusplus hdf5::hdf5
                      ZLIB::ZLIB PkgConfig::UTF8PROC)
target_compile_definitions(gaussgap_file_formats INTERFACE GAUSSGAP_VERSION="${PROJECT_VERSION}")
gaussgap_folder(input STATIC gaussian file_formats)
gaussgap_folder(output STATIC grid input)
# An object library, so that the linker keeps the adapters that only their registration names.
gaussgap_folder(methods OBJECT particles transport fokker_planck bounds output)
gaussgap_folder(experiment STATIC methods)
# Its archive holds those objects, which CMAKE_OPTIMIZE_DEPENDENCIES overlooks.
add_dependencies(gaussgap_experiment gaussgap_methods)
gaussgap_folder(sweep STATIC experiment)
target_link_libraries(gaussgap_sweep PRIVATE Threads::Threads)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(gaussgap ${cli_sources})
target_link_libraries(gaussgap PRIVATE gaussgap_sweep gaussgap_methods CLI11::CLI11)
set_target_properties(gaussgap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# These folders only read, write and steer. Optimising them fully would double their compilation.
foreach(target gaussgap_output gaussgap_methods gaussgap_experiment gaussgap_sweep gaussgap)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
