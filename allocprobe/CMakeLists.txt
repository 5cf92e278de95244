tactus_module(allocprobe
  SOURCES experiments.cpp inference.cpp probe.cpp profile_cache.cpp summary.cpp
  USES tactus_device tactus_formats)
