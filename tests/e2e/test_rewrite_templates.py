"""Steps that are templates, whose one text must serve every choice of their arguments."""
from test_rewrite_projects import Project

KERNEL = "template <class T> __global__ void scale(T* v) { v[threadIdx.x] *= 2; }\n"
BODY = """(T* y, int n) {
  T* a[Size];
  cudaMalloc(&a[Size - 1], Size * sizeof(T));
  cudaMemcpy(a[Size - 1], y, Size * sizeof(T), cudaMemcpyHostToDevice);
  scale<<<1, Size>>>(a[Size - 1]);
  cudaFree(a[Size - 1]);
  for (int i = 0; i < 8; i++) { if (i + Size >= n) y[0]++; }
}"""
HEAD = "template <class T, int Size> "
CLASS = f"{HEAD}struct Model {{ void step{BODY} }};\n"
OUTSIDE = f"{HEAD}struct Model {{ void step(T*, int); }};\n{HEAD}void Model<T, Size>::step{BODY}\n"
FUNCTION = f"{HEAD}void step{BODY}\n"
FORMS = [CLASS + "template struct Model<float, 4>;",
         CLASS + "template struct Model<float, 4>; template struct Model<int, 9>;",
         CLASS + "void run(float* y) { Model<float, 4>().step(y, 1); }",
         OUTSIDE + "template void Model<float, 4>::step(float*, int);",
         FUNCTION + "template void step<float, 4>(float*, int);",
         FUNCTION + "void run(float* y) { step<float, 4>(y, 1); step<float, 9>(y, 1); }"]


class Templates(Project):
    def test_check_counts_a_templates_calls(self):
        for form in FORMS:
            (self.folder / "a.cu").write_text(KERNEL + form)
            result = self.tactus("rewrite", "--check", "a.cu", status=1)
            self.assertIn("step has 1 allocation, 1 free, 1 copy, 1 launch", result.stdout, form)

    def test_a_template_loses_its_allocations_and_keeps_its_constants(self):
        for form in FORMS:
            self.rewrite(a=KERNEL + form)
            text = (self.folder / "out/a.cu").read_text()
            expected = BODY.replace("cudaMalloc", "tactus_rt::acquire")
            self.assertIn(expected.replace("cudaFree", "tactus_rt::release"), text, form)
            self.tactus("rewrite", "--check", "out/a.cu")

    def test_the_output_compiles(self):
        self.need_toolkit()
        self.rewrite(a=KERNEL + FORMS[1])
        self.execute("nvcc", "-c", "out/a.cu")
