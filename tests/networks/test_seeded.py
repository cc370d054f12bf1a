import torch

from harness.networks.seeded import seeded_state

LAYOUT = {
    "a.weight": (8, 4, 3, 3),
    "b.weight": (8, 4, 3, 3),
    "n.running_var": (8,),
    "n.num_batches_tracked": (),
}


def test_values_depend_on_the_name_alone():
    state = seeded_state(LAYOUT)
    assert {name: tuple(tensor.shape) for name, tensor in state.items()} == LAYOUT
    assert torch.equal(state["b.weight"], seeded_state({"b.weight": (8, 4, 3, 3)})["b.weight"])
    assert not torch.equal(state["a.weight"], state["b.weight"])
    assert (state["n.running_var"] > 0).all()


def test_gains_scale_only_the_tensors_they_name():
    plain, scaled = seeded_state(LAYOUT), seeded_state(LAYOUT, {"a.w": 0.5})
    torch.testing.assert_close(scaled["a.weight"], plain["a.weight"] / 2)
    assert torch.equal(scaled["b.weight"], plain["b.weight"])
