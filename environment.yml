# Everything that a CPU build with ROOT needs. See docs/using/install.md.
name: penstock
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - c-compiler
  - cmake>=3.25
  - ninja
  # The framework
  - tbb-devel
  - libboost-devel
  - fmt
  - tomlplusplus
  - nlohmann_json
  - cli11
  - cereal
  - libpng
  - xxhash
  # The plugins
  - root_base=6.38
  - root_cxx_standard=20
  - hdf5=*=nompi*
  - zlib
  - isa-l
  - openblas
  # Python and the tests
  - python>=3.11
  - awkward
  - h5py
  - pyarrow
  - tqdm
  - uproot
  - pytest
  - gtest
  - gmock
