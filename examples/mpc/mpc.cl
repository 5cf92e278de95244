// Model-predictive control by sampling (MPPI): a car tries many noisy versions of its plan, and
// moves the plan towards the cheap ones. The noise is a hash, so it is never stored.

#define SAMPLES 4096
#define HORIZON 32
// Steering and acceleration for each step ahead.
#define ENTRIES (2 * HORIZON)
#define ITEMS 256
#define STEP 0.05f
#define TEMPERATURE 4.0f

float noise(uint tick, uint sample, uint entry) {
  uint bits = ((tick * SAMPLES + sample) * ENTRIES + entry) * 0x9E3779B9u;
  bits = (bits ^ bits >> 15) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return (float)(bits >> 8) / 16777216.0f - 0.5f;
}

// Gives every work-item the least, or else the sum, of all their values.
float combine(__local float* shared, float value, bool takes_least) {
  const uint item = get_local_id(0);
  shared[item] = value;
  for (uint width = ITEMS / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < width) {
      const float other = shared[item + width];
      shared[item] = takes_least ? fmin(shared[item], other) : shared[item] + other;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared[0];
}

__kernel void roll_out(__global const float* car, __global const float* plan,
                       __global const uint* tick, __global float* costs) {
  const uint sample = get_global_id(0);
  float x = car[0];
  float y = car[1];
  float heading = car[2];
  float speed = car[3];
  float cost = 0;
  for (uint ahead = 0; ahead < HORIZON; ++ahead) {
    const float steering = plan[2 * ahead] + 0.6f * noise(*tick, sample, 2 * ahead);
    speed += STEP * (plan[2 * ahead + 1] + 4 * noise(*tick, sample, 2 * ahead + 1));
    heading += STEP * speed * steering / 2.5f;
    x += STEP * speed * cos(heading);
    y += STEP * speed * sin(heading);
    const float off_road = y - 2 * sin(0.2f * x);
    cost += 10 * off_road * off_road + (speed - 5) * (speed - 5) + steering * steering;
  }
  costs[sample] = cost;
}

__kernel void weigh(__global const float* costs, __global float* weights) {
  __local float for_least[ITEMS];
  __local float for_total[ITEMS];
  float least = MAXFLOAT;
  for (uint sample = get_local_id(0); sample < SAMPLES; sample += ITEMS) {
    least = fmin(least, costs[sample]);
  }
  least = combine(for_least, least, true);
  float total = 0;
  for (uint sample = get_local_id(0); sample < SAMPLES; sample += ITEMS) {
    total += exp((least - costs[sample]) / TEMPERATURE);
  }
  total = combine(for_total, total, false);
  for (uint sample = get_local_id(0); sample < SAMPLES; sample += ITEMS) {
    weights[sample] = exp((least - costs[sample]) / TEMPERATURE) / total;
  }
}

// One work-group for each entry of the plan.
__kernel void improve(__global const float* weights, __global const float* plan,
                      __global const uint* tick, __global float* better) {
  __local float shared[ITEMS];
  const uint entry = get_group_id(0);
  float shift = 0;
  for (uint sample = get_local_id(0); sample < SAMPLES; sample += ITEMS) {
    shift += weights[sample] * noise(*tick, sample, entry);
  }
  shift = combine(shared, shift, false);
  if (get_local_id(0) == 0) {
    better[entry] = plan[entry] + (entry % 2 == 0 ? 0.6f : 4.0f) * shift;
  }
}

__kernel void advance(__global const float* better, __global float* plan, __global uint* tick,
                      __global float* control) {
  const uint entry = get_global_id(0);
  plan[entry] = entry + 2 < ENTRIES ? better[entry + 2] : 0;
  if (entry < 2) {
    control[entry] = better[entry];
  }
  if (entry == 0) {
    *tick += 1;
  }
}
