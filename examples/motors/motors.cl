// Field-oriented speed control of permanent-magnet motors, one for each work-item. Each array holds
// one quantity for all motors, and then the next.

#define PERIOD 50e-6f
#define SUPPLY 48.0f
#define INDUCTANCE 1e-3f
#define FLUX 0.02f
#define POLE_PAIRS 4.0f
#define ROOT_3 1.7320508f

// The integral is limited too, so that it does not wind up.
float regulate(float error, float* integral, float gain, float integral_gain, float limit) {
  *integral = clamp(*integral + integral_gain * PERIOD * error, -limit, limit);
  return clamp(gain * error + *integral, -limit, limit);
}

__kernel void control_motors(__global const float* measured, __global float* integrals,
                             __global float* duty) {
  const size_t motor = get_global_id(0);
  const size_t motors = get_global_size(0);
  const float current_a = measured[motor];
  const float current_b = measured[motors + motor];
  const float sine = sin(measured[2 * motors + motor]);
  const float cosine = cos(measured[2 * motors + motor]);
  const float speed = measured[3 * motors + motor];
  const float wanted_speed = measured[4 * motors + motor];

  // Clarke and Park: into the rotor's frame.
  const float current_beta = (current_a + 2 * current_b) / ROOT_3;
  const float current_d = current_a * cosine + current_beta * sine;
  const float current_q = current_beta * cosine - current_a * sine;

  float speed_sum = integrals[motor];
  float d_sum = integrals[motors + motor];
  float q_sum = integrals[2 * motors + motor];
  const float wanted_q = regulate(wanted_speed - speed, &speed_sum, 0.05f, 3.0f, 10.0f);
  const float turning = POLE_PAIRS * speed;
  const float voltage_d = regulate(-current_d, &d_sum, 6.0f, 3000.0f, SUPPLY / 3) -
                          turning * INDUCTANCE * current_q;
  const float voltage_q = regulate(wanted_q - current_q, &q_sum, 6.0f, 3000.0f, SUPPLY / 3) +
                          turning * (INDUCTANCE * current_d + FLUX);
  integrals[motor] = speed_sum;
  integrals[motors + motor] = d_sum;
  integrals[2 * motors + motor] = q_sum;

  // Back to three phases, centred as space-vector modulation does.
  const float a = voltage_d * cosine - voltage_q * sine;
  const float b = (ROOT_3 * (voltage_d * sine + voltage_q * cosine) - a) / 2;
  const float c = -a - b;
  const float centre = (fmax(a, fmax(b, c)) + fmin(a, fmin(b, c))) / 2;
  duty[motor] = clamp(0.5f + (a - centre) / SUPPLY, 0.0f, 1.0f);
  duty[motors + motor] = clamp(0.5f + (b - centre) / SUPPLY, 0.0f, 1.0f);
  duty[2 * motors + motor] = clamp(0.5f + (c - centre) / SUPPLY, 0.0f, 1.0f);
}
