# What the numerical core needs, both in this build and in a project that links it.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
# Cluster modules usually set these variables and leave PKG_CONFIG_PATH alone.
foreach(root "$ENV{PETSC_DIR}" "$ENV{SLEPC_DIR}")
  if(root)
    list(APPEND CMAKE_PREFIX_PATH "${root}/$ENV{PETSC_ARCH}" "${root}")
  endif()
endforeach()
# Every SLEPc installs slepc.pc, and only some SLEPc.pc.
pkg_check_modules(GAUSSGAP_SLEPC REQUIRED IMPORTED_TARGET slepc PETSc)
# Dense products call BLAS and LAPACK directly, and pkg-config lists them only as private to PETSc.
find_package(LAPACK REQUIRED)
target_link_libraries(PkgConfig::GAUSSGAP_SLEPC INTERFACE LAPACK::LAPACK)
