"""Networks: tensors in, tensors out, no scoring."""
