"""What lies between a place and its observation."""
