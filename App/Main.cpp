#include <cstdlib>

#include "Framework/Command/Program.h"

int main(int argc, char** argv) {
  // Streams that share one of the driver's queues wait for each other, and by default it has only 8.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  return penstock::runProgram({argv, argv + argc});
}
