"""The Python module. Its cases are in tests/python, and run under a Python that has NumPy."""
import re

from harness import BUILD, DEVICE, SOURCE, Case


class Python(Case):
    def setUp(self):
        super().setUp()
        self.need_target("tactus_python", "pybind11")
        self.environment["PYTHONPATH"] = str(BUILD / "python")
        self.environment["PYTHONDONTWRITEBYTECODE"] = "1"
        self.environment["TACTUS_TEST_DEVICE"] = DEVICE

    def run_cases(self, module, file):
        result = self.execute(self.python_with(module), SOURCE / "tests/python" / file)
        self.assertRegex(result.stderr, r"Ran [1-9]\d* tests?")

    def need_dlpack(self):
        if "DLPACK_INCLUDE_DIR-NOTFOUND" in (BUILD / "CMakeCache.txt").read_text():
            self.skipTest("this build has no DLPack, by which PyTorch hands over its tensors")

    def test_with_numpy(self):
        self.run_cases("numpy", "numpy_cases.py")

    def test_with_pyopencl(self):
        self.run_cases("pyopencl", "pyopencl_cases.py")

    def test_with_pytorch(self):
        self.need_cuda()
        self.need_dlpack()
        self.run_cases("torch", "torch_cases.py")

    def test_the_pytorch_example(self):
        self.need_cuda()
        self.need_dlpack()
        result = self.execute(self.python_with("torch"), SOURCE / "examples/torch_policy.py")
        self.assertIn("the torques match", result.stdout)

    def test_the_program_of_the_manual(self):
        page = (SOURCE / "docs/python.md").read_text()
        program = re.search(r"```python\n(.*?)```", page, re.S)[1]
        self.assertEqual(self.execute(self.python_with("numpy"), "-c", program).stdout,
                         "True 198.0\n")

    def test_an_installed_copy_that_has_been_moved(self):
        self.execute("cmake", "--install", BUILD, "--prefix", "first")
        prefix = (self.folder / "first").rename(self.folder / "a prefix")
        package = next(prefix.glob("**/site-packages/tactus"))
        self.assertTrue((package / "py.typed").exists() and (package / "_native.pyi").exists())
        script = ("import sys, tactus; print(tactus.load_loop(sys.argv[1]).buffers[0].name); "
                  "print(open('/proc/self/maps').read())")
        shown = self.execute(self.python_with("numpy"), "-c", script,
                             SOURCE / "examples/echo/loop.json",
                             environment={"PYTHONPATH": str(package.parent)}).stdout
        self.assertTrue(shown.startswith("in\n"))
        self.assertNotIn(str(BUILD), shown)
