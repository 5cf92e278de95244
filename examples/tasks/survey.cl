// Work that keeps the whole device busy for a long time.
__kernel void survey(__global float* map, uint rounds) {
  float value = map[get_global_id(0)];
  for (uint round = 0; round < rounds; ++round) {
    value = 3.9f * value * (1 - value);
  }
  map[get_global_id(0)] = value;
}
