penstock_add_plugin(Example SOURCES ExampleScale.cu ExampleSource.cpp ExampleSpin.cpp CUDA_SOURCES ExampleDeviceSpin.cu)
