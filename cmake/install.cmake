# What `cmake --install` and CPack deliver.
include(CMakePackageConfigHelpers)

set(GAUSSGAP_PYTHON_DIR lib/python3/dist-packages CACHE STRING
    "Where the Python package goes, under the prefix")
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gaussgap)

set_target_properties(gaussgap PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gaussgap)
install(DIRECTORY inputs jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/gaussgap USE_SOURCE_PERMISSIONS
        REGEX "/(dependencies|quickstart|test)\\.sh$" EXCLUDE)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md CITATION.cff CONTRIBUTING.md LICENSE
        DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY postprocess/gaussgap DESTINATION ${GAUSSGAP_PYTHON_DIR}
        PATTERN __pycache__ EXCLUDE)

# The numerical core, as gaussgap::core.
add_library(gaussgap_core INTERFACE)
foreach(folder core base parallel numerics gaussian formula target expectations variational hermite
        particles sampling grid transport bounds bracket fokker_planck jko comparison)
  set_target_properties(gaussgap_${folder} PROPERTIES EXPORT_NAME ${folder})
  install(TARGETS gaussgap_${folder} EXPORT gaussgap_targets)
  if(NOT folder STREQUAL core)
    target_link_libraries(gaussgap_core INTERFACE gaussgap_${folder})
  endif()
endforeach()

# The public headers are these and all that they include.
set(pending parallel/runtime.hpp target/formula_drift.hpp target/formula_potential.hpp
    target/library_potential.hpp target/mixture_potential.hpp target/regression/regression.hpp
    variational/optimal_gaussian.hpp variational/mixture_flow.hpp particles/coupling.hpp
    particles/mala.hpp particles/svgd.hpp particles/ula.hpp transport/exact.hpp
    bounds/bounded_flow.hpp bounds/posterior/certificate.hpp fokker_planck/solver.hpp jko/jko.hpp
    comparison/continuum/distance.hpp)
set(public_headers)
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST public_headers)
    list(APPEND public_headers ${header})
    get_filename_component(folder ${header} DIRECTORY)
    install(FILES src/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gaussgap/${folder})
    file(STRINGS src/${header} included REGEX "^#include \"")
    list(TRANSFORM included REPLACE "#include \"(.*)\"" "\\1")
    list(APPEND pending ${included})
  endif()
endwhile()
install(EXPORT gaussgap_targets NAMESPACE gaussgap:: DESTINATION ${config_dir})
write_basic_package_version_file(gaussgap-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/gaussgap-config.cmake cmake/core_dependencies.cmake
        ${PROJECT_BINARY_DIR}/gaussgap-config-version.cmake DESTINATION ${config_dir})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gaussgap project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "openmpi-bin, python3-h5py, python3-h5netcdf, python3-xarray, python3-matplotlib, python3-jinja2, python3-pil")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0-serial)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libslepc-real-dev, libeigen3-dev, libfmt-dev")
include(CPack)
