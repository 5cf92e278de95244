#include "core/device/work_item_ids.hpp"

#include <gmock/gmock.h>

#include "core/base/files.hpp"
#include "core/device/build_options.hpp"
#include "core/device/included_files.hpp"

namespace tactus::device {
namespace {

constexpr std::string_view own_group_id = "size_t tactus_get_group_id(uint d) { return d; }";

TEST(BuildOptions, AreSplitOutsideQuotes) {
  const std::vector<BuildOption> options = split_options(R"( -w -D F(x)=\"x\" -I"a b"  -U)");
  ASSERT_EQ(options.size(), 4);
  EXPECT_EQ(options[0].flag, "");
  EXPECT_EQ(options[1].macro_name(), "F");
  EXPECT_EQ(options[1].unquoted(), "F(x)=\"x\"");
  EXPECT_EQ(options[2].flag, "-I");
  EXPECT_EQ(options[2].unquoted(), "a b");
  EXPECT_EQ(options[3].value, "");
}

TEST(WorkItemIds, OnlyTheReplacedNamesChangeAndOnlyInCode) {
  const KernelSource source = replace_id_functions(
      {own_group_id}, "\xef\xbb\xbf#include <get_group_id.h>\nget_group_id(get_local_id(0))",
      R"x(-I get_group_id -Uget_group_id -D "G=1 + get_group_id(0)")x");
  EXPECT_THAT(source.text, testing::EndsWith("\n#line 1\n#include <get_group_id.h>\n"
                                             "tactus_get_group_id(get_local_id(0))"));
  EXPECT_EQ(source.options,
            R"x(-I get_group_id -Utactus_get_group_id -D "G=1 + tactus_get_group_id(0)")x");
}

TEST(WorkItemIds, AnIncludedFileIsFollowedThroughAMacroOrRefused) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "tests.h", "#include \"tests.h\"\n#if defined(get_group_id)\n#endif");
  write_file(folder.path() / "uses.h", "#define G get_group_id(0)\n#undef get_local_id\n");
  const auto obstacle = [&](std::string_view source, const std::string& options = "") {
    return replace_id_functions({own_group_id}, source, options + " -I" + folder.path().string())
        .obstacle;
  };
  const auto is_tested = testing::HasSubstr("tests.h defines or tests the macro get_group_id");
  EXPECT_EQ(obstacle("#include <uses.h>\n#include <absent.h>"), "");
  EXPECT_THAT(obstacle("#define FILE \"tests.h\"\n#include FILE"), is_tested);
  EXPECT_THAT(obstacle("#include FILE", "-DFILE=\\\"tests.h\\\""), is_tested);
  EXPECT_THAT(obstacle("#define TEXT(a) #a\n#include TEXT(uses.h)"),
              testing::HasSubstr("by way of 'TEXT'"));
}

TEST(WorkItemIds, ANameThatPassesThroughAStringIsRefused) {
  const auto obstacle = [](const std::string& source) {
    const std::string macros =
        "#define TEXT(a) #a\n#define CHECK(a) puts(TEXT(a))\n#define JOIN(a, b) a##b\n";
    return replace_id_functions({own_group_id}, macros + source, "-DG=get_group_id(0)").obstacle;
  };
  const auto is_quoted = testing::HasSubstr("turn get_group_id into a string");
  EXPECT_EQ(obstacle("CHECK(get_local_id(0)); JOIN(G, ); f(G);"), "");
  EXPECT_THAT(obstacle("sizeof(TEXT(get_group_id(0)));"), is_quoted);
  EXPECT_THAT(obstacle("CHECK(1 + (G));"), is_quoted);
  EXPECT_EQ(obstacle("#pragma push_macro(\"G\")\n#undef G"), "");
  EXPECT_THAT(obstacle("#pragma push_macro(\"get_group_id\")\n#define get_group_id(d) 7"),
              testing::HasSubstr("push_macro"));
}

TEST(IncludedFiles, AQuotedNameIsFoundBesideTheSource) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "a.h", "");
  const std::string others = "\n// #include \"a.h\"\n#include <a.h>\n#include \"b.h\"";
  EXPECT_EQ(with_includes_beside("# include \"a.h\"" + others, folder.path() / "k.cl"),
            "# include \"" + (folder.path() / "a.h").string() + '"' + others);
}

}  // namespace
}  // namespace tactus::device
