// Conjugate-gradient solves of a Poisson problem, with many small buffers.
// Usage: viennacl_cg SIDE SOLVES

#define VIENNACL_WITH_OPENCL
#include <cstdio>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/jacobi_precond.hpp>
#include <viennacl/vector.hpp>

int main(int /*argc*/, char** argv) try {
  const std::size_t side = std::stoul(argv[1]);
  const std::size_t solves = std::stoul(argv[2]);
  const std::size_t unknowns = side * side;
  std::vector<std::map<unsigned, double>> rows(unknowns);
  const auto couple = [&rows](unsigned one, unsigned other) {
    rows[one][other] = -1;
    rows[other][one] = -1;
  };
  for (unsigned index = 0; index < unknowns; ++index) {
    rows[index][index] = 4.5;
    if (index % side != 0) {
      couple(index, index - 1);
    }
    if (index >= side) {
      couple(index, index - side);
    }
  }
  viennacl::compressed_matrix<double> matrix(unknowns, unknowns);
  viennacl::copy(rows, matrix);
  const viennacl::linalg::jacobi_precond<decltype(matrix)> jacobi(matrix, {});
  for (unsigned round = 0; round < solves; ++round) {
    const viennacl::vector<double> load = viennacl::scalar_vector<double>(unknowns, 1.0 + round);
    const viennacl::linalg::cg_tag method(1e-10, 300);
    const viennacl::vector<double> solution =
        round % 2 != 0 ? solve(matrix, load, method, jacobi) : solve(matrix, load, method);
    viennacl::vector<double> residual = viennacl::linalg::prod(matrix, solution);
    residual -= load;
    const double norm = viennacl::linalg::norm_2(solution);
    const double error = viennacl::linalg::norm_2(residual);
    std::printf("iterations=%u norm=%a\n", method.iters(), norm);
    if (!(error < 1e-6 * norm)) {
      return 1;
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
