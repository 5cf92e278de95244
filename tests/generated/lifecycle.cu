// For the models that keep these two in a file of their own.
#include "rtwtypes.h"

void model_initialize() {}

void model_terminate() {}
