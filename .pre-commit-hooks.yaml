- id: mkldoctor-preinstall
  name: mkldoctor preinstall
  description: Check that MKL, oneDNN and OpenMP would load in the environment that a lock file or environment.yml makes.
  entry: mkldoctor preinstall
  language: python
  files: (^|/)((uv|poetry|pixi)\.lock|pylock\.([^./]+\.)?toml|environment\.ya?ml)$
  require_serial: true
