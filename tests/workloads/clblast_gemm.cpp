// Matrix products. At a large odd size CLBlast makes a padded temporary in each call, and releases
// it in flight. Usage: clblast_gemm SIZE CALLS

#include <clblast_c.h>

#include "tests/hosts/host.hpp"

int main(int /*argc*/, char** argv) {
  const std::size_t size = std::strtoul(argv[1], nullptr, 10);
  const std::size_t calls = std::strtoul(argv[2], nullptr, 10);
  host::Session session;
  std::vector<float> values(size * size);
  cl_mem product = session.buffer(values.size(), CL_MEM_COPY_HOST_PTR, values.data());
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(index % 5);
  }
  cl_mem factor = session.buffer(values.size(), CL_MEM_COPY_HOST_PTR, values.data());
  for (std::size_t call = 0; call < calls; ++call) {
    host::check(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, size,
                             size, size, 1, factor, 0, size, factor, 0, size, 1, product, 0, size,
                             &session.queue, nullptr));
  }
  // The elements are small whole numbers, so their bits are exact.
  std::printf("%lu\n", host::sum(session.queue, product, values.size()));
  host::release({factor, product});
}
