"""What follows from the journal, how requests change it, and how it is stored. No threads."""
