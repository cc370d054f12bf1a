"""The fast layers that the networks share. Each one chooses its route by the device and the processor."""
