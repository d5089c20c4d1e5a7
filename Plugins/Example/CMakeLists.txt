penstock_add_plugin(Example SOURCES Scale.cu SampleSource.cpp Spin.cpp CUDA_SOURCES DeviceSpin.cu)
