#ifndef TACTUS_MARKER_H
#define TACTUS_MARKER_H

/* Marks a program's iterations for `tactus trace`, as NVTX's ranges do on CUDA. It is for C99 and
   C++, needs no library of Tactus's, and does nothing unless the program is being traced.

     tactus_range_push("frame");
     ...
     tactus_range_pop();

   Ranges nest within a thread. With a C library older than glibc 2.34, link with -ldl. */

/* NOLINTBEGIN(modernize-*): this is C. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* A name begins a range, and a null pointer ends the latest. */
typedef void (*TactusMarker)(const char* name);

static inline void tactus_marker_ignore(const char* name) {
  (void)name;
}

static inline TactusMarker tactus_marker(void) {
  static TactusMarker known;
  TactusMarker marker = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
  if (!marker) {
    /* A set-user-ID program must not load what its caller names. */
    const char* const path = getauxval(AT_SECURE) ? NULL : getenv("TACTUS_MARKER_LIBRARY");
    void* const library = path ? dlopen(path, RTLD_NOW) : NULL;
    void* const function = library ? dlsym(library, "tactus_mark_range") : NULL;
    marker = tactus_marker_ignore;
    if (function) {
      memcpy((void*)&marker, (const void*)&function, sizeof marker);
    }
    __atomic_store_n(&known, marker, __ATOMIC_RELEASE);
  }
  return marker;
}

static inline void tactus_range_push(const char* name) {
  tactus_marker()(name ? name : "");
}

static inline void tactus_range_pop(void) {
  tactus_marker()(NULL);
}
/* NOLINTEND(modernize-*) */

#endif
