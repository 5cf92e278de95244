{
  "format": "tactus-profile",
  "version": 1,
  "device_name": "NVIDIA H200",
  "driver_version": "580.178.04",
  "granularity_bytes": 512,
  "pool_bytes": 2097152,
  "fixed_pools": true,
  "large_multiple_bytes": 2097152,
  "large_overhead_bytes": 0,
  "lazy": true,
  "evidence": {
    "granularity_bytes": "the common factor of 255 gaps between small buffers' addresses",
    "large_multiple_bytes": "explains all 39 charges for large buffers",
    "large_overhead_bytes": "the least that any of them cost above its size",
    "lazy": "39 of 39 large buffers were charged only at first use",
    "pool_bytes": "14 of 14 steps of the counter, for 2 KiB and 56 KiB buffers alike"
  },
  "validation": {
    "operations": 400,
    "peak_bytes": 25165824,
    "predicted_peak_bytes": 25165824,
    "max_error_bytes": 0
  }
}
