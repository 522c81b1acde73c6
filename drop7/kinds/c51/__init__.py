"""C51 on Drop7."""
