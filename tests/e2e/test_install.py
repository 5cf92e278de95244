from harness import BUILD, SOURCE, Case, host, needs_plain_build

PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(Outside C CXX)
find_package(Tactus REQUIRED)
add_executable(outside "{SOURCE}/examples/thermostat.cpp")
target_link_libraries(outside Tactus::tactus)
add_executable(in_c "{SOURCE}/examples/echo.c")
target_link_libraries(in_c Tactus::tactus)
"""


@needs_plain_build
class Install(Case):
    def test_an_installed_copy_traces_and_can_be_linked(self):
        prefix = self.folder / "a prefix"
        self.execute("cmake", "--install", BUILD, "--prefix", prefix)
        result = self.execute(prefix / "bin/tactus", "trace", "--via", "preload", "--",
                              *host("trace_host", "every_kind"))
        self.assertIn("traced 1 process", result.stderr)

        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        self.execute("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("cmake", "--build", "build")
        self.assertIn("21.0 degrees", self.execute(self.folder / "build/outside").stdout)
