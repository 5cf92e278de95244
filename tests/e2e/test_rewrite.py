import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import models
from harness import BUILD, TACTUS, Case
from models import GENERATED, MODELS

KERNELS = """
static __global__ void add(const float* a, float* b) { b[threadIdx.x] += a[threadIdx.x]; }
static __global__ void wide(float* b) { b[threadIdx.x] = blockDim.x; }
void elsewhere(float* data);
struct Pair { float *p, *q; float own[4]; __device__ int width() const { return blockDim.x; } };
static __global__ void both(Pair pair) { *pair.p = *pair.q; }
static __global__ void asks(float* b) { b[threadIdx.x] = Pair().width(); }
static __global__ void sly(const float* a) { float* p = (float*)a; *p += 1; }
__managed__ float total;
static __global__ void sum(float value) { total = value; }
static const float table[16] = {1};
#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) return; } while (0)
#define MAYBE(call) do { if (n) { call; } } while (0)
"""
UP = "cudaMemcpy(a, x, 64, cudaMemcpyHostToDevice);"
DOWN = "cudaMemcpy(x, b, 64, cudaMemcpyDeviceToHost);"
ADD = "add<<<1, 16>>>(a, b);"


class Rewrite(Case):
    def setUp(self):
        super().setUp()
        self.need_clang()
        self.need_clangs_headers()

    def need_nvcc(self):
        if not shutil.which("nvcc"):
            self.skipTest("nvcc is not on PATH")

    def changes(self, source, *options):
        result = self.tactus("rewrite", source, "-o", "out.cu", *options).json
        return "\n".join(f"{change['kind']}: {change['text']}"
                         for step in result["files"][0]["steps"] for change in step["changes"])

    def changes_of(self, body):
        (self.folder / "in.cu").write_text(
            f"{KERNELS}void step(float* x, int n) {{\n  float *a, *b;\n  cudaMalloc(&a, 64);\n"
            f"  cudaMalloc(&b, 64);\n  {body}\n  cudaFree(a);\n  cudaFree(b);\n}}\n")
        return self.changes("in.cu")

    def test_check_counts_by_line_and_writes_nothing(self):
        result = self.tactus("rewrite", "--check", GENERATED / "image.cu", status=1)
        [step] = result.json["files"][0]["steps"]
        self.assertEqual([step[key] for key in ("allocations", "copies", "launches", "waits")],
                         [5, 4, 8, 0])
        lines = (GENERATED / "image.cu").read_text().splitlines()
        for call in step["calls"]:
            self.assertIn(call["text"], lines[call["line"] - 1])

    def test_each_model_gets_its_changes_once_and_keeps_its_comments(self):
        for model, expected in [
                ("controller", ["A is uploaded once", "7 launches", "gpu_x is zero-copy"]),
                ("filter", ["work.gpu_io, of 256 B", "taps is uploaded once", "are one kernel"]),
                ("image", ["through pinned memory", "8 launches", "top is uploaded once"]),
                ("managed", ["no longer managed", "never so here"]),
                ("flags", ["already hold", "nothing reads spare", "always the same"]),
                ("untouchable", ["only at run time", "escapes in line", "streams"])]:
            source = GENERATED / f"{model}.cu"
            changes = self.changes(source)
            for text in expected:
                self.assertIn(text, changes)
            output = (self.folder / "out.cu").read_text()
            for line in source.read_text().splitlines():
                self.assertIn(line.partition("//")[2], output)
            again = self.tactus("rewrite", "out.cu", "-o", "again.cu", "-I", GENERATED).json
            self.assertEqual((self.folder / "again.cu").read_text(), output)
            left = sum(step["allocations"] for step in again["files"][0]["steps"])
            self.assertEqual(left, 0)

    def test_each_change_can_be_switched_off(self):
        for name in ("hoist", "constants", "redundant", "pinned", "graphs", "fusion"):
            source = GENERATED / ("flags.cu" if name == "redundant" else "controller.cu")
            self.assertIn(f"{name}:", self.changes(source))
            self.assertNotIn(f"{name}:", self.changes(source, f"--no-{name}"))

    def test_what_may_have_changed_is_copied_again(self):
        self.assertIn("already hold", self.changes_of(UP + ADD + UP + ADD + DOWN))
        for between in ("x[0] = 1;", "elsewhere(0);", "wide<<<1, 16>>>(a);", DOWN, "x += 16;",
                        "if (n) cudaMemset(a, 0, 64);", "for (; n; --n) add<<<1, 16>>>(b, a);"):
            changes = self.changes_of(UP + ADD + between + UP + ADD)
            self.assertNotIn("already hold", changes, between)

    def test_what_is_not_safe_is_left(self):
        self.assertIn("escapes to elsewhere", self.changes_of("elsewhere(a);"))
        self.assertNotIn("one kernel", self.changes_of(ADD + "wide<<<1, 8>>>(b);"))
        # The second upload sends what the download brings, so they cannot be in one graph.
        self.assertEqual(self.changes_of(UP + ADD + DOWN + UP + ADD + DOWN).count("one graph"), 2)

    def test_indirect_uses_are_seen(self):
        table = "cudaMemcpy(a, table, 64, cudaMemcpyHostToDevice);"
        self.assertIn("uploaded once", self.changes_of(table + ADD))
        self.assertNotIn("uploaded once", self.changes_of(table + "sly<<<1, 1>>>(a);"))
        self.assertNotIn("uploaded once", self.changes_of(
            "Pair* s; cudaMalloc(&s, 64); cudaMemcpy(s, table, 64, cudaMemcpyHostToDevice);"
            "wide<<<1, 4>>>(s->own); cudaFree(s);"))
        self.assertIn("used as a whole", self.changes_of(
            "Pair s; cudaMalloc(&s.p, 64); both<<<1, 1>>>(s); cudaFree(s.p);"))
        self.assertNotIn("one kernel", self.changes_of(ADD + "asks<<<1, 8>>>(b);"))
        for first in ("sum<<<1, 1>>>(1);", "while (n--) sum<<<1, 1>>>(1);"):
            changes = self.changes_of(first + "cudaDeviceSynchronize(); sum<<<1, 1>>>(total);")
            self.assertNotIn("put off", changes)
            self.assertNotIn("one kernel", changes)

    def test_only_a_macro_that_checks_is_a_wrapper(self):
        self.assertIn("one graph", self.changes_of(f"{ADD} CHECK({DOWN[:-1]});"))
        self.assertNotIn("one graph", self.changes_of(f"{ADD} MAYBE({DOWN[:-1]});"))

    def test_an_empty_launch_does_not_stop_its_graph(self):
        self.need_cuda()
        self.need_nvcc()
        self.assertIn("one graph", self.changes_of(
            UP + "wide<<<1, 16>>>(b); add<<<n, 16>>>(a, b);" + DOWN))
        with (self.folder / "out.cu").open("a") as source:
            source.write("""
                #include <stdio.h>
                int main() {
                  for (int round = 0; round < 4; ++round) {
                    float x[16] = {1};
                    step(x, round % 2);
                    printf("%g ", x[0]);
                  }
                }""")
        self.execute("nvcc", "-arch=native", "out.cu", "-o", "empty")
        self.assertEqual(self.execute("./empty").stdout, "16 17 16 17 ")

    def test_the_diff_is_the_change(self):
        if not shutil.which("patch"):
            self.skipTest("patch is not on PATH")
        for model in ("filter", "flags"):
            source = GENERATED / f"{model}.cu"
            diff = self.tactus("rewrite", source, "--diff", "-o", "out.cu").stdout
            self.execute("patch", "--fuzz=0", "-o", "patched.cu", source, input=diff)
            self.assertEqual((self.folder / "patched.cu").read_text(),
                             (self.folder / "out.cu").read_text())

    def test_options_and_mistakes(self):
        (self.folder / "in.cu").write_text('#include "rtwtypes.h"\nint size = SIZE;\n')
        self.assertRefused("in.cu:2:12", "rewrite", "--check", "in.cu", "-I", GENERATED)
        self.tactus("rewrite", "--check", "in.cu", "-I", GENERATED, "-DSIZE=1")
        (self.folder / "compile_commands.json").write_text(json.dumps([{
            "directory": str(self.folder), "file": "in.cu",
            "command": f'nvcc -arch=sm_87 "-I{GENERATED}" -D SIZE=1 -c in.cu'}]))
        self.tactus("rewrite", "--check", "in.cu", "-p", ".")
        self.assertRefused("no entry", "rewrite", "--check", GENERATED / "image.cu", "-p", ".")
        self.assertRefused("would replace", "rewrite", "in.cu", "-o", "./in.cu")
        self.assertRefused("would replace", "rewrite", "in.cu", "-o", ".")
        self.assertRefused("give -o", "rewrite", "in.cu")

    def test_every_model_compiles_after_rewriting(self):
        self.need_nvcc()
        self.tactus("rewrite", *(GENERATED / f"{model}.cu" for model in MODELS), "-o", "out")

        def compile_model(model):
            self.execute("nvcc", "-std=c++14", "-Werror", "all-warnings", "-I", GENERATED, "-c",
                         f"out/{model}.cu")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(compile_model, MODELS))

    def test_the_cmake_function_builds_a_model_of_several_files(self):
        self.need_nvcc()
        self.execute("cmake", "--install", BUILD, "--prefix", "prefix")
        (self.folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(model CUDA)
            find_package(Tactus REQUIRED)
            add_library(model OBJECT)
            tactus_rewrite(model SOURCES "{GENERATED}/filter.cu" "{GENERATED}/lifecycle.cu"
                           OPTIONS --target integrated)""")
        self.execute("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_CUDA_ARCHITECTURES=87",
                     f"-DCMAKE_PREFIX_PATH={self.folder}/prefix")
        self.execute("cmake", "--build", "build")
        self.assertIn("::tactus_filter_terminate();",
                      (self.folder / "build/tactus_rewrite/model/lifecycle.cu").read_text())

    def test_outputs_are_the_same_bits_and_steps_do_not_allocate(self):
        self.need_cuda()
        self.need_nvcc()
        models.build_driver(self.folder)
        ways = [None, [], ["--target", "integrated", "--no-fusion"], ["--no-graphs", "--no-hoist"]]
        with ThreadPoolExecutor() as pool:
            builds = {model: [pool.submit(models.build, TACTUS, self.folder, model, way)
                              for way in ways]
                      for model in MODELS}
            declared = pool.submit(models.build, TACTUS, self.folder, "varying",
                                   ["--max-size", "4KiB"])
        builds["varying"].append(declared)
        for model, programs in builds.items():
            digests = {models.run(program.result(), model)[0] for program in programs}
            self.assertEqual(len(digests), 1, model)
            if model not in ("untouchable", "varying", "library"):
                report = self.report_of([programs[1].result(), 1000, MODELS[model]])
                # The driver starts the model twice, and each start takes two kinds of memory.
                self.assertLessEqual(report["allocations"], 4, model)

        def allocations(program, steps):
            return self.report_of([program.result(), steps, 1024])["allocations"]

        self.assertEqual(allocations(declared, 1000), allocations(declared, 2))
        for model in ("untouchable", "varying", "library"):
            before, after = (allocations(program, 1000) for program in builds[model][:2])
            self.assertLess(after, before / 20, model)
