"""The schema of protocols, seals and results, and the table of kinds."""
