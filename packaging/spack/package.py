"""A Spack recipe for a checkout of gaussgap. UNTESTED: Spack has never run it."""

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Gaussgap(CMakePackage):
    """How far a Gaussian approximation is from the truth, in Wasserstein-2 distance."""

    has_code = False  # Build it from a checkout, with `spack dev-build gaussgap@0.1.0`.

    version("0.1.0")

    variant("int64", default=False, description="Use PETSc with 64-bit indices")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("openmpi")
    depends_on("petsc@3.18:+mpi+double~complex")
    depends_on("petsc+int64", when="+int64")
    depends_on("slepc@3.18:")
    depends_on("hdf5@1.10.2:+mpi")
    depends_on("zlib-api")
    depends_on("eigen@3.4:")
    depends_on("fmt@9:")
    depends_on("tomlplusplus@3")
    depends_on("utf8proc")
    depends_on("cli11@2")
    depends_on("pegtl@3")
    depends_on("random123")
    depends_on("boost@1.74:")

    def cmake_args(self) -> list[str]:
        return [self.define("GAUSSGAP_TESTS", False)]
