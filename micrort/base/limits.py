"""What micrort refuses to go beyond, so that a hostile file cannot exhaust the host."""

MODEL_BYTES = 256 << 20
NODES = 20_000
RANK = 8
TENSOR_BYTES = 1 << 60  # a tensor may be far too large to fit, and still gets its verdict
SUBGRAPH_DEPTH = 16
SIMULATED_ARENA_BYTES = 1 << 30
TEXT_BYTES = 1 << 30  # of a table of samples or labels, which is decoded whole
ITERATED_BYTES = 1 << 30  # of the samples that an iterable gives, which are all kept
ITERATED_ITEMS = 200_000
IMAGE_SIDE = 65_535  # as in JPEG; Pillow limits only the area, and rows cost memory too
PROFILE_BYTES = 1 << 20
LOG_BYTES = 1 << 30  # of a device's log, or a benchmark's
LINKED_BYTES = 1 << 30  # of an ELF file or a linker's map
LINKED_SECTIONS = 10_000
LINKED_SEGMENTS = 100
SCRIPT_STATEMENTS = 5000  # of a linker script, with the files that it includes
SCRIPT_WORDS = 100_000  # likewise
SCRIPT_INCLUDES = 100
SCRIPT_REGIONS = 100
WHILE_ITERATIONS = 100_000
TENSORS = 200_000
OPERANDS = 200_000  # inputs and outputs, over all nodes
NODE_OPERANDS = 1024
USED_CONSTANT_BYTES = 512 << 20  # once for each node that reads them, since each packs its own
PADDING_ELEMENTS = 1 << 24  # by which "same" padding may take an input past four times its size
TENSOR_ELEMENTS = 1 << 56  # declared, not stored: the bytes of any type still fit an int64
DESCRIPTION_BYTES = 32 << 20  # a model's names, shapes and scales
TREE_SPLITS = 1_000_000  # of one ensemble of decision trees
TREE_VALUES = 1 << 26  # in all of its leaves
# Of a run that the user gave no input for: an export's self-test, and `check --emulate`.
TRIAL_BYTES = 32 << 20  # the arena and the inputs
TRIAL_MACS = 1 << 34
MADE_ELEMENTS = 1 << 24  # of the constants that an import makes from shapes alone
