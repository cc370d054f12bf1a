"""The pages in a real browser. This is a package, so that its tests share one browser and then close it."""
