// Rewriting kernels. NVRTC needs no card, so what is meant for CUDA is compiled here too.

#include "core/device/cuda/compiler.hpp"
#include "core/device/cuda/dialect.hpp"
#include "core/device/cuda/signature.hpp"
#include "rtexec/step/work/kernel_uses.hpp"
#include "rtexec/techniques/resident/resident_source.hpp"
#include "tactus/loop.hpp"
#include "tests/unit/errors.hpp"
#include "tests/unit/with_nvrtc.hpp"

namespace tactus::rtexec {
namespace {

namespace cuda = device::cuda;
using testing::HasSubstr;

TEST(CallableSource, FollowsHelpersAndMacrosButNotComments) {
  const CallableSource source(R"(
    #define WAIT \
      barrier(CLK_LOCAL_MEM_FENCE)
    void meet(void) { WAIT; }
    kernel void together(global int* a) { meet(); a[0] = *a; }
    kernel void alone(global int* a, global int* b) { /* barrier(); local int c; */ f(&a[0], b + 1); }
    kernel void own(local int* given) { local int* pointer = given; local int count; })");
  EXPECT_TRUE(source.cooperates("together"));
  EXPECT_FALSE(source.cooperates("alone"));
  EXPECT_TRUE(source.has_local_variables("own"));
  EXPECT_FALSE(source.has_local_variables("alone"));
  EXPECT_TRUE(source.only_indexes("together", 0));
  EXPECT_FALSE(source.only_indexes("alone", 0));
  EXPECT_FALSE(source.only_indexes("alone", 1));
  EXPECT_THAT(source.write({}), HasSubstr("{ int count ; } tactus_locals_own"));
}

TEST(CallableSource, TakesABarrierThatItCannotTraceForAnyKernels) {
  const std::string kernel = "\nkernel void k(global int* a) { MEET(); }";
  for (const std::string hiding : {
           "#define MAKE(name) void name(void) { barrier(1); }\nMAKE(MEET)",
           "#ifdef A\nvoid MEET(int a)\n#else\nvoid MEET(void)\n#endif\n{ barrier(1); }",
           "void meet_1(void) { barrier(1); }\n#define MEET meet_ ## 1",
       }) {
    EXPECT_TRUE(CallableSource(hiding + kernel).cooperates("k")) << hiding;
  }
  EXPECT_TRUE(CallableSource(kernel, "-DMEET()=barrier(1)").cooperates("k"));
  EXPECT_FALSE(
      CallableSource("void f(local int* a); void f(local int* a) { barrier(1); }" + kernel, "-DN=3")
          .cooperates("k"));
}

TEST(CallableSource, RefusesLocalVariablesThatWouldChangeTheirMeaning) {
  EXPECT_THAT([] { CallableSource("kernel void k() {\n#undef N\nlocal int a[N]; }").write({}); },
              fails_with("changes a macro before its local variable 'a'"));
  EXPECT_THAT([] { CallableSource("kernel void k() { local int x; x = v.x; }").write({}); },
              fails_with("both named 'x'"));
}

TEST(KernelText, SurvivesASourceThatIsCutAnywhere) {
  const std::string source =
      R"cl(__attribute__((x(1))) kernel void k(local int* p) { local int a[2]; f(")"); } #define)cl";
  for (std::size_t length = 0; length <= source.size(); ++length) {
    for (const std::string& part : {source.substr(0, length), source.substr(length)}) {
      EXPECT_THAT(cuda::to_cuda_source(part), HasSubstr("#line 1"));
      EXPECT_LE(CallableSource(part).write({}).size(), 400);
    }
  }
}

TEST(CudaDialect, KeepsCudasOwnNamesAndTranslatesOptions) {
  EXPECT_THAT(cuda::to_cuda_source("__global__ void k() { int local, global; }"),
              HasSubstr("{ int local, global; }"));
  EXPECT_EQ(cuda::to_cuda_options("-D A=1 -cl-std=CL1.2 -cl-fast-relaxed-math"),
            "-DA=1 --use_fast_math ");
}

TEST(CudaDialect, KeepsOpenclsCharSignedOnEveryHost) {
  EXPECT_THAT(cuda::to_cuda_source("char a; unsigned char b; char unsigned c; char4 d;"),
              HasSubstr("signed char a; unsigned char b; char unsigned c; char4 d;"));
}

class ExampleOnCuda : public WithNvrtc, public testing::WithParamInterface<std::string> {
 protected:
  static std::string compile(const std::string& source) {
    return cuda::compile_to_binary(cuda::to_cuda_source(source), "", 90);
  }
};

TEST_P(ExampleOnCuda, CompilesWholeInSlicesAndResident) {
  const LoopDescription loop =
      load_loop(TACTUS_SOURCE_DIR "/examples/" + GetParam() + "/loop.json");
  EXPECT_THAT(compile(slice_source(loop, {}, 0).text), HasSubstr(loop.kernels.front().name));
  const std::vector<cuda::Signature> signatures = cuda::read_signatures(loop.source);
  std::vector<KernelFacts> facts;
  facts.reserve(loop.kernels.size());
  for (const KernelDescription& kernel : loop.kernels) {
    facts.push_back(
        {std::ranges::find(signatures, kernel.name, &cuda::Signature::name)->parameters, 1024});
  }
  const CallableSource source(loop.source);
  const ResidentLayout layout = lay_out_resident(loop, source, facts, {132, 256, 16384, true});
  EXPECT_EQ(layout.is_one_warp, GetParam() == "echo" || GetParam() == "pendulum");
  EXPECT_EQ(layout.groups > 1, GetParam() == "mpc" || GetParam() == "blur");
  const std::string text = write_resident_source(loop, source, facts, layout).text;
  EXPECT_THAT(compile(text), HasSubstr(ResidentSource::name));
  EXPECT_EQ(cuda::read_signatures(text).size(), 1);
}

TEST_F(ExampleOnCuda, CudasOwnIdsAreReplacedUnlessTheSourceHasMacrosOfThem) {
  LoopDescription loop{.source = R"(
    #ifndef get_group_id
    #define get_group_id(d) blockIdx.x
    #endif
    extern "C" __global__ void k(int* out) { out[get_group_id(0)] = gridDim.x; })"};
  EXPECT_THAT(slice_source(loop, {}, 0).text, HasSubstr("#define gridDim tactus_gridDim()"));
  EXPECT_THAT(compile(slice_source(loop, {}, 0).text), HasSubstr("ELF"));
  loop.source += "\n#undef gridDim";
  EXPECT_THAT([&] { compile(slice_source(loop, {}, 0).text); },
              fails_with("defines or tests the macro gridDim"));
}

INSTANTIATE_TEST_SUITE_P(Each, ExampleOnCuda,
                         testing::Values("echo", "pendulum", "blur", "motors", "kalman", "mpc"));

TEST(IdlePolls, AllowForTheWordsThatACpuLoadsInTurn) {
  const auto polls = [](device::DeviceType type, std::size_t words, std::size_t items,
                        Nanoseconds period = {}) {
    const ResidentLayout layout{.group_items = items,
                                .mailbox = {.inputs = {{.words = words}, {.words = 100}}}};
    return idle_polls(layout, type, period, 2400);
  };
  EXPECT_EQ(polls(device::DeviceType::cpu, 1, 1), 2400);
  EXPECT_EQ(polls(device::DeviceType::cpu, 3, 1), 800);
  EXPECT_EQ(polls(device::DeviceType::cpu, 1000, 1), 300);
  EXPECT_EQ(polls(device::DeviceType::cpu, 17, 16), 1200);
  EXPECT_EQ(polls(device::DeviceType::cpu, 1000, 1, std::chrono::seconds(1)), 1200);
  EXPECT_EQ(polls(device::DeviceType::gpu, 1000, 32), 2400);
}

}  // namespace
}  // namespace tactus::rtexec
