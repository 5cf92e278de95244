"""Copies through pinned memory, of every size and alignment."""
import random

from test_rewrite_projects import Project

KERNEL = """#include <cstdio>
static __global__ void stir(const unsigned char* from, unsigned char* to, int count) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k < count) {
    to[k] = from[count - 1 - k] * 5 + k % 251;
  }
}
"""
STEP = """void step{number}(const unsigned char* u, unsigned char* y) {{
  unsigned char* from;
  unsigned char* to;
  cudaMalloc(&from, {size});
  cudaMalloc(&to, {size});
  cudaMemcpy(from, u, {size}, cudaMemcpyHostToDevice);
  stir<<<{blocks}, 256>>>(from, to, {size});
  cudaMemcpy(y, &to[{offset}], {rest}, cudaMemcpyDeviceToHost);
  cudaFree(from);
  cudaFree(to);
}}
"""
# Counts the bytes that differ from the host's own result, with a margin that must stay untouched.
MAIN = """int wrong(void (*step)(const unsigned char*, unsigned char*), int size, int offset) {{
  static unsigned char u[1 << 22], y[1 << 22];
  int count = 0;
  for (int round = 1; round < 4; round++) {{
    for (int k = 0; k < size + 8; k++) {{
      u[k] = k % 241 + round;
      y[k] = round;
    }}
    step(u, y);
    for (int k = offset; k < size + 8; k++) {{
      count += y[k - offset] != (unsigned char)(k < size ? u[size - 1 - k] * 5 + k % 251 : round);
    }}
  }}
  return count;
}}
int main() {{ printf("%d\\n", {calls}); }}
"""


def random_program():
    draw = random.Random(1)
    sizes = [1, 2, 3, 5, 1025, 384 << 10, (384 << 10) + 1, (1 << 20) - 1, (2 << 20) + 3]
    sizes += [int(2 ** draw.uniform(10, 20)) for _ in range(20)]
    cases = [(size, min(draw.choice([0, 0, 1, 2, 4]), size - 1)) for size in sizes]
    steps = [STEP.format(number=number, size=size, blocks=size // 256 + 1, offset=offset,
                         rest=size - offset) for number, (size, offset) in enumerate(cases)]
    calls = [f"wrong(step{number}, {size}, {offset})"
             for number, (size, offset) in enumerate(cases)]
    return KERNEL + "".join(steps) + MAIN.format(calls=" + ".join(calls))


class Copies(Project):
    def test_random_sizes_and_offsets_give_the_hosts_result(self):
        self.need_toolkit()
        self.need_cuda()
        for options in ([], ["--target", "integrated"], ["--no-graphs", "--no-hoist"]):
            changes = self.rewrite(*options, a=random_program())
            self.assertGreater(changes.count("pinned: "), 20)
            self.execute("nvcc", "-arch=native", "out/a.cu", "-o", "program")
            self.assertEqual(self.execute("./program").stdout, "0\n", options)
