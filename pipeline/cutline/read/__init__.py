"""From a user's file or frame to clean, typed rows, with every bad row accounted for."""
