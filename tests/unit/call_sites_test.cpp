#include <gmock/gmock.h>

#include "memtrace/analyze/frames.hpp"
#include "memtrace/findings/suppressions.hpp"
#include "memtrace/record/python_code.hpp"
#include "tests/unit/errors.hpp"
#include "tests/unit/files.hpp"

namespace tactus::memtrace {
namespace {

TEST(Names, FunctionsLoseAllButTheirScopesAndName) {
  const std::map<std::string, std::string> cases{
      {"main", "main"},
      {"(anonymous namespace)::load(int)", "load"},
      {"void (anonymous namespace)::load<int>(int)", "load"},
      {"at::(anonymous namespace)::load(int) [clone .cold]", "at::load"},
      {"std::vector<int, std::allocator<int> > a::B<((3)>(2))>::get<float>() const &", "a::B::get"},
      {"a::B<int>::operator()(std::pair<int, int>) const", "a::B::operator()"},
      {"a::B::operator<(a::B const&)", "a::B::operator<"},
      {"bool a::operator<< <int>(a::B<int>&)", "a::operator<<"},
      {"a::B::operator->()", "a::B::operator->"},
      {"a::B::operator bool() const", "a::B::operator bool"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"a::B::~B()", "a::B::~B"},
      {"a::name[abi:cxx11](int)", "a::name"},
      {"run(int)::{lambda()#3}::operator()() const::{lambda(float)#1}::operator()(float) const",
       "run::lambda"},
      {"unbalanced<(", "unbalanced"}};
  for (const auto& [name, expected] : cases) {
    EXPECT_EQ(short_function_name(name), expected) << name;
  }
}

TEST(Names, AKernelKeepsTheOperationThatItsTemplateWasGiven) {
  EXPECT_EQ(readable_name(
                "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<"
                "at::native::direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda()#3}::"
                "operator()() const::{lambda(float)#1}>(at::TensorIteratorBase&)::{lambda(int)#1}>"
                "(int, at::native::gpu_kernel_impl_nocast<int>(int)::{lambda(int)#1})"),
            "at::native::elementwise_kernel<direct_copy_kernel_cuda>");
  EXPECT_EQ(readable_name("void at::vectorized<4, at::BinaryFunctor<c10::Half, unsigned int, "
                          "at::binary::MulFunctor<float> >, std::array<char*, 3ul> >(int)"),
            "at::vectorized<MulFunctor>");
  EXPECT_EQ(readable_name("_ZN7filters5scaleIfEEvPT_i"), "filters::scale");
  EXPECT_EQ(readable_name("clEnqueueReadBuffer"), "clEnqueueReadBuffer");
}

TEST(Names, InstancesOfOneTemplateStayApart) {
  const std::string as_float = "void k<Add<float>, std::array<char*, 3ul>, 128, 4>(int)";
  const std::string as_double = "void k<Add<double>, std::array<char*, 3ul>, 128, 4>(int)";
  const auto names = distinct_names(
      {"_ZN7filters5scaleIfEEvPT_i", "_ZN7filters5scaleIdEEvPT_i", as_float, as_double});
  EXPECT_EQ(names.at("_ZN7filters5scaleIfEEvPT_i"), "filters::scale<float>");
  EXPECT_EQ(names.at("_ZN7filters5scaleIdEEvPT_i"), "filters::scale<double>");
  EXPECT_THAT(names.at(as_float), testing::MatchesRegex("k<Add>#[0-9a-f]{4}"));
  EXPECT_NE(names.at(as_float), names.at(as_double));
}

Frame python_frame(const std::string& function, const std::string& file) {
  return {.source = {function, file, 7}, .is_script = true};
}

TEST(Folding, AScriptsLineComesWithTheOutermostPublicCall) {
  const std::string torch = "/opt/env/lib/python3.12/site-packages/torch/";
  std::vector<Frame> stack{
      {torch + "lib/libc10_cuda.so", 1, {"c10::allocate(unsigned long)"}},
      {"/opt/env/bin/python3.12", 2, {"cfunction_call", "/build/methodobject.c", 537}},
      python_frame("Linear.forward", torch + "nn/linear.py"),
      python_frame("Module._call_impl", torch + "nn/module.py"),
      python_frame("<module>", "/home/user/points.py"),
      python_frame("run_path", "<frozen runpy>"),
      python_frame("Thread.run", "/opt/env/lib/python3.12/threading.py")};
  const FoldedStack folded = fold_libraries(stack);
  ASSERT_EQ(folded.frames.size(), 1);
  EXPECT_EQ(describe(folded.frames[0]), "<module> at points.py:7");
  EXPECT_EQ(folded.library_call, "Linear.forward");

  stack.erase(stack.begin() + 4);
  EXPECT_EQ(describe(fold_libraries(stack).frames[0]), "Linear.forward at linear.py:7");
}

TEST(Folding, AProgramWithoutLinesIsStillToldFromItsLibraries) {
  const FoldedStack folded =
      fold_libraries({{"/usr/lib/libopencv_core.so", 1, {"cv::UMat::create(int)"}},
                      {"/usr/lib/libopencv_imgproc.so", 2, {"cv::Sobel(int)"}},
                      {"/home/user/edges", 16, {"main"}}});
  EXPECT_EQ(describe(folded.frames.at(0)), "main at edges+0x10");
  EXPECT_EQ(folded.library_call, "cv::Sobel");
}

TEST(PythonCodes, AnAddressThatIsUsedAgainGivesTheNewCode) {
  // Two units one line on, one with no line, and one three lines back.
  CodeView view{{"a.py"}, {"f"}, {"\xd9\x00\x00\xf8\xe8\x07", 6}, 10};
  const PythonCode& first = intern_code(&view, view);
  EXPECT_THAT(first.lines, testing::ElementsAre(11, 11, 0, 8));
  view.file = {"\xe9.py"};
  EXPECT_EQ(intern_code(&view, view).file, "\xc3\xa9.py");
  view.file = {"a.py"};
  EXPECT_EQ(&intern_code(&view, view), &first);
}

class SuppressionFile : public FileTest {};

TEST_F(SuppressionFile, TakesCommentsSpacesAndAnyLineEnds) {
  const std::vector<SuppressionRule> rules = read_suppressions(
      file_with("\xEF\xBB\xBF# why\r\n\r\n Leak : cv::Sobel # ours\r\n*:k<Add>#3fa2\r"));
  ASSERT_EQ(rules.size(), 2);
  EXPECT_EQ(rules[0].kind, FindingKind::leak);
  EXPECT_EQ(rules[0].glob, "*cv::Sobel*");
  EXPECT_THAT(rules[0].place, testing::EndsWith("file:3"));
  EXPECT_EQ(rules[1].kind, std::nullopt);
  EXPECT_EQ(rules[1].glob, "*k<Add>#3fa2*");
}

TEST_F(SuppressionFile, NamesTheLineOfAMistake) {
  EXPECT_THAT([&] { read_suppressions(file_with("\nleak main")); },
              fails_with(":2: 'leak main' is no rule"));
  EXPECT_THAT([&] { read_suppressions(file_with("leaks:main")); }, fails_with("did you mean"));
  EXPECT_THAT([&] { read_suppressions(file_with("leak: # all")); }, fails_with("has no pattern"));
}

TEST_F(SuppressionFile, AFindingGoesOnlyIfAllItsStacksMatch) {
  trace::Trace trace{.processes = {{}}};
  trace::Process& process = trace.processes[0];
  process.texts = {"", "a.py", "load", "step"};
  process.frames.resize(3);
  process.script_frames = {{1, {0, 1, 2, 5}}, {2, {0, 1, 3, 9}}};
  const auto suppressed_by = [&](const char* rules) {
    std::vector<Finding> findings{{.stacks = {{0, 1}, {0, 2}}, .own_site = CallSite{}}};
    return suppress(read_suppressions(file_with(rules)), trace, Symbolizer(trace), {}, findings)
        .findings;
  };
  EXPECT_EQ(suppressed_by("leak:load"), 0);
  EXPECT_EQ(suppressed_by("leak:load\nleak:a.py:9"), 1);
}

}  // namespace
}  // namespace tactus::memtrace
