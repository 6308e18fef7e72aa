"""Sessions: their requests, the actors that host them, and the directory of those actors."""
