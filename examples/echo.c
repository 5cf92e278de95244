/* The C API: runs examples/echo/loop.json, or the spec that is given, on the device that is given.
 */

#include <stdio.h>
#include <tactus/tactus.h>

int main(int argc, char** argv) {
  tactus_loop* loop =
      tactus_prepare(argc > 1 ? argv[1] : "examples/echo/loop.json", argc > 2 ? argv[2] : NULL);
  float* in = loop ? tactus_input(loop, "in", TACTUS_FLOAT, NULL) : NULL;
  const float* out = in ? tactus_output(loop, "out", TACTUS_FLOAT, NULL) : NULL;
  if (!out || tactus_start(loop) != 0) {
    fprintf(stderr, "%s\n", tactus_error());
    tactus_free(loop);
    return 2;
  }
  float sum = 0;
  for (int step = 1; step <= 100; ++step) {
    tactus_await_release(loop);
    in[0] = (float)step;
    if (tactus_run_step(loop).outputs == TACTUS_FRESH) {
      sum += out[0];
    }
  }
  tactus_statistics statistics;
  tactus_get_statistics(loop, &statistics);
  printf("a sum of %g by %s, at a median of %ld ns\n", sum, tactus_technique(loop),
         (long)statistics.latency.p50_ns);
  tactus_free(loop);
  return 0;
}
