# conda env create -f environment.yml && conda activate embedlab
name: embedlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - make
  - pip
  - pip:
      # The libraries are listed once, in pyproject.toml.
      - --constraint constraints.txt
      - --editable .[dev]
