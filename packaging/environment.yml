# A toolchain and all the dependencies, from conda-forge. docs/guide/installing.md has the commands.
name: gaussgap
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - make
  - pkg-config
  - openmpi
  - petsc=*=real*
  - slepc=*=real*
  - hdf5=*=mpi_openmpi*
  - libblas
  - liblapack
  - zlib
  - eigen
  - fmt
  - tomlplusplus
  - libutf8proc
  - cli11
  - libboost-headers
  - python>=3.11
  - pip
  - setuptools
  - h5py
  - h5netcdf
  - xarray
  - matplotlib-base
  - jinja2
  - pillow
