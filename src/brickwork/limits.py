"""The limits stated in docs/inputs.md. Each is checked before the work that it guards."""

IMAGE_PIXELS = 300_000_000
IMAGE_FILE_BYTES = 2**30
UNPACKED_BYTES = 64 * 2**30
ARRAY_EXAMPLES = 20_000_000
MANIFEST_BYTES = 2**30
LABEL_CHARACTERS = 1000
BRICK_BYTES = 256 * 2**20
VECTOR_VALUES = 8192
