"""Where input lives: folders, object storage, Delta tables and databases."""
