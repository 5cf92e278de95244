#ifndef TACTUS_TESTS_HOSTS_PLANTINGS_H
#define TACTUS_TESTS_HOSTS_PLANTINGS_H

/* Which frames of a planted host are to be late, and why. It serves both C and CUDA C++. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { most_frames = 100000 };

struct Plantings {
  uint64_t random;
  int frames;
  long period_ns;
  const char* marking;
  /* By frame. Most are null. */
  const char** causes;
  struct timespec start;
};

static inline unsigned draw(struct Plantings* plan, unsigned below) {
  plan->random = plan->random * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)(plan->random >> 33) % below;
}

/* The arguments are SEED FRAMES PERIOD_US PLANTS_OF_EACH_CAUSE MARKING [CAUSE]... */
static inline struct Plantings read_plantings(int argc, char** argv) {
  static const char* causes[most_frames];
  if (argc < 6) {
    exit(2);
  }
  struct Plantings plan = {strtoull(argv[1], NULL, 10),
                           (int)strtol(argv[2], NULL, 10),
                           strtol(argv[3], NULL, 10) * 1000,
                           argv[5],
                           causes,
                           {0, 0}};
  const long plants = strtol(argv[4], NULL, 10);
  if (plan.frames < 4 || plan.frames > most_frames || plants * (argc - 6) > plan.frames / 2) {
    exit(2);
  }
  for (int cause = 6; cause < argc; ++cause) {
    for (long planted = 0; planted < plants;) {
      const unsigned frame = 1 + draw(&plan, (unsigned)plan.frames - 1);
      if (causes[frame] == NULL) {
        causes[frame] = argv[cause];
        printf("%u %s\n", frame, argv[cause]);
        ++planted;
      }
    }
  }
  return plan;
}

static inline int is_planted(const struct Plantings* plan, int frame, const char* cause) {
  return plan->causes[frame] != NULL && strcmp(plan->causes[frame], cause) == 0;
}

static inline int has_cause(const struct Plantings* plan, const char* cause) {
  int found = 0;
  for (int frame = 0; frame < plan->frames; ++frame) {
    found = found || is_planted(plan, frame, cause);
  }
  return found;
}

/* Releases are at fixed times, so the frames after a late one follow each other with no pause. */
static inline void await_release(struct Plantings* plan, int frame) {
  const long second_ns = 1000000000;
  if (frame == 0) {
    clock_gettime(CLOCK_MONOTONIC, &plan->start);
  }
  const long due_ns = plan->start.tv_nsec + frame * plan->period_ns;
  const struct timespec due = {plan->start.tv_sec + due_ns / second_ns, due_ns % second_ns};
  if (plan->period_ns > 0) {
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
  }
}

#endif
