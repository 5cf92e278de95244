// Each kind of finding has a program that plants it, and a near one that must stay silent.

#include "tests/unit/findings_fixture.hpp"

namespace tactus::memtrace {
namespace {

TEST_F(Findings, NoneInATidyLoop) {
  const Handle in = make();
  const Handle out = make();
  for (char step = 0; step < 20; ++step) {
    upload(in, Bytes(1000, step));
    launch({in, out});
    download(out, twos);
  }
  release({in, out});
  EXPECT_THAT(report().findings, testing::IsEmpty());
}

TEST_F(Findings, Leak) {
  launch({make(3 * mib)});
  EXPECT_EQ(at_stake(FindingKind::leak).bytes, 3 * mib);
}

TEST_F(Findings, NoLeakIfReleasedAtTheVeryEnd) {
  release({make()});
  EXPECT_FALSE(finds(FindingKind::leak));
}

TEST_F(Findings, Unused) {
  release({make(3 * mib)});
  EXPECT_EQ(at_stake(FindingKind::unused).bytes, 3 * mib);
}

TEST_F(Findings, NotUnusedIfAPartOfItIsUsed) {
  launch({make(kib, false, make())});
  EXPECT_FALSE(finds(FindingKind::unused));
}

TEST_F(Findings, LoopAllocation) {
  for (int step = 0; step < 10; ++step) {
    const Handle temporary = make();
    launch({temporary});
    release({temporary});
  }
  const Tally found = at_stake(FindingKind::loop_allocation);
  EXPECT_THAT(found, testing::FieldsAre(9, 18 * mib, 90));
}

TEST_F(Findings, NoLoopAllocationInALoopThatSetsUp) {
  for (int layer = 0; layer < 10; ++layer) {
    upload(make(), ones);
  }
  EXPECT_FALSE(finds(FindingKind::loop_allocation));
}

TEST_F(Findings, EarlyAllocation) {
  const Handle later = make(2 * mib);
  const Handle first = make(8 * mib);
  launch({first});
  release({first});
  launch({later});
  EXPECT_EQ(at_stake(FindingKind::early_allocation).bytes, 2 * mib);
  EXPECT_FALSE(finds(FindingKind::late_free));
}

TEST_F(Findings, NotEarlyOrLateIfAllAreNeededAtOnce) {
  const Handle in = make();
  const Handle out = make();
  upload(in, ones);
  launch({in, out});
  download(out, twos);
  release({in, out});
  EXPECT_FALSE(finds(FindingKind::early_allocation));
  EXPECT_FALSE(finds(FindingKind::late_free));
}

TEST_F(Findings, LateFree) {
  const Handle done = make(2 * mib);
  launch({done});
  launch({make(8 * mib)});
  release({done});
  EXPECT_EQ(at_stake(FindingKind::late_free).bytes, 2 * mib);
  EXPECT_FALSE(finds(FindingKind::early_allocation));
  EXPECT_FALSE(finds(FindingKind::reusable));
}

TEST_F(Findings, Idle) {
  const Handle waiting = make(4 * mib);
  launch({waiting});
  const Handle busy = make();
  for (int step = 0; step < 20; ++step) {
    launch({busy});
  }
  release({busy});
  launch({waiting});
  EXPECT_EQ(at_stake(FindingKind::idle).bytes, 4 * mib);
}

TEST_F(Findings, NotIdleIfEachIterationUsesIt) {
  const Handle seldom = make();
  const Handle busy = make();
  for (int step = 0; step < 100; ++step) {
    launch({step % 10 == 0 ? seldom : busy});
  }
  EXPECT_FALSE(finds(FindingKind::idle));
}

TEST_F(Findings, Reusable) {
  const Handle first = make(4 * mib);
  const Handle second = make(3 * mib);
  launch({first});
  launch({second});
  EXPECT_EQ(at_stake(FindingKind::reusable).bytes, 3 * mib);
}

TEST_F(Findings, NotReusableIfTheirUsesInterleave) {
  const Handle first = make();
  const Handle second = make();
  for (const Handle buffer : {first, second, first}) {
    launch({buffer});
  }
  EXPECT_FALSE(finds(FindingKind::reusable));
}

TEST_F(Findings, RoundingWaste) {
  launch({make(2 * mib + 1)});
  EXPECT_EQ(at_stake(FindingKind::rounding_waste).bytes, 2 * mib - 1);
}

TEST_F(Findings, NoRoundingWasteWhereItIsSlight) {
  launch({make(40 * mib + 1), make(100)});
  EXPECT_FALSE(finds(FindingKind::rounding_waste));
}

TEST_F(Findings, RedundantUploadsAndDownloads) {
  const Handle constants = make(2 * mib, true);
  const Handle result = make();
  for (int step = 0; step < 3; ++step) {
    upload(constants, ones);
    launch({constants, result});
  }
  download(result, twos);
  download(result, twos);
  EXPECT_THAT(at_stake(FindingKind::redundant_transfer), testing::FieldsAre(3, 3000, 300));
}

TEST_F(Findings, RepeatedUploadsToWhatKernelsMayWriteAreUncertain) {
  const Handle constants = make();
  for (int step = 0; step < 5; ++step) {
    upload(constants, ones);
    launch({constants});
  }
  release({constants});
  EXPECT_FALSE(report().findings.at(0).is_certain);
}

TEST_F(Findings, NoRedundancyInResettingASumOrInPolling) {
  const Handle sum = make();
  for (int step = 0; step < 5; ++step) {
    upload(sum, ones);
    launch({sum});
    transfer(CommandKind::download, sum, twos, 0, this);
    transfer(CommandKind::download, sum, twos, 0, this);
  }
  EXPECT_FALSE(finds(FindingKind::redundant_transfer));
}

TEST_F(Findings, NoRedundancyInRelayingWhatADownloadHasYetToBring) {
  const Handle from = make();
  const Handle to = make(2 * mib, true);
  for (int step = 0; step < 5; ++step) {
    launch({from, to});
    download(from, ones);
    upload(to, ones);
  }
  EXPECT_FALSE(finds(FindingKind::redundant_transfer));
}

TEST_F(Findings, AcrossQueuesReuseIsUncertain) {
  const Handle first = make();
  const Handle second = make();
  download(first, ones);
  transfer(CommandKind::download, second, twos, 0, this);
  const std::vector<Finding>& findings = report().findings;
  const auto reuse = std::ranges::find(findings, FindingKind::reusable, &Finding::kind);
  ASSERT_NE(reuse, findings.end());
  EXPECT_THAT(reuse->suggestion, testing::StartsWith("if the queues do not overlap"));
}

TEST_F(Findings, DeadWrites) {
  const Handle buffer = make();
  upload(buffer, ones);
  upload(buffer, twos);
  launch({buffer});
  upload(buffer, ones);
  release({buffer});
  EXPECT_THAT(at_stake(FindingKind::dead_write), testing::FieldsAre(2, 2000, 200));
}

TEST_F(Findings, NoDeadWriteIfItIsPartlyKeptOrReadThroughAPart) {
  const Handle buffer = make();
  const Handle part = make(kib, false, buffer);
  upload(buffer, ones);
  upload(buffer, twos, 500);
  release({buffer});
  launch({part});
  release({part});
  EXPECT_FALSE(finds(FindingKind::dead_write));
}

TEST_F(Findings, TransfersInSeveralPieces) {
  const Handle buffer = make(2 * mib, true);
  for (const Bytes& first_piece : {ones, twos}) {
    upload(buffer, first_piece);
    upload(buffer, ones, 1000);
    upload(buffer, twos, 2000);
  }
  launch({buffer});
  EXPECT_EQ(at_stake(FindingKind::dead_write).bytes, 1000);
  EXPECT_EQ(at_stake(FindingKind::redundant_transfer).bytes, 2000);
}

TEST_F(Findings, NoRedundancyInRestoringAPieceThatWasPartlyOverwritten) {
  const Handle buffer = make(2 * mib, true);
  upload(buffer, ones);
  upload(buffer, twos, 999);
  launch({buffer});
  upload(buffer, ones);
  EXPECT_FALSE(finds(FindingKind::redundant_transfer));
}

TEST_F(Findings, NoneByUsesBesideAnUnknownFunctionAndAllocatorsAreNamed) {
  opencl::Dispatch table{};
  table.clGetExtensionFunctionAddress = [](const char* name) -> void* {
    return const_cast<char*>(name);
  };
  add_trace_stage(table, TraceLevel::requested, recorder());
  for (const char* name : {"clDeviceMemAllocINTEL", "clGetMemAllocInfoINTEL"}) {
    EXPECT_EQ(table.clGetExtensionFunctionAddress(name), name);
  }
  recorder().unknown_call("clEnqueueRecordingQCOM");
  release({make()});
  EXPECT_FALSE(finds(FindingKind::unused));
  EXPECT_THAT(report().trace.processes[0].unknown_calls,
              testing::UnorderedElementsAre("clDeviceMemAllocINTEL", "clEnqueueRecordingQCOM"));
}

TEST_F(Findings, Mirrored) {
  const Handle buffer = make(ones.size());
  upload(buffer, ones);
  launch({buffer});
  download(buffer, ones);
  EXPECT_THAT(at_stake(FindingKind::mirrored), testing::FieldsAre(1, 1000, 200));
}

TEST_F(Findings, AFlagIsNotMirrored) {
  const Bytes flag(1);
  const Handle buffer = make(flag.size());
  upload(buffer, flag);
  launch({buffer});
  download(buffer, flag);
  EXPECT_FALSE(finds(FindingKind::mirrored));
}

TEST(TransferTime, LeavesOutTheWaitForKernels) {
  EXPECT_EQ(own_time_of_transfers({2, 1000, 300}), 300);
  EXPECT_EQ(own_time_of_transfers({2, 1000, 5'000'000'000}), 101'000);
}

TEST_F(Findings, EachListsItsOwnBuffersAndNotItsSites) {
  const Handle leaked = make();
  const Handle unused = make();
  const Handle written = make();
  launch({leaked});
  for (int turn = 0; turn < 3; ++turn) {
    upload(written, ones);
  }
  release({unused, written});
  std::map<FindingKind, std::vector<std::uint64_t>> ids;
  for (const Finding& finding : report().findings) {
    EXPECT_FALSE(finding.buffers.empty()) << name_of(finding.kind);
    for (const BufferId& buffer : finding.buffers) {
      ids[finding.kind].push_back(buffer.id);
    }
  }
  EXPECT_THAT(ids[FindingKind::leak], testing::ElementsAre(1));
  EXPECT_THAT(ids[FindingKind::unused], testing::ElementsAre(2));
  EXPECT_THAT(ids[FindingKind::redundant_transfer], testing::ElementsAre(3));
  EXPECT_THAT(ids[FindingKind::dead_write], testing::ElementsAre(3));
}

TEST_F(Findings, ALeakThatPilesUpGrowsAndListsItsFirstBuffers) {
  for (std::size_t step = 0; step < most_listed_buffers + 10; ++step) {
    launch({make(100)});
  }
  const Finding& first = report().findings.at(0);
  EXPECT_EQ(first.kind, FindingKind::leak);
  EXPECT_TRUE(first.grows);
  EXPECT_EQ(first.buffers.size(), most_listed_buffers);
}

TEST_F(Findings, ALeakThatIsOnlyHeldToTheEndRanksBelowASmallerSaving) {
  launch({make(8 * mib)});
  release({make(2 * mib)});
  const std::vector<Finding>& findings = report().findings;
  const auto leak = std::ranges::find(findings, FindingKind::leak, &Finding::kind);
  ASSERT_NE(leak, findings.end());
  EXPECT_FALSE(leak->grows);
  EXPECT_LT(std::ranges::find(findings, FindingKind::unused, &Finding::kind), leak);
}

TEST_F(Findings, NotMirroredWithTwoHostArrays) {
  const Handle buffer = make(ones.size());
  upload(buffer, ones);
  launch({buffer});
  download(buffer, twos);
  EXPECT_FALSE(finds(FindingKind::mirrored));
}

TEST_F(Findings, GrowthEvenIfAllIsReleasedInTheEnd) {
  std::vector<Handle> history;
  for (int step = 0; step < 21; ++step) {
    launch({history.emplace_back(make())});
  }
  for (const Handle buffer : history) {
    release({buffer});
  }
  EXPECT_EQ(at_stake(FindingKind::growth).bytes, 40 * mib);
}

TEST_F(Findings, NoGrowthInABoundedHistory) {
  std::array<Handle, 4> history{};
  for (int step = 0; step < 40; ++step) {
    release({history[step % 4]});
    launch({history[step % 4] = make()});
  }
  EXPECT_FALSE(finds(FindingKind::growth));
}

TEST_F(Findings, TheLargestGainComesFirst) {
  release({make(20 * mib)});
  launch({make(2 * mib)});
  const std::vector<Finding>& findings = report().findings;
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].kind, FindingKind::unused);
  EXPECT_GT(findings[0].gain, findings[1].gain);
}

TEST_F(Findings, TheSteadyLoopIsTheOuterOneBetweenStartUpAndShutDown) {
  const Handle buffer = make();
  for (const char* const name : {"load", "check", "load"}) {
    launch({buffer}, name);
  }
  for (int step = 0; step < 12; ++step) {
    for (const char* const name : {"begin", "inner", "inner", "inner", "inner", "end"}) {
      launch({buffer}, name);
    }
  }
  launch({buffer}, "save");
  const SteadyLoop loop = report().loop.value();
  EXPECT_EQ(loop.iterations, 12);
  EXPECT_EQ(loop.steps_per_iteration, 6);
  EXPECT_EQ(loop.start_time, report().calls[0].all[4].time);
}

TEST_F(Findings, NoSteadyLoopWhereNothingRepeats) {
  for (const char* const name : {"a", "b", "c", "a", "d", "b", "e", "f"}) {
    launch({}, name);
  }
  EXPECT_FALSE(report().loop.has_value());
}

}  // namespace
}  // namespace tactus::memtrace
