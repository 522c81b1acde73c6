"""Files, pins, lanes and errors."""
