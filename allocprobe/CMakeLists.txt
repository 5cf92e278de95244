tactus_module(allocprobe
  SOURCES experiments/blocks.cpp experiments/classes.cpp experiments/context.cpp
          experiments/heap.cpp experiments/large.cpp experiments/layout.cpp
          experiments/padding.cpp experiments/policy.cpp experiments/rig.cpp
          experiments/validation.cpp
          inference/elimination.cpp inference/latency.cpp inference/sequences.cpp
          inference/shapes.cpp
          report/comparison.cpp report/costs.cpp report/html.cpp report/summary.cpp
          probe.cpp profile_cache.cpp
  USES tactus_device tactus_formats)
