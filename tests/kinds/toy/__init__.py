"""A whole kind in one folder: it tries each action on every move, and keeps the one that scores best."""
