"""The files of a model, each as bytes and as a value. docs/file-format.md describes them."""
