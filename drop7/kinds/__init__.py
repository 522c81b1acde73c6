"""A folder for each kind of protocol. `protocol/registry.py` names them."""
