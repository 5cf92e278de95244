// Uses one of the loader's variables, of which it gets a copy, and leaves the other to the loader.

#include "tests/hosts/pointer_loader.hpp"

int main() {
  unsigned long long buffer = 0;
  return cuMemAlloc_v2(&buffer, 100);
}
