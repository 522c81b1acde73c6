"""The one path that every protocol walks."""
