site_name: gaussgap
site_description: How far a Gaussian approximation is from the truth, in Wasserstein-2 distance
strict: true
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections]
hooks: [tools/site_hooks.py]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight
  - pymdownx.arithmatex: {generic: true}
  - toc: {permalink: true}
extra_css: [katex/katex.min.css]
extra_javascript: [katex/katex.min.js, typeset.js]
nav:
  - index.md
  - Guide:
      - guide/installing.md
      - guide/bracket.md
      - guide/posterior.md
      - guide/sweep.md
      - guide/fplanck.md
  - Reference:
      - reference/case-file.md
      - reference/keys.md
      - reference/csv.md
      - reference/targets.md
      - reference/regression.md
      - reference/stan.md
      - reference/gaussian-flow.md
      - reference/bounds.md
      - reference/posterior.md
      - reference/kalman.md
      - reference/methods.md
      - reference/fokker-planck.md
      - reference/hermite.md
      - reference/w2.md
      - reference/running.md
      - reference/sweeps.md
      - reference/result-file.md
      - reference/postprocessing.md
  - Theory:
      - theory/overview.md
      - theory/constants.md
      - theory/bounds.md
      - theory/enclosures.md
      - theory/bracket.md
      - theory/coupling.md
      - theory/posterior.md
      - theory/regression-expectations.md
      - theory/regression-bracket.md
      - theory/gaussian-flow.md
      - theory/fitting.md
      - theory/exact-flow.md
      - theory/transport.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/bounds.md
      - benchmarks/gaussian-flow.md
      - benchmarks/posterior.md
      - benchmarks/exact-flow.md
      - benchmarks/transport.md
      - benchmarks/particles.md
      - benchmarks/sweeps.md
  - thesis.md
  - glossary.md
  - bibliography.md
  - architecture.md
