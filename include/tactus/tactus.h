/* Control loops from C. It mirrors loop.hpp, which says more about each call. */

#ifndef TACTUS_TACTUS_H
#define TACTUS_TACTUS_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tactus_loop tactus_loop;

typedef enum tactus_type {
  TACTUS_INT8,
  TACTUS_UINT8,
  TACTUS_INT16,
  TACTUS_UINT16,
  TACTUS_INT32,
  TACTUS_UINT32,
  TACTUS_INT64,
  TACTUS_UINT64,
  TACTUS_FLOAT,
  TACTUS_DOUBLE,
  TACTUS_HALF
} tactus_type;

/* What the outputs hold after a step. */
typedef enum tactus_outputs {
  TACTUS_NONE,
  TACTUS_FRESH,
  TACTUS_LATE,
  TACTUS_HELD,
  TACTUS_FALLBACK
} tactus_outputs;

typedef struct tactus_step {
  /* Null unless the step has failed. Both last as long as the loop. */
  const char* failed_call;
  const char* reason;
  int missed_deadline;
  int64_t latency_ns;
  tactus_outputs outputs;
  /* How many steps ago the last result was delivered; 0 if by this one. */
  uint64_t age;
} tactus_step;

typedef struct tactus_sample {
  uint64_t step;
  int64_t release_delay_ns;
  int64_t latency_ns;
  int64_t response_ns;
  tactus_outputs outputs;
  /* -1 if it is not known. */
  int64_t device_time_ns;
} tactus_sample;

typedef struct tactus_times {
  int64_t min_ns;
  int64_t p50_ns;
  int64_t p99_ns;
  int64_t p999_ns;
  int64_t max_ns;
} tactus_times;

typedef struct tactus_statistics {
  uint64_t steps;
  uint64_t deadline_misses;
  uint64_t lost_samples;
  tactus_times latency;
  tactus_times response;
  tactus_times release_delay;
  tactus_times device_time;
} tactus_statistics;

/* Memory of your own for the buffer of that name. */
typedef struct tactus_memory {
  const char* name;
  void* host;
  void* device;
  int stays_on_device;
} tactus_memory;

/* `queue` is a cudaStream_t or a cl_command_queue. `buffers` has a CUDA address or a cl_mem for
   each buffer, in the spec's order. It gives 0, or a code of its own for a failure. */
typedef int (*tactus_callback)(void* queue, void* const* buffers, void* user);

/* Start from all zeros, and set what you need. */
typedef struct tactus_work {
  /* One of these two, unless the spec has kernels. The second is a cudaGraph_t. */
  tactus_callback enqueue;
  void* graph;
  tactus_callback reset;
  void* user;
  int has_no_own_state;
  int must_not_be_captured;
  /* A CUcontext or a cl_context. */
  void* context;
  const tactus_memory* memory;
  size_t memory_count;
} tactus_work;

/* Why this thread's last call gave null or -1. It lasts until the thread's next such call. */
const char* tactus_error(void);

/* Reads a spec file and prepares its loop. A `device` that is not null replaces the spec's. */
tactus_loop* tactus_prepare(const char* spec_path, const char* device);
/* The same, with work, memory or a context of your own. */
tactus_loop* tactus_prepare_work(const char* spec_path, const char* device,
                                 const tactus_work* work);
/* Stops it first. Null is allowed. */
void tactus_free(tactus_loop* loop);
const char* tactus_technique(const tactus_loop* loop);
const char* tactus_technique_reason(const tactus_loop* loop);

/* The host's side of a buffer. `count`, unless it is null, gets the number of elements. */
void* tactus_input(tactus_loop* loop, const char* name, tactus_type type, size_t* count);
const void* tactus_output(tactus_loop* loop, const char* name, tactus_type type, size_t* count);
void* tactus_fallback_output(tactus_loop* loop, const char* name, tactus_type type, size_t* count);
int tactus_set_fallback(tactus_loop* loop, void (*fallback)(void* context), void* context);
void* tactus_device_side(tactus_loop* loop, const char* name);

/* A whole state or constant buffer of `count` elements, between steps or between runs. */
int tactus_read_state(tactus_loop* loop, const char* name, tactus_type type, void* to,
                      size_t count);
int tactus_write_state(tactus_loop* loop, const char* name, tactus_type type, const void* from,
                       size_t count);
int tactus_reset_state(tactus_loop* loop);

int tactus_start(tactus_loop* loop);
/* The sentence for one real-time setting that the system has refused, or null after the last. */
const char* tactus_refusal(const tactus_loop* loop, size_t index);
/* These four take no memory and no lock. */
void tactus_await_release(tactus_loop* loop);
tactus_step tactus_run_step(tactus_loop* loop);
/* `arrival_ns` is a time of CLOCK_MONOTONIC. */
tactus_step tactus_run_step_at(tactus_loop* loop, int64_t arrival_ns);
void tactus_resynchronise(tactus_loop* loop);
void tactus_stop(tactus_loop* loop);

/* Another thread may call these two while the loop runs. */
int tactus_get_statistics(const tactus_loop* loop, tactus_statistics* statistics);
size_t tactus_take_samples(tactus_loop* loop, tactus_sample* samples, size_t room);
/* After a run: moves the waiting samples into a file for `tactus wcet`. */
int tactus_save_samples(tactus_loop* loop, const char* path);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
