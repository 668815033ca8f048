"""The citation graph: gathering links, and finding papers along them."""
