#pragma once

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming)
extern int (*cuMemAlloc_v2)(unsigned long long*, std::size_t);
extern int (*cuMemFree_v2)(unsigned long long);
// NOLINTEND(readability-identifier-naming)
