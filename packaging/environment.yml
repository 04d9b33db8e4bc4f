# A toolchain and the dependencies from conda-forge, but for the headers of PEGTL and Random123.
# docs/installing.md has the commands.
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
  - zlib
  - eigen
  - fmt
  - tomlplusplus
  - libutf8proc
  - cli11
  - libboost-headers
  - python>=3.11
  - pip
  - h5py
  - h5netcdf
  - xarray
  - matplotlib-base
  - jinja2
