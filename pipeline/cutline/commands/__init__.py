"""What each command does, apart from the nightly job itself."""
