#include "Framework/Command/Program.h"

int main(int argc, char** argv) { return penstock::runProgram({argv, argv + argc}); }
