"""Installed copies, used by a user who is not root, under paths with spaces."""
import os
import re
import shlex
import shutil

from harness import BUILD, SOURCE, Case, has_target, needs_plain_build

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(Outside C CXX)
find_package(Tactus 0.1 REQUIRED)
add_executable(outside thermostat.cpp)
target_link_libraries(outside Tactus::tactus)
add_executable(in_c echo.c)
target_link_libraries(in_c Tactus::tactus)
"""
NOBODY = 65534


@needs_plain_build
class Install(Case):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)
        nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.user = nobody if os.geteuid() == 0 else {}
        self.environment["POCL_CACHE_DIR"] = str(self.folder / "kernels")

    def assertWorks(self, prefix):
        tactus = prefix / "bin/tactus"
        for file in [tactus, *prefix.glob("lib*/**/*.so"), *prefix.glob("lib*/**/tactus-clang")]:
            self.assertNotIn(str(BUILD), self.execute("readelf", "--dynamic", file).stdout)
        for file in [*prefix.glob("**/*.cmake"), *prefix.glob("**/*.pc")]:
            self.assertNotIn(str(SOURCE), file.read_text())
        self.assertRegex(self.execute(tactus, "--version").stdout, r"^tactus \d+\.\d+\.\d+\n$")
        program = shutil.copy(BUILD / "examples/legacy_filter", self.folder / "a program")
        result = self.execute(tactus, "optimize", "--runs", "1", "--", program, "2", **self.user)
        self.assertIn("the output is the same", result.stderr)
        if has_target("tactus_clang"):
            kernels = prefix / "share/tactus/examples/blur/blur.cl"
            analysis = self.execute(tactus, "analyze", kernels, **self.user)
            self.assertIn("can be split", analysis.stdout)

    def install(self):
        self.execute("cmake", "--install", BUILD, "--prefix", "first")
        return (self.folder / "first").rename(self.folder / "a prefix")

    def test_a_prefix_that_has_been_moved(self):
        prefix = self.install()
        self.assertWorks(prefix)
        page = prefix / "share/man/man1/tactus.1"
        self.assertIn(r"\-\-short\-lifetimes", page.read_text())
        if shutil.which("mandoc"):
            self.assertEqual([line for line in self.execute("mandoc", "-Tlint", "-Wwarning", page,
                              status=None).stdout.splitlines() if "date" not in line], [])

    def test_find_package(self):
        prefix = self.install()
        for name in ("thermostat.cpp", "echo.c"):
            shutil.copy(prefix / "share/tactus/examples" / name, self.folder)
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        self.execute("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("cmake", "--build", "build")
        self.assertThermostatWorks("build/outside", **self.user)

    def test_the_library_exports_what_the_headers_declare_and_no_more(self):
        library = next(BUILD.glob("lib*/**/libtactus.so"))

        def names(*options):
            lines = self.execute("nm", "--demangle", "--defined-only", *options, library).stdout
            return {(line[17], line[19:]) for line in lines.splitlines()}

        headers = "".join(file.read_text() for file in (SOURCE / "include/tactus").iterdir())
        declared = set(re.findall(r"(\w+)\(|(?:class|struct) (\w+) [:{]|(operator) ", headers))
        declared = {name for pair in declared for name in pair}

        def is_public(symbol):
            found = re.match(r"(?:typeinfo.* for )?(?:tactus::|(?=tactus_))([\w:~]+)", symbol)
            return bool(found) and set(found[1].replace("~", "").split("::")) <= declared

        exported = {symbol for _, symbol in names("--dynamic")}
        self.assertEqual([symbol for symbol in exported if not is_public(symbol)], [])
        # A lambda has braces, and a compiler's own part of a function has a dot.
        start = r"tactus_|tactus::(Half|Ports|Prepared|Running|Step|compare_|load_|prepare|read_)"
        public = {symbol for kind, symbol in names()
                  if kind in "Tt" and re.match(start, symbol) and not set(symbol) & set(".{")}
        self.assertGreater(len(public), 30)
        self.assertEqual({symbol for symbol in public - exported if is_public(symbol)}, set())

    def test_pkg_config(self):
        if not shutil.which("pkg-config"):
            self.skipTest("pkg-config is not installed")
        prefix = self.install()
        folder = next(prefix.glob("**/pkgconfig"))
        flags = self.execute("pkg-config", "--cflags", "--libs", "tactus",
                             environment={"PKG_CONFIG_PATH": str(folder)}).stdout
        examples = prefix / "share/tactus/examples"
        self.execute("cc", examples / "echo.c", *shlex.split(flags), f"-Wl,-rpath,{folder.parent}")
        self.assertIn("a sum of", self.execute("./a.out", examples / "echo/loop.json").stdout)

    def test_the_debian_package(self):
        if not all(map(shutil.which, ("dpkg-shlibdeps", "file"))):
            self.skipTest("making a package takes dpkg-dev and file")
        self.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        package = next(self.folder.glob("tactus_*.deb"))
        self.assertIn("libstdc++6", self.execute("dpkg-deb", "--field", package, "Depends").stdout)
        self.execute("dpkg-deb", "--extract", package, "a root")
        self.assertWorks(self.folder / "a root/usr")
