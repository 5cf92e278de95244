#include <nlohmann/json.hpp>

#include "allocprobe/report/comparison.hpp"
#include "allocprobe/report/html.hpp"
#include "core/base/arithmetic.hpp"
#include "core/formats/profile_file.hpp"
#include "tests/unit/errors.hpp"
#include "tests/unit/files.hpp"

namespace tactus {
namespace {

using model::Rules;
using testing::HasSubstr;
using Profiles = FileTest;

TEST_F(Profiles, Version1OpensAndSurvivesSaving) {
  const Path copy = file_with("");
  save_profiles(copy, load_profiles(sample("v1.profile")));
  const Profile profile = load_profiles(copy).at(0);
  EXPECT_EQ(profile.kind, "buffer");
  EXPECT_EQ(profile.rules.layout, model::Layout::pools);
  EXPECT_EQ(profile.rules.granularity_bytes, 512);
  EXPECT_EQ(profile.rules.pool_bytes, 2 * mib);
  EXPECT_EQ(profile.rules.large_multiple_bytes, 2 * mib);
  EXPECT_TRUE(profile.rules.lazy);
  EXPECT_TRUE(profile.can_predict());
  EXPECT_FALSE(profile.knows(&Rules::fit));
  EXPECT_EQ(profile.validation.value().operations, 400);
  EXPECT_THAT(profile.findings.at("pool_bytes").evidence, HasSubstr("14 of 14"));
}

TEST_F(Profiles, Version2OpensWhole) {
  const ProfileSet profiles = load_profiles(sample("v2.profile"));
  const Path copy = file_with("");
  save_profiles(copy, profiles);
  // Rules that are newer than the sample are null in the copy.
  for (const Json& change :
       Json::diff(Json::parse(read_file(sample("v2.profile"))), Json::parse(read_file(copy)))) {
    EXPECT_TRUE(change.at("op") == "add" && change.at("value").is_null()) << change.at("path");
  }
  EXPECT_EQ(find_kind(profiles, "stream-ordered")->rules.layout, model::Layout::chunked_heap);
}

TEST_F(Profiles, AnUnknownPropertyIsNullAndKeepsItsAssumedValue) {
  Profile profile;
  profile.rules.fit = model::Fit::worst;
  profile.leave_unknown(property_of(&Rules::fit), "two fit");
  const Path path = file_with("");
  save_profiles(path, {profile});
  EXPECT_TRUE(Json::parse(read_file(path)).at("fit").is_null());
  const Profile loaded = load_profiles(path).at(0);
  EXPECT_EQ(loaded.rules, profile.rules);
  EXPECT_FALSE(loaded.knows(&Rules::fit));
}

TEST_F(Profiles, AValueThatTheModelCannotUseIsRefusedByName) {
  const auto load_with = [&](const char* key, const Json& value) {
    Json document = Json::parse(read_file(sample("v2.profile")));
    document[key] = value;
    return [path = file_with(document.dump())] { load_profiles(path); };
  };
  EXPECT_THAT(load_with("granularity_bytes", 0), fails_with("granularity_bytes"));
  EXPECT_THAT(load_with("fit", "bets"), fails_with("did you mean 'best'?"));
  EXPECT_THAT(load_with("block_sizes_bytes", {512, 256}), fails_with("must ascend"));
  EXPECT_THAT(load_with("kind", "pinned"), fails_with("stands twice"));
  EXPECT_THAT(load_with("version", 3), fails_with("format version 3"));
}

TEST_F(Profiles, AComparisonNamesWhatChanged) {
  const ProfileSet before = load_profiles(sample("v2.profile"));
  ProfileSet after = before;
  after[0].rules.context_bytes += mib;
  after.pop_back();
  EXPECT_TRUE(allocprobe::compare(before, after).same);
  EXPECT_THAT(allocprobe::compare(before, after).text, HasSubstr("not compared"));

  after[1].rules.pool_bytes += 1;
  after[0].leave_unknown(property_of(&Rules::fit), "");
  const allocprobe::Comparison comparison = allocprobe::compare(before, after);
  EXPECT_FALSE(comparison.same);
  EXPECT_EQ(comparison.document->at("differences").size(), 2);
  EXPECT_THAT(comparison.text, testing::ContainsRegex("pool size +2 MiB +2097153 B"));
  EXPECT_THAT(comparison.text, testing::ContainsRegex("fit policy +best +unknown"));
}

TEST_F(Profiles, TheSameRulesAreNotEnoughIfTheyNoLongerPredictOrWereDisturbed) {
  const ProfileSet sound = load_profiles(sample("v2.profile"));
  ProfileSet inexact = sound;
  inexact[0].validation->max_error_bytes = mib;
  EXPECT_FALSE(allocprobe::compare(sound, inexact).same);
  EXPECT_TRUE(allocprobe::compare(inexact, sound).same);
  ProfileSet disturbed = sound;
  disturbed[0].disturbed = true;
  EXPECT_THAT(allocprobe::compare(disturbed, sound).text, HasSubstr("not to be trusted"));
}

TEST_F(Profiles, TextStaysTextOnThePage) {
  Profile profile = load_profiles(sample("v2.profile")).at(0);
  const std::string markup = "<script>";
  profile.device_name = profile.kind = profile.counter = markup;
  profile.findings.at("fit").evidence = markup;
  profile.notes = {markup};
  const std::string page = allocprobe::render_html({profile});
  EXPECT_THAT(page, testing::Not(HasSubstr(markup)));
  EXPECT_THAT(page, HasSubstr("<polyline"));
}

}  // namespace
}  // namespace tactus
