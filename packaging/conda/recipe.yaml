package:
  name: weft
  version: 0.2.0

source:
  path: ../..

build:
  noarch: generic
  script:
    - cmake -S . -B package -DCMAKE_INSTALL_PREFIX=$PREFIX
    - cmake --install package

requirements:
  build:
    - cmake >=3.24
    - make
    - ${{ compiler('cxx') }}
  run:
    - eigen >=3.4,<6
  ignore_run_exports:
    from_package:
      - ${{ compiler('cxx') }}

tests:
  - requirements:
      run:
        - cmake >=3.24
        - make
        - cxx-compiler
    files:
      source:
        - test/install/consumer/
    script:
      - cmake -S test/install/consumer -B consumer -DCMAKE_PREFIX_PATH=$PREFIX -DWEFT_CUDA=OFF -DWEFT_MPI=OFF
      - cmake --build consumer
      - consumer/consumer

about:
  summary: Tensor expressions for CPUs and CUDA GPUs
  license: MPL-2.0
  license_file: COPYING
