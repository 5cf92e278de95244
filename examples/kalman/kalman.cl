// A Kalman filter that carries its covariance along, and state feedback on its estimate. One
// work-group does it all. Sensor m reads state 2m, so the sensors can be taken in one at a time,
// with no matrix to invert.

#define STATES 32
#define SENSORS 8
#define FORCES 4
#define ITEMS 256
#define PROCESS_NOISE 1e-6f
#define SENSOR_NOISE 1e-4f
// The spare column keeps a column's elements in different banks of local memory.
#define ROW (STATES + 1)
#define FOR_ENTRIES for (uint entry = item; entry < STATES * STATES; entry += ITEMS)

__kernel void estimate_and_control(__global const float* measured, __global const float* dynamics,
                                   __global const float* actuation, __global const float* gain,
                                   __global float* estimate, __global float* covariance,
                                   __global float* force) {
  __local float a[STATES * ROW];
  __local float p[STATES * ROW];
  __local float product[STATES * ROW];
  __local float x[STATES];
  __local float column[STATES];
  __local float surprise;
  const uint item = get_local_id(0);

  FOR_ENTRIES {
    a[entry / STATES * ROW + entry % STATES] = dynamics[entry];
    p[entry / STATES * ROW + entry % STATES] = covariance[entry];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Predict: x = A x + B u, and P = A P A' + Q.
  if (item < STATES) {
    float sum = 0;
    for (uint k = 0; k < STATES; ++k) {
      sum += a[item * ROW + k] * estimate[k];
    }
    for (uint k = 0; k < FORCES; ++k) {
      sum += actuation[item * FORCES + k] * force[k];
    }
    x[item] = sum;
  }
  FOR_ENTRIES {
    float sum = 0;
    for (uint k = 0; k < STATES; ++k) {
      sum += a[entry / STATES * ROW + k] * p[k * ROW + entry % STATES];
    }
    product[entry / STATES * ROW + entry % STATES] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_ENTRIES {
    float sum = entry / STATES == entry % STATES ? PROCESS_NOISE : 0;
    for (uint k = 0; k < STATES; ++k) {
      sum += product[entry / STATES * ROW + k] * a[entry % STATES * ROW + k];
    }
    p[entry / STATES * ROW + entry % STATES] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Correct.
  for (uint sensor = 0; sensor < SENSORS; ++sensor) {
    if (item < STATES) {
      column[item] = (p[item * ROW + 2 * sensor] + p[2 * sensor * ROW + item]) / 2;
    }
    if (item == 0) {
      surprise = measured[sensor] - x[2 * sensor];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const float weight = 1 / (column[2 * sensor] + SENSOR_NOISE);
    if (item < STATES) {
      x[item] += column[item] * weight * surprise;
    }
    FOR_ENTRIES {
      p[entry / STATES * ROW + entry % STATES] -=
          column[entry / STATES] * column[entry % STATES] * weight;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }

  FOR_ENTRIES {
    const uint i = entry / STATES;
    const uint j = entry % STATES;
    // Rounding would otherwise make it less and less symmetric.
    covariance[entry] = (p[i * ROW + j] + p[j * ROW + i]) / 2;
  }
  if (item < STATES) {
    estimate[item] = x[item];
  }
  if (item < FORCES) {
    float sum = 0;
    for (uint k = 0; k < STATES; ++k) {
      sum -= gain[item * STATES + k] * x[k];
    }
    force[item] = sum;
  }
}
