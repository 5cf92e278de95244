"""Loops with a constant count: the copies that go before them, and the graphs that hold them."""
import random
import re

from test_rewrite_projects import SCALE, Project
from test_rewrite_safety import step_with

MOVED = "the copy goes before the loop"
STARTS_LATER = "the loop starts at the first iteration"
FIRST_COPY = "if (dirty) { cudaMemcpy(x, a, 16, cudaMemcpyDeviceToHost); dirty = false; }"
NAMES = "abc"
KERNELS = """
static __global__ void mix(const unsigned* from, unsigned* to, unsigned salt) {
  to[threadIdx.x] = to[threadIdx.x] * 3 + from[threadIdx.x] + salt;
}
"""


class RandomStep:
    """Uses three arrays on both sides, with the flags and copies that the generator would write."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def fetch(self, name, side):
        to, source, way = ((name, f"gpu_{name}", "DeviceToHost") if side == "cpu" else
                           (f"gpu_{name}", name, "HostToDevice"))
        return (f"if ({name}_stale_on_{side}) {{\n"
                f"cudaMemcpy({to}, {source}, 64, cudaMemcpy{way});\n"
                f"{name}_stale_on_{side} = false;\n}}\n")

    def work(self, side):
        source, target = self.random.sample(NAMES, 2)
        salt = self.random.choice(["7", "i", "j", "n"])
        text = self.fetch(source, side) + self.fetch(target, side)
        if side == "gpu":
            return text + (f"mix<<<1, 16>>>(gpu_{source}, gpu_{target}, {salt});\n"
                           f"{target}_stale_on_cpu = true;\n")
        return text + f"{target}[{salt}] += {source}[3];\n{target}_stale_on_gpu = true;\n"

    def block(self, counters, sides, is_in_loop=True):
        text = ""
        for _ in range(self.random.randint(1, 3)):
            choice = self.random.random()
            if counters and choice < 0.6:
                name = counters[0]
                test = self.random.choice(["< 3", "<= 4", "+ 1 < 4", "< 1", "< n"])
                step = self.random.choice(["++", " += 2"])
                inner = self.random.choice([["cpu"], ["gpu"], ["gpu"], sides])
                if inner == ["gpu"] and self.random.random() < 0.7:
                    text += "".join(self.fetch(each, "gpu") for each in NAMES)
                text += (f"for ({name} = {self.random.randint(0, 1)}; {name} {test}; {name}{step})"
                         f" {{\n{self.block(counters[self.random.randint(1, 2):], inner)}}}\n")
            elif choice > 0.9:
                text += f"if (n == 1) {{\n{self.block('', sides, is_in_loop)}}}\n"
            elif choice > 0.85 and is_in_loop:
                text += "if (n == 2) break;\n"
            else:
                text += self.work(self.random.choice(sides))
        return text

    def text(self, name):
        lines = [f"void {name}(unsigned* y, int n) {{", "int i = 0, j = 0;"]
        for each in NAMES:
            lines += [f"unsigned {each}[16], *gpu_{each};", f"cudaMalloc(&gpu_{each}, 64);",
                      f"memcpy({each}, y, 64);", f"bool {each}_stale_on_cpu, {each}_stale_on_gpu;",
                      f"{each}_stale_on_cpu = false;", f"{each}_stale_on_gpu = true;"]
        lines += [self.block("ij", ["cpu", "gpu"], False) for _ in range(2)]
        lines += [self.fetch(each, "cpu") for each in NAMES]
        lines += ["for (i = 0; i < 16; i++) y[i] = a[i] + 5 * b[i] + 11 * c[i] + i;"]
        return "\n".join(lines + [f"cudaFree(gpu_{each});" for each in NAMES] + ["}\n"])


def random_program(count):
    steps = "".join(RandomStep(seed).text(f"step{seed}") for seed in range(count))
    calls = ", ".join(f"step{seed}" for seed in range(count))
    return f"""#include <stdio.h>
        #include <string.h>
        {KERNELS}{steps}
        int main() {{
          void (*steps[])(unsigned*, int) = {{{calls}}};
          for (auto step : steps) {{
            unsigned y[16] = {{1, 2, 3, 4}};
            for (int round = 0; round < 8; ++round) step(y, round % 4);
            for (unsigned value : y) printf("%x ", value);
            printf("%d\\n", cudaGetLastError());
          }}
        }}"""


class Loops(Project):
    def changes_in(self, head, body):
        return self.rewrite(a=SCALE + "void other();" + step_with(
            "float x[4], z[4]; float& same = x[0]; bool dirty = true; int i; scale<<<1, 4>>>(a);",
            f"\n{head} {{ {body} }} *y = x[0];", arguments="float* y, int n"))

    def test_a_first_copy_goes_before_its_loop(self):
        for before in ("", "z[i]++;"):
            self.assertIn(MOVED, self.changes_in("for (i = 0; i < 4; i++)", before + FIRST_COPY))
            self.assertRegex((self.folder / "out/a.cu").read_text(),
                             r"(?s)download\(x, a.*for \(i = 0")

    def test_a_copy_stays_where_the_order_could_show(self):
        for before in ("x[0] = 1;", "same = 1;", "z[0] = *y;", "other();", "if (n) break;",
                       "return;", "float x[4];", "dirty = n;", "scale<<<1, 4>>>(a);"):
            self.assertNotIn(MOVED, self.changes_in("for (i = 0; i < 4; i++)", before + FIRST_COPY),
                             before)
        self.assertNotIn(MOVED,
                         self.changes_in("for (i = 0; i < 4; i++)", FIRST_COPY + "dirty = true;"))

    def test_a_copy_stays_in_a_loop_that_may_not_run(self):
        for head in ("for (i = 0; i < n; i++)", "for (i = 2; i + 2 < 4; i++)", "while (n--)",
                     "for (i = -1; i < 4U; i++)"):
            self.assertNotIn(MOVED, self.changes_in(head, FIRST_COPY), head)

    def test_a_loop_under_a_pragma_is_not_touched(self):
        for pragma in ("#pragma omp for \\\n nowait", "#pragma GCC ivdep\n// why",
                       '#define SIMD _Pragma("omp simd")\nSIMD'):
            changes = self.changes_in(f"{pragma}\nfor (i = 0; i < 4; i++)",
                                      FIRST_COPY + "scale<<<1, 4>>>(b); scale<<<1, 4>>>(a);")
            self.assertNotRegex(changes, "before the loop|graphs:|fusion:", pragma)
            self.assertIn("stay, because a pragma", changes)
        self.assertIn(MOVED, self.changes_in("#if 1\n#endif\nfor (i = 0; i < 4; i++)", FIRST_COPY))

    def test_a_wrapper_stays_where_its_arguments_can_be_named(self):
        for argument, leaves in (("0", True), ("k", False)):
            changes = self.rewrite(a=SCALE + "void checkAt(cudaError_t, int);" + step_with(f"""
                bool dirty = true;
                for (int k = 0; k < 4; k++) {{
                  if (dirty) {{
                    checkAt(cudaMemcpy(y, a, 16, cudaMemcpyDeviceToHost), {argument});
                    dirty = false;
                  }}
                }}
                for (int k = 0; k < 9; k++) {{
                  scale<<<1, 4>>>(b);
                  checkAt(cudaGetLastError(), {argument});
                }}""", arguments="float* y"))
            self.assertEqual([MOVED in changes, "9 launches" in changes], [leaves, leaves])

    def test_a_copy_stays_behind_a_store_by_another_name(self):
        for names, store, copy in [
                ("float* p = m;", "m[i] = 7;", "x, p, 16, cudaMemcpyDeviceToHost"),
                ("float *c = y, *&p = c;", "c = m;", "x, p, 16, cudaMemcpyDeviceToHost"),
                ("Two s; auto& [u, v] = s;", "u = 7;", "a, &s, 8, cudaMemcpyHostToDevice")]:
            changes = self.rewrite(a="__managed__ float m[4]; struct Two { float u, v; };" +
                                   step_with(f"""float x[4]; bool dirty = true; {names}
                for (int i = 0; i < 4; i++) {{
                  {store} if (dirty) {{ cudaMemcpy({copy}); dirty = false; }}
                }}
                *y = x[0];""", arguments="float* y"))
            self.assertNotIn(MOVED, changes, names)

    def test_a_graph_has_a_node_for_each_iteration(self):
        chance = random.Random(1)
        heads = [(chance.randint(0, 5), chance.randint(0, 3), chance.choice(["<", "<="]),
                  chance.randint(10, 40), chance.randint(1, 4)) for _ in range(30)]
        changes = self.rewrite(a=SCALE + "".join(step_with(
            f"for (int i = {start}; i + {offset} {test} {end}; i += {stride}) scale<<<1, 4>>>(a);"
        ).replace("step", f"step{index}") for index, (start, offset, test, end, stride)
            in enumerate(heads)))
        expected = [len(range(start + offset, end + (test == "<="), stride))
                    for start, offset, test, end, stride in heads]
        counts = [int(count) for count in re.findall(r"graphs: (\d+) launch", changes)]
        self.assertEqual(counts, [count for count in expected if count > 1])

    def test_a_loop_that_does_more_than_launch_is_no_graph(self):
        for more in ("i = 1;", "if (n) break;", "other();", "cudaDeviceSynchronize();"):
            changes = self.changes_in("for (i = 0; i < 9; i++)", "scale<<<1, 4>>>(b);" + more)
            self.assertNotIn("graphs:", changes, more)

    def test_a_loop_passes_over_its_idle_iterations(self):
        chance = random.Random(1)
        loops = [f"""
            for ({chance.choice(["i = %d", "int i = %d", "int i{%d}"]) % chance.randint(0, 3)};
                 i {chance.choice(["<", "<=", "+ 1 <"])} {chance.randint(5, 9)}; i++) {{
              if ({chance.choice(["i", "1 + i", "i + 3"])} {chance.choice([">", ">="])} n) {{
                sum = sum * 3 + i;
                {chance.choice(["", "n += 2;", "i++;", "break;"])}
              }}
            }}
            printf("%u %d %d\\n", sum, i, n);
            n = first;""" for _ in range(60)]
        changes = self.rewrite(a="#include <stdio.h>\n" + SCALE + step_with(
            f"unsigned sum = 0; int i = 0, n = first; /*<*/{''.join(loops)}/*>*/",
            arguments="int first"))
        self.assertEqual(changes.count(STARTS_LATER), len(loops))
        outputs = []
        for source in ("a.cu", "out/a.cu"):
            body = re.search(r"(?s)/\*<\*/.*/\*>\*/", (self.folder / source).read_text())[0]
            (self.folder / "loops.cpp").write_text(f"""#include <climits>
                #include <cstdio>
                #include <initializer_list>
                int main() {{
                  for (int first : {{INT_MIN, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13,
                                    INT_MAX}}) {{
                    unsigned sum = 0; int i = 0, n = first; {body}
                  }}
                }}""")
            self.execute("c++", "loops.cpp", "-o", "loops")
            outputs.append((body, self.execute("./loops").stdout))
        self.assertNotEqual(outputs[0][0], outputs[1][0])
        self.assertEqual(outputs[0][1], outputs[1][1])

    def test_a_loop_keeps_its_start_unless_its_first_iterations_are_idle(self):
        head = "for (i = 0; i < 4; i++)"
        self.assertIn(STARTS_LATER, self.changes_in(head, "if (i >= n) z[i] = 1;"))
        for body in ("if (i >= n) z[i] = 1; else z[i] = 2;", "if (i >= n) z[i] = 1; z[0]++;",
                     "if (i >= n--) z[i] = 1;", "if (i + 1U >= n) z[i] = 1;",
                     "if (i + 1 > i) z[i] = 1;", "if (other(); i >= n) z[i] = 1;",
                     "if (i <= n) z[i] = 1;", "if ((char)i >= n) z[i] = 1;",
                     "if (i >= n) { int* p = &n; z[i] = *p; }"):
            self.assertNotIn(STARTS_LATER, self.changes_in(head, body), body)
        for head in ("for (i = 0; i < 4; i += 2)", "for (int i{}; i < 4; i++)",
                     "#define FOUR(a) i = a; i < a + 4; i++\nfor (FOUR(0))"):
            self.assertNotIn(STARTS_LATER, self.changes_in(head, "if (i >= n) z[i] = 1;"), head)

    def test_random_steps_give_the_same_results(self):
        self.need_toolkit()
        self.need_cuda()
        changes = self.rewrite(a=random_program(60))
        self.assertGreater(changes.count(MOVED), 20)
        outputs = []
        for source in ("a.cu", "out/a.cu"):
            self.execute("nvcc", "-arch=native", source, "-o", "program")
            outputs.append(self.execute("./program").stdout.splitlines())
        self.assertEqual(len(outputs[0]), 60)
        self.assertEqual(*outputs)
