# A model to classify new fragments with.
input: data/glass.csv
label: Type
stages:
  - normalize: {method: minmax}
fit: {k: 3}
