from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    Executable,
    depends_on,
    license,
    run_after,
    variant,
    version,
)
from spack_repo.builtin.build_systems.cargo import CargoPackage


class Rocpd2otf2(CargoPackage):
    """Converts AMD rocPD GPU profiles to OTF2 and Perfetto traces."""

    # No release is published, so the source is the clone that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("mpi", default=False, description="Add --mpi, which spreads a conversion over the ranks of an MPI job")
    variant("otf2", default=True, description="Link the site's OTF2 instead of compiling in a copy")

    depends_on("c", type="build")
    depends_on("rust@1.95:", type="build")
    depends_on("otf2@3:", when="+otf2")
    # The build fetches the sources of its own OTF2 with pip, and checks their hash.
    depends_on("python", type="build", when="~otf2")
    depends_on("py-pip", type="build", when="~otf2")
    depends_on("mpi", when="+mpi")
    # The MPI bindings are generated from mpi.h with libclang.
    depends_on("llvm+clang", type="build", when="+mpi")

    sanity_check_is_file = ["bin/rocpd2otf2", "bin/rocpdconv", "bin/rocpd2pftrace"]  # noqa: RUF012

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        if self.spec.satisfies("+otf2"):
            env.set("OTF2_DIR", self.spec["otf2"].prefix)
        if self.spec.satisfies("+mpi"):
            env.set("MPICC", self.spec["mpi"].mpicc)
            env.set("LIBCLANG_PATH", self.spec["llvm"].prefix.lib)

    @property
    def build_args(self):
        arguments = ["--locked"]
        if self.spec.satisfies("~otf2"):
            arguments.append("--features=bundled")
        if self.spec.satisfies("+mpi"):
            arguments.append("--features=mpi")
        return arguments

    @run_after("install")
    def complete_install(self) -> None:
        Executable(str(Path(self.stage.source_path, "scripts", "complete-install")))(self.prefix)

    def test_second_name(self) -> None:
        """Run the program under its second name."""
        assert "rocpd2otf2" in Executable(self.prefix.bin.rocpdconv)("--version", output=str)
