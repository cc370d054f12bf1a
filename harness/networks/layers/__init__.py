"""Parts that several architectures have in common, built on the kernels."""
