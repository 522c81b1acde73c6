"""Running a user's code in a process of its own, and finding out what it depends on."""
