/* A callback, memory, state and arrivals through the C API. Usage: c_work_host SPEC DEVICE */

#include <CL/cl.h>
#include <stdio.h>
#include <tactus/tactus.h>
#include <time.h>

static int fails;

/* The spec's buffers are "in", "last" and "out". The output is the input of the step before. */
static int delay(void* queue, void* const* buffers, void* user) {
  const size_t bytes = *(const size_t*)user;
  clEnqueueCopyBuffer(queue, buffers[1], buffers[2], 0, 0, bytes, 0, NULL, NULL);
  clEnqueueCopyBuffer(queue, buffers[0], buffers[1], 0, 0, bytes, 0, NULL, NULL);
  return fails;
}

static int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int main(int count, char** arguments) {
  int in = 1;
  int last = 0;
  size_t bytes = sizeof in;
  const tactus_memory memory = {.name = "in", .host = &in};
  const tactus_work work = {.enqueue = delay,
                            .user = &bytes,
                            .has_no_own_state = 1,
                            .memory = &memory,
                            .memory_count = 1};
  tactus_loop* const loop =
      count == 3 ? tactus_prepare_work(arguments[1], arguments[2], &work) : NULL;
  if (loop == NULL || tactus_start(loop) != 0) {
    puts(tactus_error());
    return 1;
  }
  const int* const out = tactus_output(loop, "out", TACTUS_INT32, NULL);
  tactus_run_step_at(loop, now_ns());
  tactus_read_state(loop, "last", TACTUS_INT32, &last, 1);
  printf("out %d, last %d\n", *out, last);
  last = 5;
  tactus_write_state(loop, "last", TACTUS_INT32, &last, 1);
  tactus_resynchronise(loop);
  tactus_run_step(loop);
  printf("out %d\n", *out);
  tactus_reset_state(loop);
  tactus_run_step(loop);
  printf("out %d\n", *out);
  const tactus_step late = tactus_run_step_at(loop, now_ns() - INT64_C(2000000000));
  printf("held %d, age %d\n", late.outputs == TACTUS_HELD, (int)late.age);
  tactus_read_state(loop, "last", TACTUS_HALF, &last, 1);
  puts(tactus_error());
  fails = 42;
  puts(tactus_run_step_at(loop, now_ns()).reason);
  tactus_stop(loop);
  const int saved = tactus_save_samples(loop, "samples.csv");
  tactus_free(loop);
  return saved;
}
