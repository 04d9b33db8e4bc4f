"""A Spack recipe for a checkout of gaussgap. UNTESTED: Spack has never run it."""

from spack.package import default_args, depends_on, extends, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Gaussgap(CMakePackage):
    """How far a Gaussian approximation is from the truth, in Wasserstein-2 distance."""

    has_code = False  # Build it from a checkout, with `spack dev-build gaussgap@0.2.0`.

    license("BSD-3-Clause")

    version("0.2.0")

    variant("int64", default=False, description="Use PETSc with 64-bit indices")

    with default_args(type="build"):
        depends_on("c")
        depends_on("cxx")
        depends_on("cmake@3.22:")
        depends_on("pkgconfig")

    depends_on("openmpi")
    depends_on("petsc@3.18:+mpi+double~complex")
    depends_on("petsc+int64", when="+int64")
    depends_on("slepc@3.18:")
    depends_on("hdf5@1.10.7:+mpi")
    depends_on("blas")
    depends_on("lapack")
    depends_on("zlib-api")
    depends_on("eigen@3.4:")
    depends_on("fmt@9:")
    depends_on("tomlplusplus@3")
    depends_on("utf8proc")
    depends_on("cli11@2")
    depends_on("boost@1.74:")

    extends("python@3.11:")
    with default_args(type="run"):
        depends_on("py-h5netcdf@1.1:")
        depends_on("py-h5py@3.7:")
        depends_on("py-jinja2@3.1:")
        depends_on("py-matplotlib@3.6:")
        depends_on("py-numpy@1.24:")
        depends_on("py-pillow@9.4:")
        depends_on("py-xarray@2023.1:")

    def cmake_args(self) -> list[str]:
        return [self.define("GAUSSGAP_PYTHON_DIR", self.spec["python"].package.platlib)]
