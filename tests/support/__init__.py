"""What the tests share: real databases, the real binary, and the programs around them."""
