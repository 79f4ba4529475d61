# Versions that move scores are pinned; the rest may float.
name: gec-eb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - fairseq=0.12.3
  - pytorch=2.10
  - transformers=5.9
  - spacy=3.8.11
  - spacy-model-en_core_web_sm=3.8.0
  - sentencepiece
  - safetensors
  - numpy
  - pandas
  - openpyxl
  - matplotlib-base
  - rapidfuzz
  - charset-normalizer
  - filelock
  - joblib
  - pooch
  - psutil
  - tomli
  - tqdm
  - jupyterlab
  # With ipykernel 7, Run All in JupyterLab sometimes hangs.
  - ipykernel=6.31
  - ipywidgets
  - papermill
  - pip
  - pip:
      - errant==3.0.2
